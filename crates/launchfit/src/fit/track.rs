//! Runs builds on a captured launch, as the steps of a ladder.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::speed::{Entrant, Track};
use super::trial::machine_code;
use super::{Error, Fitting, Results};
use crate::capture::{Capture, Header, Judgement};
use crate::compile::Code;
use crate::ladder::measure::median;
use crate::ladder::protocol::Card;
use crate::ladder::report::{SUCCESS, StepReport};
use crate::ladder::{Ladder, Runner, Setup, Step};
use crate::text::count;
use crate::{Gpu, Kernel};

/// A race has as many launches as take about this long in all, and at most this many of each build.
const RACE: (f64, usize) = (1000.0, 51);

pub(super) struct Replays<'a> {
    path: PathBuf,
    pub header: Header,
    /// The cubin that the program had loaded.
    code: Vec<u8>,
    /// The one that the options run on.
    pub gpu: Gpu,
    runner: Runner,
    card: Card,
    /// The milliseconds of the reference, once it has run.
    pace: OnceLock<f64>,
    progress: &'a (dyn Fn(&str) + Sync),
}

impl<'a> Replays<'a> {
    /// `named` is the GPU that the user asked about.
    pub fn new(path: &Path, named: Option<&Gpu>, progress: &'a (dyn Fn(&str) + Sync)) -> Result<Self, Error> {
        let said = |error: anyhow::Error| Error::Input(format!("{error:#}"));
        let (capture, runner) = (Capture::open(path).map_err(said)?, Runner::own().map_err(said)?);
        let (code, header) = (capture.code().to_vec(), capture.header);
        let card = runner.card().map_err(|error| {
            let help =
                format!("without a GPU, ask for `--block {}` with `--regs N` or `--blocks-per-sm N`", header.block());
            Error::Input(format!("--capture runs each option, and no GPU can be used: {error:#}\nhelp: {help}"))
        })?;
        if let Some(named) = named.filter(|named| named.arch().base() != card.arch.base()) {
            return Err(Error::Input(format!(
                "--capture runs on this machine's {}, not on {named}: leave out --gpu",
                card.name
            )));
        }
        let local = crate::local_gpu().filter(|gpu| gpu.arch().base() == card.arch.base());
        let gpu =
            local.map_or_else(|| Gpu::from_arch(card.arch), Ok).map_err(|error| Error::Input(error.to_string()))?;
        Ok(Self { path: std::path::absolute(path)?, header, code, gpu, runner, card, pace: OnceLock::new(), progress })
    }

    /// The symbol of the captured kernel among `kernels`.
    pub fn symbol<'k>(&self, mut kernels: impl Iterator<Item = &'k Kernel>) -> Result<String, Error> {
        let captured = &self.header.kernel;
        let help = "help: give the file that launches it, and the arguments that the program was built with";
        let missing =
            || Error::Input(format!("it does not compile to the captured kernel, `{}`\n{help}", captured.name));
        let kernel = kernels.find(|kernel| self.header.is_kernel(&kernel.symbol)).ok_or_else(missing)?;
        match kernel.parameter_bytes.zip(captured.parameter_bytes).filter(|(own, theirs)| own != theirs) {
            Some((own, theirs)) => Err(Error::Input(format!(
                "`{}` has {own} bytes of parameters, and {theirs} in the capture\n{help}",
                kernel.name
            ))),
            None => Ok(kernel.symbol.clone()),
        }
    }

    /// Why what was measured may not hold for the program.
    pub fn warnings(&self, fitting: &Fitting) -> Vec<String> {
        let (verdict, mut warnings) = (&fitting.verdict, Vec::new());
        if let Some((own, theirs)) =
            verdict.kernel.registers.zip(self.header.kernel.registers).filter(|it| it.0 != it.1)
        {
            warnings.push(format!(
                "the program's kernel had {theirs} registers and this build has {own}: the source or its arguments are not the program's"
            ));
        }
        if self.header.arch.base() != self.card.arch.base() {
            warnings.push(format!(
                "the launch was captured on {}, and the times are those of {}",
                self.header.gpu, self.card.name
            ));
        }
        let blocks = self.header.grid().count();
        if self.gpu.sms().is_some_and(|sms| blocks < sms.into()) {
            let blocks = count(blocks, "block");
            warnings.push(format!(
                "the captured launch has {blocks} and leaves SMs idle, so a larger launch may favour another option"
            ));
        }
        warnings
    }

    fn ladder<'e>(&self, entrants: impl Iterator<Item = Entrant<'e>>) -> Ladder {
        let step = |(number, entrant): (usize, Entrant<'_>)| Step {
            name: if number == 0 { "reference".to_owned() } else { format!("build-{number}") },
            code: Code::Cubin(entrant.built.cubin.clone()),
            kernel: Some(entrant.verdict.kernel.symbol.clone()),
            launch: Setup::default().or_captured(&self.header),
            ..Step::default()
        };
        Ladder::of_capture("fit", &self.path, entrants.enumerate().map(step).collect())
    }
}

