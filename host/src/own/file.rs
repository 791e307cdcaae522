//! A ladder's file: its keys, and the mistakes that can be found before anything is compiled.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use toml::{Spanned, Table};

use super::{arguments, values};
use crate::ladder::{Argument, Build, Grid, Setup, Tolerance};

/// More would make a page of every pair too large to open.
const MOST_STEPS: usize = 64;

type Entries = Spanned<Vec<Spanned<Table>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Form {
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub why: String,
    #[serde(default)]
    pub cause: String,
    pub kernel: Option<Spanned<String>>,
    pub len: Spanned<u64>,
    pub unit: Option<String>,
    pub seed: Option<u64>,
    pub tolerance: Option<Spanned<Tolerance>>,
    pub time_limit_s: Option<Spanned<f64>>,
    pub arguments: Entries,
    #[serde(default, rename = "step")]
    pub steps: Vec<StepForm>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepForm {
    pub name: Spanned<String>,
    pub file: Spanned<PathBuf>,
    pub from: Option<Spanned<String>>,
    pub change: Option<String>,
    #[serde(default)]
    pub about: String,
    #[serde(default)]
    pub fixed: bool,
    pub kernel: Option<Spanned<String>>,
    pub arguments: Option<Entries>,
    pub build: Option<Spanned<Build>>,
    pub launch: Option<Spanned<Setup>>,
}

/// The file, for errors that name a line of it.
pub struct Source<'a> {
    /// As it was typed.
    pub path: &'a Path,
    pub folder: &'a Path,
    pub text: &'a str,
}

impl Source<'_> {
    /// `blur.toml, line 7`.
    pub fn at(&self, span: Range<usize>) -> String {
        let line = self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1;
        format!("{}, line {line}", self.path.display())
    }

    /// The file's keys, with every value in its range.
    pub fn parse(&self) -> Result<Form> {
        let at_line =
            |error: toml::de::Error| anyhow!("{}: {}", self.at(error.span().unwrap_or_default()), error.message());
        let form: Form = toml::from_str(self.text).map_err(at_line)?;
        let count = form.steps.len();
        ensure!(count > 0, "{} has no [[step]]", self.path.display());
        ensure!(count <= MOST_STEPS, "{} has {count} steps, and the most is {MOST_STEPS}", self.path.display());
        ensure!(*form.len.get_ref() > 0, "{}: `len` is at least 1", self.at(form.len.span()));
        if let Some(limit) = &form.time_limit_s {
            let is_time = *limit.get_ref() > 0.0 && *limit.get_ref() <= 86_400.0;
            ensure!(is_time, "{}: `time_limit_s` is above 0, and at most a day", self.at(limit.span()));
        }
        if let Some(tolerance) = &form.tolerance {
            let limits = [tolerance.get_ref().relative, tolerance.get_ref().absolute];
            let is_distance = limits.into_iter().flatten().all(|limit| limit.is_finite() && limit >= 0.0);
            ensure!(is_distance, "{}: a tolerance is a finite number from 0", self.at(tolerance.span()));
        }
        for (index, step) in form.steps.iter().enumerate() {
            let is_earlier = |name: &Spanned<String>| form.steps[..index].iter().any(|other| other.name == *name);
            let (name, at) = (step.name.get_ref(), self.at(step.name.span()));
            ensure!(!name.trim().is_empty(), "{at}: a step needs a name");
            ensure!(!is_earlier(&step.name), "{at}: two steps are named `{name}`");
            if let Some(from) = &step.from {
                ensure!(is_earlier(from), "{}: no earlier step is named `{}`", self.at(from.span()), from.get_ref());
            }
            if let Some(build) = &step.build {
                check_build(build.get_ref()).with_context(|| self.at(build.span()))?;
            }
            if let Some(launch) = &step.launch {
                check_launch(launch.get_ref()).with_context(|| self.at(launch.span()))?;
            }
        }
        Ok(form)
    }

    /// A list of arguments, whose files are all there and of the right type and length.
    pub fn arguments(&self, entries: &Entries, len: u64) -> Result<Vec<Argument>> {
        let (mut parsed, mut bytes) = (Vec::new(), 0_u64);
        for (entry, place) in entries.get_ref().iter().zip(1..) {
            let mut parse = || {
                let argument = arguments::parse(entry.get_ref(), len, self.folder)?;
                if let Some(array) = argument.array() {
                    bytes = bytes.saturating_add(array.bytes());
                    let most = launchfit::render::size(values::MAX_BYTES);
                    ensure!(bytes <= values::MAX_BYTES, "the arrays hold more than {most}");
                    array.file.iter().chain(&array.expect).try_for_each(|path| array.read(path).map(drop))?;
                }
                Ok(argument)
            };
            parsed.push(parse().with_context(|| format!("{}: argument {place}", self.at(entry.span())))?);
        }
        Ok(parsed)
    }
}

fn check_build(build: &Build) -> Result<()> {
    ensure!(build.max_registers.is_none_or(|cap| (16..=255).contains(&cap)), "`max_registers` is from 16 to 255");
    ensure!(build.launch_bound.is_none_or(|bound| (1..=1024).contains(&bound)), "`launch_bound` is from 1 to 1024");
    ensure!(
        build.max_registers.and(build.launch_bound).is_none(),
        "a step takes `max_registers` or `launch_bound`, not both"
    );
    Ok(())
}

fn check_launch(launch: &Setup) -> Result<()> {
    let grid = match launch.grid {
        Grid::PerThread(count) | Grid::Waves(count) | Grid::Looping(count) => count,
        Grid::Blocks(shape) | Grid::Threads(shape) => shape.count(),
    };
    let counts = [Some(grid), launch.block.map(|block| block.count()), launch.block_limit.map(u64::from)];
    ensure!(!counts.contains(&Some(0)), "a block or a grid cannot be empty");
    let free = match launch.free_memory {
        Some(crate::ladder::FreeMemory::Mib(mib)) => Some(mib),
        _ => None,
    };
    ensure!(launch.heap_limit_mib.max(free) < Some(1 << 30), "no GPU has that much memory");
    Ok(())
}
