//! Carries out requests, keeping modules and the last job's data for the next one.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use launchfit_launch::{DriverResult, Error, timer};

use super::device::{self, Device};
use super::memory::Memory;
use super::peer::PeerFunction;
use super::printed::Printed;
use super::program::Program;
use super::{Backend, Loaded, Workload};
use crate::capture::Replay;
use crate::ladder::protocol::{Contender, Input, Job, Peer, PeerReport};
use crate::ladder::report::{HANGS, StepReport, TIMED_OUT};
use crate::ladder::{Ladder, Packed, plan};

/// For a launch in a sweep of a built-in case.
const SWEEP_TIME_LIMIT_S: f64 = 60.0;

pub struct Session<B: Backend> {
    /// The ladder that the runner has sent, if any.
    loaded: Option<&'static Ladder>,
    /// That ladder's capture, if it has one.
    replay: Option<Rc<Replay>>,
    data: Option<Data>,
    programs: HashMap<String, Rc<Program<B>>>,
    /// The step of the last job.
    last: Option<Loaded<'static>>,
    printed: Printed,
    /// The driver is opened when it is first needed, and its context then lasts as long as the worker.
    device: Option<&'static Device<B>>,
}

type Prepared<B> = (Rc<Program<B>>, Rc<dyn Workload>);

/// A job's arrays on the device.
struct Data {
    key: (String, Option<String>, Input),
    workload: Rc<dyn Workload>,
    _used_up: Option<Memory>,
}

impl<B: Backend> Session<B> {
    pub fn new(printed: &Path) -> Result<Self> {
        Ok(Self {
            loaded: None,
            replay: None,
            data: None,
            programs: HashMap::new(),
            printed: Printed::open(printed)?,
            last: None,
            device: None,
        })
    }