impl Track for Replays<'_> {
    fn capture(&self) -> &Path {
        &self.path
    }

    fn most_block_threads(&self) -> u64 {
        self.header.most_block_threads
    }

    fn confirm(&self, untouched: Entrant<'_>) -> Result<(), String> {
        let (symbol, own) = (&self.header.kernel.symbol, &untouched.verdict.kernel.symbol);
        let is_same =
            machine_code(&self.code, |it| it == symbol) == machine_code(&untouched.built.cubin, |it| it == own);
        if is_same || self.header.was_refused() || self.header.arch.base() != self.card.arch.base() {
            return Ok(());
        }
        (self.progress)("comparing this build with the program's");
        let mut ladder = self.ladder([untouched; 2].into_iter());
        (ladder.steps[0].code, ladder.steps[0].kernel) = (Code::Cubin(self.code.clone()), Some(symbol.clone()));
        // The program's code may not load by itself. What is wrong with this build shows when it is timed.
        let Ok(report) = self.runner.run_one(&ladder, &self.card) else { return Ok(()) };
        match report.steps.last().and_then(|step| step.judgement.as_ref()) {
            Some(judgement @ (Judgement::Differs(_) | Judgement::Rounding(_))) => Err(format!(
                "this build is not the program's, as {judgement}; give the source and the arguments that it was built with"
            )),
            _ => Ok(()),
        }
    }

    fn race(&self, entrants: &[Entrant<'_>], least: usize) -> Result<Vec<Vec<f64>>, String> {
        (self.progress)(&format!("timing {}", count(entrants.len() as u64, "build")));
        let ladder = self.ladder(entrants.iter().copied());
        let names: Vec<_> = ladder.steps.iter().map(|step| &*step.name).collect();
        let affordable = self.pace.get().map_or(0, |ms| (RACE.0 / ms / names.len() as f64) as usize);
        let times = self.runner.race(&ladder, &names, affordable.min(RACE.1).max(least));
        let times = times.map_err(|error| format!("{error:#}"))?;
        self.pace.get_or_init(|| median(times.first().cloned().unwrap_or_default()));
        Ok(times)
    }

    fn check(&self, reference: Entrant<'_>, options: &[Entrant<'_>]) -> Result<Vec<(Results, bool)>, String> {
        (self.progress)(&format!("comparing the results of {}", count(options.len() as u64, "build")));
        let ladder = self.ladder([reference].into_iter().chain(options.iter().copied()));
        let report = self.runner.run_one(&ladder, &self.card).map_err(|error| format!("{error:#}"))?;
        match report.steps.split_first() {
            Some((first, rest)) if first.reference => Ok(rest.iter().map(results).collect()),
            first => {
                let why = first.map(|(first, _)| failure(first)).into_iter().chain(report.notes.iter().cloned());
                Err(format!("the reference does not run on the capture: {}", Vec::from_iter(why).join("; ")))
            }
        }
    }
}

fn results(step: &StepReport) -> (Results, bool) {
    match &step.judgement {
        Some(judgement @ Judgement::Differs(_)) => (Results::Wrong(judgement.to_string()), true),
        _ if step.time_ms.is_none() => (Results::Wrong(failure(step)), false),
        Some(Judgement::Same) => (Results::Same(None), true),
        Some(judgement) if judgement.keeps_results() == Some(true) => {
            (Results::Same(Some(judgement.to_string())), true)
        }
        Some(judgement) => (Results::Unknown(judgement.to_string()), true),
        None => (Results::Unknown("its results were not compared".to_owned()), true),
    }
}

fn failure(step: &StepReport) -> String {
    let result = Some(step.result()).filter(|&result| result != SUCCESS).map(|result| format!("it ends in {result}"));
    result.or_else(|| step.mismatch.clone()).unwrap_or_else(|| "it was not timed".to_owned())
}
