//! The kernels and the launch that `explain` and `budget` are asked about: a file, with flags laid over it.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use launchfit::diagnose::{self, Question};
use launchfit::load::{Build, Request};
use launchfit::{Dim3, SharedOptIn, parse_size};

use super::input;
use super::options::{GpuOption, Selection, label};

#[derive(clap::Args)]
pub struct SubjectOptions {
    /// A compiler log, an error message, PTX, a cubin, a fatbin, a program, a folder or an archive; `-` for standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    pub gpu: GpuOption,
    /// Threads per block: 256, 32x32 or 8,8,4
    #[arg(long, value_name = "X[,Y[,Z]]")]
    block: Option<Dim3>,
    /// Blocks per grid
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = grid)]
    grid: Option<(Dim3, bool)>,
    /// Registers per thread
    #[arg(long, visible_alias = "registers", value_name = "N")]
    regs: Option<u32>,
    /// Static shared memory per block, in bytes or with a unit: 4096, 48KiB, 48K
    #[arg(long, value_name = "B", value_parser = parse_size)]
    static_shared: Option<u64>,
    /// Dynamic shared memory per block
    #[arg(long, value_name = "B", value_parser = parse_size)]
    dynamic_shared: Option<u64>,
    /// The kernel has opted in to more than 48 KiB of shared memory
    #[arg(long)]
    shared_opt_in: bool,
    /// Stack per thread
    #[arg(long, value_name = "B", value_parser = parse_size)]
    stack: Option<u64>,
    /// Free device memory just before the launch
    #[arg(long, value_name = "B", value_parser = parse_size)]
    free_memory: Option<u64>,
}

/// A grid, and whether it could also be one number with commas in it. `1,500` is more likely that, so it is refused.
fn grid(text: &str) -> Result<(Dim3, bool)> {
    let (grid, text) = (text.parse::<Dim3>()?, text.trim());
    let mut groups =
        text.split(',').map(|group| group.bytes().all(|byte| byte.is_ascii_digit()).then_some(group.len()));
    let is_grouped =
        text.contains(',') && matches!(groups.next(), Some(Some(1..=3))) && groups.all(|digits| digits == Some(3));
    match is_grouped && grid.0[0] == 1 {
        true => Err(anyhow!(
            "this looks like a thousands separator: write {} for one number, {grid} for a shape",
            text.replace(',', "")
        )),
        false => Ok((grid, is_grouped)),
    }
}

impl SubjectOptions {
    pub fn build(&self) -> Result<Option<Build>> {
        if self.files.is_empty() {
            return Ok(None);
        }
        let mut build = input::load(
            &self.files,
            Request { takes_messages: true, ..Request::of(self.gpu.arch()) },
            &self.selection,
        )?;
        self.selection.leave_out(&mut Build::default(), &mut build)?;
        Ok(Some(build))
    }

    fn only_file(&self) -> Option<&Path> {
        self.files.first().filter(|_| self.files.len() == 1).map(PathBuf::as_path)
    }

    pub fn question(&self) -> Question {
        let mut question = Question::default();
        (question.name, question.gpu) = (self.selection.only.kernel.clone(), self.gpu.gpu().cloned());
        question.kernel.registers = self.regs;
        question.kernel.static_shared_bytes = self.static_shared;
        question.kernel.stack_bytes = self.stack;
        question.dynamic_shared_bytes = self.dynamic_shared;
        (question.launch.block, question.launch.grid) = (self.block, self.grid.map(|(grid, _)| grid));
        question.launch.shared_opt_in = if self.shared_opt_in { SharedOptIn::AsNeeded } else { SharedOptIn::No };
        question.launch.free_memory_bytes = self.free_memory;
        question
    }

    /// How a flag that could be misread was read.
    pub fn note(&self) -> Option<String> {
        let (grid, _) = self.grid.filter(|&(_, is_grouped)| is_grouped)?;
        Some(format!("--grid was read as {grid}; write one number without commas"))
    }

    /// Names the file, if the error is about it.
    pub fn blame(&self, error: diagnose::Error) -> anyhow::Error {
        match (&error, self.only_file()) {
            (diagnose::Error::Read(_), Some(path)) => anyhow::Error::new(error).context(label(path)),
            _ => error.into(),
        }
    }

    /// The file's name, if another command could open it too.
    pub fn file_name(&self) -> Option<String> {
        self.only_file().filter(|&path| path.is_file() && path.extension().is_none_or(|kind| kind != "whl")).map(label)
    }
}
