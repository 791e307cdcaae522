//! The child process that does all device work: it loads a step's module, makes its data, launches, checks and times.
//!
//! A [`Backend`] is the library that owns the context, and a [`Workload`] is the data of a launch.

/// Calls the driver, and names the call in the error.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        match launchfit_launch::DriverResult::from(cudarc::driver::sys::$name($($argument),*) as u32) {
            launchfit_launch::DriverResult::SUCCESS => Ok(()),
            result => Err(anyhow::anyhow!("{} returned {result}", stringify!($name))),
        }
    };
}

mod arrays;
mod backend;
mod device;
mod memory;
mod peer;
mod printed;
mod program;
mod replayed;
mod session;

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, ensure};
pub use backend::{Backend, Opened};
pub use cudarc::driver::sys::{CUmodule, CUstream};
pub use device::free_bytes;
use serde_json::{Value, to_value};

use self::session::Session;
use super::protocol::{Input, REPLY_MARK, Request};
use super::{Ladder, Step};
use crate::Launch;

/// The first argument that makes `launchfit` a worker.
pub const SUBCOMMAND: &str = "--worker";

/// The bytes of each of a kernel's parameters. A slice is two: its pointer and its length.
pub type Arguments = Vec<Vec<u8>>;

/// The first difference from the right result, if there is one.
pub type Mismatch = Option<String>;

/// A step whose module is loaded in the current context.
#[derive(Clone, Copy)]
pub struct Loaded<'a> {
    /// The step, with its code.
    pub step: &'a Step,
    /// Its module.
    pub module: CUmodule,
}

/// The data of a launch, on the device. It serves every step of its ladder, and several may take turns on it.
pub trait Workload {
    /// What the step's kernels are given.
    fn arguments(&self, loaded: Loaded<'_>) -> Arguments;

    /// What a benchmark's peer of the step is given.
    fn peer_arguments(&self, loaded: Loaded<'_>) -> Arguments {
        self.arguments(loaded)
    }

    /// Restores whatever the kernel overwrites, before a launch that is checked.
    fn reset(&self, loaded: Loaded<'_>) -> Result<()>;

    /// Judges one launch since the last reset, which printed `printed`, as far as that needs no other step.
    fn check(&self, printed: &str) -> Result<Mismatch>;

    /// Queues what must be undone between timed launches.
    fn rearm(&self, _loaded: Loaded<'_>, _stream: CUstream) -> Result<()> {
        Ok(())
    }

    /// The fewest bytes that the work reads and writes, if memory is what bounds it.
    fn moved_bytes(&self) -> Option<u64> {
        None
    }

    /// What the last launch wrote, if the ladder has a [`Judge`](super::judge::Judge).
    fn outputs(&self, _loaded: Loaded<'_>) -> Result<Vec<Vec<u8>>> {
        Ok(Vec::new())
    }

    /// Allocates what depends on the launch and on the memory that is left.
    fn allocate_scratch(&mut self, _step: &Step, _launch: &Launch) -> Result<()> {
        Ok(())
    }
}

/// It is made before the step's module is loaded.
fn workload<B: Backend>(ladder: &Ladder, step: &Step, input: Input) -> Result<Box<dyn Workload>> {
    match &ladder.own {
        Some(own) => Ok(Box::new(arrays::Arrays::new(step, own.seed)?)),
        None => B::workload(step, input),
    }
}

/// Answers the requests on standard input until it ends. `printed` is the file that standard output goes to.
pub fn serve<B: Backend>(printed: &Path) -> Result<()> {
    ensure!(printed.is_file(), "this is the worker that launchfit and launchfit-suite start: run one of those");
    let mut session = Session::<B>::new(printed)?;
    for line in io::stdin().lines().map_while(Result::ok) {
        let reply = answer(&mut session, &line).map_err(|error| format!("{error:#}"));
        io::stderr().write_all(format!("{REPLY_MARK}{}\n", serde_json::json!(reply)).as_bytes())?;
    }
    Ok(())
}

fn answer<B: Backend>(session: &mut Session<B>, request: &str) -> Result<Value> {
    Ok(match serde_json::from_str(request)? {
        Request::Card => to_value(session.device()?.card()?)?,
        Request::Load(ladder) => to_value(session.load(ladder)?)?,
        Request::Outputs(folder) => to_value(session.write_outputs(&folder)?)?,
        Request::CopyRate => to_value(session.device()?.copy_rate()?)?,
        Request::Run(job) => to_value(session.run(&job)?)?,
        Request::RunPeer(job, peer) => to_value(session.run_peer(&job, &peer)?)?,
        Request::Time { job, contenders, launches } => to_value(session.time(&job, &contenders, launches)?)?,
        Request::Tune(job) => to_value(session.tune(&job)?)?,
    })
}
