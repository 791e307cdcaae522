//! Chooses the one launch of a run that is saved, among those that the watched processes offer.

mod module;
mod pointers;
mod program;
mod take;

use std::collections::HashMap;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use launchfit_watch::capture::Offer;

use self::program::Program;
use super::{Entry, Log};
use crate::capture::{Header, Index, Writer, is_capture};
use crate::{Dim3, Kernel, could_name, file, is_excluded};

const IN_GRAPH: &str = "it is in a CUDA graph, or in a stream that is being captured as one, where it has no data yet; \
                        run the program without graphs";

/// The search for a launch to save.
pub struct Capturing {
    path: PathBuf,
    name: Option<String>,
    /// How many launches of a kernel come before the one to save.
    pub(super) skip: u64,
    /// Every kernel that has been launched, in order.
    kernels: Vec<Kernel>,
    /// By its symbol, each kernel's launch with the most threads.
    largest: HashMap<String, Largest>,
    choice: Option<Choice>,
}

/// The first of a kernel's launches with the most threads.
#[derive(Clone, Copy, Default)]
pub struct Largest {
    pub threads: u64,
    /// How many launches of the kernel came before it.
    pub earlier: u64,
    /// The threads of the largest block, in this launch or any other.
    block_threads: u64,
}

struct Choice {
    /// Whether the name is the kernel's whole name, and whether the launch failed. Only a higher rank replaces it.
    rank: (bool, bool),
    id: u64,
    kernel: Kernel,
    draft: Result<(Writer, Index)>,
}

/// How it ended.
pub struct Captured {
    pub path: PathBuf,
    /// The name that was asked for.
    pub name: Option<String>,
    pub skip: u64,
    pub kernels: Vec<Kernel>,
    /// The chosen kernel's largest launch.
    pub largest: Option<Largest>,
    /// The launch that was chosen, and what was saved of it or why nothing was.
    pub chosen: Option<(Kernel, Result<Header>)>,
}

impl Capturing {
    /// Finds out before the run whether `path` can take a capture with nothing lost.
    pub fn new(path: &Path, name: Option<String>, skip: u64) -> Result<Self> {
        file::private_draft(path).with_context(|| format!("cannot write the capture to {}", path.display()))?;
        ensure!(
            !path.metadata().is_ok_and(|file| file.len() > 0) || is_capture(path),
            "{} is not a capture, and is left alone; name another file",
            path.display()
        );
        Ok(Self { path: path.to_owned(), name, skip, kernels: Vec::new(), largest: HashMap::new(), choice: None })
    }

    /// Hears one offer, and drafts a capture of it if it is the best so far.
    pub(super) fn hear(&mut self, client: UnixStream) {
        let Ok((offer, mut program)) = Program::offering(client) else { return };
        let Offer { id, earlier, seen, is_in_graph } = &offer;
        let kernel = Kernel::new(&seen.symbol);
        let threads = Dim3(seen.call.grid).count().saturating_mul(Dim3(seen.call.block).count());
        let largest = self.largest.entry(seen.symbol.clone()).or_default();
        if threads > largest.threads {
            *largest = Largest { threads, earlier: *earlier, ..*largest };
        }
        largest.block_threads = largest.block_threads.max(Dim3(seen.call.block).count());
        let is_due = seen.result != 0 || *earlier == self.skip;
        let Some(rank) = self.better_rank(&kernel, seen.result != 0).filter(|_| is_due) else { return };
        // It is the launch that was saved as it began, and it has now failed.
        if let Some(choice) = self.choice.as_mut().filter(|choice| choice.id == *id && choice.kernel == kernel) {
            choice.rank = rank;
            if let Ok((_, index)) = &mut choice.draft {
                (index.header.result, index.header.result_name) = (seen.result, seen.result_name.clone());
            }
            return;
        }
        // The draft before gives up its room on the disk first.
        self.choice = None;
        let draft = if *is_in_graph {
            Err(anyhow!(IN_GRAPH))
        } else {
            take::take(&mut program, seen, &self.kernels, &self.path)
        };
        self.choice = Some(Choice { rank, id: *id, kernel, draft });
    }

    /// Takes note of a launch, and gives its rank if it is to be preferred to the choice so far.
    fn better_rank(&mut self, kernel: &Kernel, has_failed: bool) -> Option<(bool, bool)> {
        if !kernel.symbol.is_empty() && !self.kernels.iter().any(|known| known.symbol == kernel.symbol) {
            self.kernels.push(kernel.clone());
        }
        let is_whole = match &self.name {
            Some(name) => could_name(kernel, name).then(|| is_excluded(kernel, name))?,
            None => true,
        };
        Some((is_whole, has_failed)).filter(|&rank| self.choice.as_ref().is_none_or(|choice| rank > choice.rank))
    }

    /// Saves the choice, once the program has ended.
    pub fn finish(mut self, log: &Log) -> Captured {
        // These fail before the driver is asked to launch them, so they are never offered.
        let unoffered = |entry: &Entry| match entry.result_name.as_str() {
            _ if entry.in_graph => Some(IN_GRAPH),
            "cudaErrorInvalidConfiguration" => Some("the CUDA runtime refused its shape before the driver saw it"),
            _ => None,
        };
        for (entry, reason) in log.entries.iter().filter_map(|entry| Some((entry, unoffered(entry)?))) {
            if let Some(rank) = self.better_rank(&entry.kernel, true) {
                self.choice = Some(Choice { rank, id: 0, kernel: entry.kernel.clone(), draft: Err(anyhow!(reason)) });
            }
        }
        let largest = self.choice.as_ref().and_then(|choice| self.largest.remove(&choice.kernel.symbol));
        let save = |(writer, mut index): (Writer, Index)| {
            index.header.most_block_threads = largest.map_or(0, |largest| largest.block_threads);
            writer.finish(&index).with_context(|| format!("cannot write {}", self.path.display()))?;
            Ok(index.header)
        };
        let chosen = self.choice.map(|choice| (choice.kernel, choice.draft.and_then(save)));
        Captured { path: self.path, name: self.name, skip: self.skip, kernels: self.kernels, largest, chosen }
    }
}

impl Captured {
    pub fn is_saved(&self) -> bool {
        matches!(self.chosen, Some((_, Ok(_))))
    }
}