    pub fn device(&mut self) -> Result<&'static Device<B>> {
        let device = self.device.map_or_else(|| Device::open().map(|device| &*Box::leak(Box::new(device))), Ok)?;
        Ok(self.device.insert(device))
    }

    pub fn load(&mut self, ladder: Packed) -> Result<()> {
        self.loaded = Some(Box::leak(Box::new(ladder.unpack()?)));
        self.data = None;
        self.programs.clear();
        if let Some(path) = self.loaded.and_then(|ladder| ladder.own.as_ref()?.capture.as_ref()) {
            self.device()?;
            self.replay = Some(Rc::new(Replay::new(path)?));
        }
        Ok(())
    }

    pub fn write_outputs(&self, folder: &Path) -> Result<usize> {
        let (data, loaded) = self.data.as_ref().zip(self.last).context("nothing has run")?;
        let outputs = data.workload.outputs(loaded)?;
        for (place, bytes) in outputs.iter().enumerate() {
            std::fs::write(folder.join(place.to_string()), bytes)
                .context("keeping the outputs in a temporary folder")?;
        }
        Ok(outputs.len())
    }

    /// Launches the step once, unless the model says that it may hang, and checks what it computes.
    pub fn run(&mut self, job: &Job) -> Result<StepReport> {
        let (program, workload) = self.prepare(job)?;
        workload.reset(program.loaded())?;
        self.printed.take()?;
        let launches = program.launches(job.input.len, job.block)?;
        let mut report =
            plan::report(program.step, &program.verdicts(&launches)).context("the module has no kernel")?;
        if report.predicted == HANGS {
            return Ok(report);
        }
        let free_before = device::free_bytes()?;

        let (stream, arguments) = (self.device()?.backend.stream(), workload.arguments(program.loaded()));
        let launched = launches.iter().try_for_each(|(launcher, launch)| {
            // SAFETY: these are the arguments that the kernels take. A built-in kernel's threads write no cell twice, and
            // another's can harm only this process's device memory, which is read back as plain bytes.
            unsafe { launcher.launch_bytes(stream, launch, &arguments, false) }
        });
        let result = match launched.map(|()| timer::wait::<B::Library>(stream, self.time_limit())) {
            Ok(Ok(true)) => DriverResult::SUCCESS,
            Ok(Ok(false)) => return Ok(StepReport { observed: Some(TIMED_OUT.to_owned()), ..report }),
            Ok(Err(error)) | Err(error @ (Error::Failed { .. } | Error::Panicked(_))) => {
                error.result().context(error)?
            }
            Err(other) => return Err(other.into()),
        };
        report.observed = Some(result.name().to_owned());
        report.panic = launchfit_launch::kernel_panic().map(|panic| panic.to_string());
        if result == DriverResult::SUCCESS {
            let taken = free_before.saturating_sub(device::free_bytes()?);
            report.measured_reservation_bytes = (report.predicted_reservation_bytes > Some(0)).then_some(taken);
            let printed = self.printed.take()?;
            report.mismatch = workload.check(&printed)?;
            report.correct = Some(report.mismatch.is_none());
            report.printed = Some(printed).filter(|text| !text.is_empty());
            report.moved_bytes = workload.moved_bytes();
        }
        // A report is made to be shared, and a kernel's words can hold a capture's data.
        if self.replay.is_some() {
            (report.printed, report.panic) = (None, report.panic.map(|_| "the kernel panicked".to_owned()));
        }
        Ok(report)
    }

    pub fn run_peer(&mut self, job: &Job, peer: &Peer) -> Result<PeerReport> {
        let (program, workload) = self.prepare(job)?;
        workload.reset(program.loaded())?;
        self.printed.take()?;
        let device = self.device()?;
        let registers =
            PeerFunction::load(peer)?.call(device.raw_stream()?, &workload.peer_arguments(program.loaded()))?;
        timer::wait::<B::Library>(device.backend.stream(), None)?;
        Ok(PeerReport { registers, mismatch: workload.check(&self.printed.take()?)? })
    }

    pub fn time(&mut self, job: &Job, contenders: &[Contender], launches: usize) -> Result<Vec<Vec<f64>>> {
        let (own, workload) = self.prepare(job)?;
        let program = |contender: &Contender| match contender {
            Contender::Step { name, .. } => self.program(&job.case, name),
            Contender::Peer(_) => Ok(Rc::clone(&own)),
        };
        let programs = contenders.iter().map(program).collect::<Result<Vec<_>>>()?;

        let device = self.device()?;
        let (stream, raw_stream) = (device.backend.stream(), device.raw_stream()?);
        let mut runs = Vec::new();
        for (contender, program) in contenders.iter().zip(&programs) {
            let run: Box<dyn Fn() -> Result<()> + '_> = match contender {
                Contender::Step { block, .. } => {
                    let launches = program.launches(job.input.len, *block)?;
                    let arguments = workload.arguments(program.loaded());
                    Box::new(move || {
                        for (launcher, launch) in &launches {
                            // SAFETY: as in `run`.
                            unsafe { launcher.launch_bytes(stream, launch, &arguments, true) }?;
                        }
                        Ok(())
                    })
                }
                Contender::Peer(peer) => {
                    let (function, arguments) = (PeerFunction::load(peer)?, workload.peer_arguments(program.loaded()));
                    Box::new(move || function.call(raw_stream, &arguments).map(drop))
                }
            };
            runs.push((program.loaded(), run));
        }
        let rearm = |(loaded, _): &(Loaded<'_>, _)| workload.rearm(*loaded, raw_stream);
        let times = timer::race::<B::Library, _, _>(stream, &runs, launches, self.time_limit(), rearm, |run| run.1())?;
        times.context("it ran past the time limit")
    }

    /// The fastest block for the step's first kernel.
    pub fn tune(&mut self, job: &Job) -> Result<u32> {
        let (program, workload) = self.prepare(job)?;
        let launcher = &program.launchers[0];
        let shape = |block: u32| Ok(program.launches(job.input.len, Some(block))?[0].1);
        let shapes = launcher.block_sizes().map(shape).collect::<Result<Vec<_>>>()?;
        let (stream, arguments) = (self.device()?.backend.stream(), workload.arguments(program.loaded()));
        let (raw_stream, mut rearmed) = (self.device()?.raw_stream()?, Ok(()));
        let tuning = launchfit_launch::tune(shapes, |launch| {
            rearmed =
                std::mem::replace(&mut rearmed, Ok(())).and_then(|()| workload.rearm(program.loaded(), raw_stream));
            // SAFETY: as in `run`, and only steps that take any block are tuned.
            unsafe { launcher.launch_bytes(stream, &launch, &arguments, true) }
        })?;
        rearmed?;
        Ok(tuning.best.launch.block.context("the tuner chose no block")?.0[0])
    }

    fn ladder(&self, name: &str) -> Result<&'static Ladder> {
        self.loaded.filter(|ladder| ladder.name == name).map_or_else(|| B::case(name), Ok)
    }

    fn time_limit(&self) -> Option<Duration> {
        Some(Duration::from_secs_f64(self.loaded?.own.as_ref().map_or(SWEEP_TIME_LIMIT_S, |own| own.time_limit_s)))
    }

    fn program(&mut self, case: &str, step: &str) -> Result<Rc<Program<B>>> {
        let step = self.ladder(case)?.step(step)?;
        if let Some(program) = self.programs.get(&step.path()) {
            return Ok(Rc::clone(program));
        }
        let device = self.device()?;
        device::set_limits(&step.launch)?;
        let program = Rc::new(Program::load(device, step)?);
        self.programs.insert(step.path(), Rc::clone(&program));
        Ok(program)
    }

    /// The job's module and data, with the context as its step wants it. Data is only whole after a run, which resets it.
    fn prepare(&mut self, job: &Job) -> Result<Prepared<B>> {
        let (ladder, device) = (self.ladder(&job.case)?, self.device()?);
        let step = ladder.step(&job.step)?;
        let key = (job.case.clone(), step.variant.clone(), job.input);
        if let Some(data) = self.data.as_ref().filter(|data| data.key == key) {
            let (workload, program) = (Rc::clone(&data.workload), self.program(&job.case, &job.step)?);
            self.last = Some(program.loaded());
            return Ok((program, workload));
        }
        self.data = None;
        let mut workload = match &self.replay {
            Some(replay) => Box::new(Rc::clone(replay)),
            None => super::workload::<B>(ladder, step, job.input)?,
        };
        let program = self.program(&job.case, &job.step)?;
        let (launcher, launch) = program.launches(job.input.len, job.block)?[0];
        let free_bytes = plan::free_memory_bytes(step, &launcher.kernel(), &device.gpu);
        let used_up = free_bytes.map(device::leave_free).transpose()?;
        workload.allocate_scratch(step, &launch)?;
        self.data = Some(Data { key, workload: workload.into(), _used_up: used_up });
        self.prepare(job)
    }
}
