//! Starts the worker, the child process that does all device work, and talks to it.
//!
//! A trap ruins a CUDA context, device `printf` writes to its process's standard output, and only the end of its process
//! stops a kernel. A child contains all three.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStderr, ChildStdin, Command, Stdio};

use crate::tools::interrupt::Folder;
use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::ladder::protocol::{Card, Contender, Job, Peer, PeerReport, REPLY_MARK, Request};
use crate::ladder::report::StepReport;
use crate::ladder::worker::SUBCOMMAND;
use crate::ladder::{Ladder, Packed};

/// The command that starts a worker: a program that calls [`serve`](super::worker::serve), and its first arguments.
#[derive(Clone, Debug)]
pub struct Runner {
    /// The worker, or what runs it, such as a sanitizer.
    pub program: OsString,
    /// Its arguments.
    pub arguments: Vec<OsString>,
}

/// A worker with a new CUDA context. Steps that set limits, use up memory or crash each need their own.
pub struct Worker {
    child: Child,
    requests: Option<ChildStdin>,
    replies: BufReader<ChildStderr>,
    scratch: Folder,
}

impl Runner {
    /// This program, which must be `launchfit`, with its hidden subcommand.
    pub fn own() -> Result<Self> {
        Ok(Self { program: std::env::current_exe()?.into(), arguments: vec![SUBCOMMAND.into()] })
    }

    /// Starts a worker.
    pub fn start(&self) -> Result<Worker> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        let scratch = Folder::new().context("cannot make a temporary folder")?;
        let printed = scratch.path().join("printed");
        command.arg(&printed).stdout(std::fs::File::create(&printed)?).stdin(Stdio::piped()).stderr(Stdio::piped());
        // The JIT reports spills only when it really compiles.
        command.env("CUDA_CACHE_DISABLE", "1");
        let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let replies = BufReader::new(child.stderr.take().context("the worker has no pipe")?);
        Ok(Worker { requests: child.stdin.take(), replies, child, scratch })
    }
}

impl Worker {
    /// See [`Request::Card`].
    pub fn card(&mut self) -> Result<Card> {
        self.ask(&Request::Card)
    }

    /// See [`Request::Load`].
    pub fn load(&mut self, ladder: &Ladder) -> Result<()> {
        self.ask(&Request::Load(Packed::new(ladder, true)?))
    }

    /// The bytes of each array that the last job's kernel writes.
    pub fn outputs(&mut self) -> Result<Vec<Vec<u8>>> {
        let folder = TempDir::new_in(self.scratch.path())?;
        let count: usize = self.ask(&Request::Outputs(folder.path().to_owned()))?;
        (0..count).map(|place| Ok(std::fs::read(folder.path().join(place.to_string()))?)).collect()
    }

    /// See [`Request::CopyRate`].
    pub fn copy_rate(&mut self) -> Result<f64> {
        self.ask(&Request::CopyRate)
    }

    /// See [`Request::Run`].
    pub fn run(&mut self, job: &Job) -> Result<StepReport> {
        self.ask(&Request::Run(job.clone()))
    }

    /// See [`Request::RunPeer`].
    pub fn run_peer(&mut self, job: &Job, peer: &Peer) -> Result<PeerReport> {
        self.ask(&Request::RunPeer(job.clone(), peer.clone()))
    }

    /// See [`Request::Time`].
    pub fn race(&mut self, job: &Job, contenders: &[Contender], launches: usize) -> Result<Vec<Vec<f64>>> {
        self.ask(&Request::Time { job: job.clone(), contenders: contenders.to_vec(), launches })
    }

    /// The milliseconds of each of `launches` launches of the job's own step.
    pub fn time(&mut self, job: &Job, launches: usize) -> Result<Vec<f64>> {
        let step = Contender::Step { name: job.step.clone(), block: job.block };
        Ok(self.race(job, &[step], launches)?.concat())
    }

    /// See [`Request::Tune`].
    pub fn tune(&mut self, job: &Job) -> Result<u32> {
        self.ask(&Request::Tune(job.clone()))
    }

    /// Ends the worker at once. Nothing else stops a kernel that is still running.
    pub fn stop(&mut self) {
        let _ = self.child.kill();
    }

    /// Lets the worker end, and says whether it ended well.
    pub fn finish(mut self) -> Result<bool> {
        self.requests = None;
        Ok(self.child.wait()?.success())
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        let line = serde_json::to_string(request)?;
        if let Some(requests) = &mut self.requests {
            // If the worker has gone, what it said first is the better error.
            let _ = writeln!(requests, "{line}");
        }
        let mut said = String::new();
        for line in (&mut self.replies).split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned();
            match line.strip_prefix(REPLY_MARK) {
                Some(reply) => {
                    return serde_json::from_str::<Result<T, String>>(reply)?.map_err(|why| anyhow!(why));
                }
                None => said = said + &line + "\n",
            }
        }
        let status = self.child.wait()?;
        // These two come from the loader, before the worker can say anything itself.
        if said.contains("undefined symbol: cu") {
            bail!("the CUDA driver is too old: it lacks functions that the suite calls");
        }
        if said.contains("libcuda") {
            bail!("no CUDA driver is installed");
        }
        bail!("the worker ended with {status}\n{}", said.trim_end())
    }
}

impl Drop for Worker {
    /// Waits, so that the next worker finds this one's device memory free.
    fn drop(&mut self) {
        self.requests = None;
        let _ = self.child.wait();
    }
}
