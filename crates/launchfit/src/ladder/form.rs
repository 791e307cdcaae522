//! A ladder's file: its keys, and the mistakes that can be found before anything is compiled.
//!
//! The suite's cases and a user's own ladders are read as this, and `fit` writes it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use toml::{Spanned, Table};

use super::own::{arguments, values};
use super::{Argument, Grid, Ladder, Saving, Setup, Step, Tolerance};
use crate::compile::Settings;

/// More would make a page of every pair too large to open.
const MOST_STEPS: usize = 64;

/// A list of arguments.
pub type Entries = Spanned<Vec<Spanned<Table>>>;

/// The keys of a ladder.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Form {
    /// What its kernels do, in a few words.
    pub title: Option<String>,
    /// Why the first step is refused.
    pub why: Option<String>,
    /// The same in a few words.
    pub cause: Option<String>,
    /// Of a built-in case: its place among the cases.
    pub order: Option<Spanned<u32>>,
    /// The kernel's name, if a module has several.
    pub kernel: Option<Spanned<String>>,
    /// The size of the input.
    pub len: Option<Spanned<u64>>,
    /// What `len` counts.
    pub unit: Option<String>,
    /// Which random data.
    pub seed: Option<u64>,
    /// How far an output may be from its reference.
    pub tolerance: Option<Spanned<Tolerance>>,
    /// How long one launch may take.
    pub time_limit_s: Option<Spanned<f64>>,
    /// What the kernel is given. A built-in case has that as code.
    pub arguments: Option<Entries>,
    /// A captured launch, in the place of `len` and `arguments`.
    pub capture: Option<Spanned<PathBuf>>,
    /// From naive to fixed.
    #[serde(default, rename = "step")]
    pub steps: Vec<StepForm>,
}

/// The keys of a step.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepForm {
    /// Unique within its ladder.
    pub name: Spanned<String>,
    /// What is compiled.
    pub file: Option<Spanned<PathBuf>>,
    /// Of a built-in step: its file, without `.rs`. By default that is named after the step.
    pub source: Option<Spanned<String>>,
    /// The step that it changes. By default that is the one before.
    pub from: Option<Spanned<String>>,
    /// What it changes, in a few words.
    pub change: Option<String>,
    /// Why that helps. A step that is the first to use its file has the file's header instead.
    pub about: Option<String>,
    /// Of a built-in step: what the change is claimed to reduce. A test asks ptxas.
    pub saves: Option<Spanned<Saving>>,
    /// Whether it ends a ladder, and so handles any length, and any block unless it names its own.
    pub fixed: Option<bool>,
    /// Of a built-in step: which kind of data it takes, in a case that has several.
    pub variant: Option<Spanned<String>>,
    /// Its own kernel.
    pub kernel: Option<Spanned<String>>,
    /// Its own arguments.
    pub arguments: Option<Entries>,
    /// How it is compiled.
    pub build: Option<Spanned<Settings>>,
    /// How it is launched.
    pub launch: Option<Spanned<Setup>>,
}

fn value<T: Clone>(key: &Option<Spanned<T>>) -> Option<T> {
    key.as_ref().map(|key| key.get_ref().clone())
}

impl Form {
    /// The ladder as far as its file tells, with no modules, sources or data.
    pub fn ladder(&self, name: &str) -> Ladder {
        let step = |(index, step): (usize, &StepForm)| Step {
            name: step.name.get_ref().clone(),
            case: name.to_owned(),
            source: value(&step.file)
                .map(|file| file.display().to_string())
                .or(value(&step.source))
                .unwrap_or_default(),
            from: value(&step.from).or(self.steps[..index].last().map(|last| last.name.get_ref().clone())),
            change: step.change.clone().unwrap_or_default(),
            about: step.about.clone().unwrap_or_default(),
            saves: value(&step.saves),
            fixed: step.fixed.unwrap_or(false),
            variant: value(&step.variant),
            build: value(&step.build).unwrap_or_default(),
            launch: value(&step.launch).unwrap_or_default(),
            ..Step::default()
        };
        Ladder {
            name: name.to_owned(),
            order: value(&self.order).unwrap_or(0),
            title: self.title.clone().unwrap_or_default(),
            why: self.why.clone().unwrap_or_default(),
            cause: self.cause.clone().unwrap_or_default(),
            len: value(&self.len).unwrap_or(1),
            unit: self.unit.clone().unwrap_or_else(|| "elements".into()),
            steps: self.steps.iter().enumerate().map(step).collect(),
            ..Ladder::default()
        }
    }

    /// The first key that only a built-in case takes.
    pub(super) fn built_in_key(&self) -> Option<(&str, Range<usize>)> {
        fn at<'a, T>(name: &'a str, key: &Option<Spanned<T>>) -> Option<(&'a str, Range<usize>)> {
            Some((name, key.as_ref()?.span()))
        }
        let of_step =
            |step: &StepForm| at("source", &step.source).or(at("saves", &step.saves)).or(at("variant", &step.variant));
        at("order", &self.order).or_else(|| self.steps.iter().find_map(of_step))
    }
}

/// The file, for errors that name a line of it.
pub struct Source<'a> {
    /// As it was typed.
    pub path: &'a Path,
    /// Where its relative paths start.
    pub folder: &'a Path,
    /// What it holds.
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
        let form: Form = toml::from_str(self.text).map_err(|error| match self.path.extension() {
            Some(ending) if ["cu", "rs", "ptx"].iter().any(|source| ending == *source) => {
                anyhow!("{} is code: a ladder is a TOML file that names it as a step's `file`", self.path.display())
            }
            _ => at_line(error),
        })?;
        let count = form.steps.len();
        ensure!(count > 0, "{} has no [[step]]", self.path.display());
        ensure!(count <= MOST_STEPS, "{} has {count} steps, and the most is {MOST_STEPS}", self.path.display());
        if let Some(len) = &form.len {
            ensure!(*len.get_ref() > 0, "{}: `len` is at least 1", self.at(len.span()));
        }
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
                build.get_ref().check_limits().with_context(|| self.at(build.span()))?;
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
                    let most = crate::text::size(values::MAX_BYTES);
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

fn check_launch(launch: &Setup) -> Result<()> {
    let grid = match launch.grid {
        Grid::PerThread(count) | Grid::Waves(count) | Grid::Looping(count) => count,
        Grid::Blocks(shape) | Grid::Threads(shape) => shape.count(),
    };
    let counts = [
        Some(grid),
        launch.block.map(|block| block.count()),
        launch.block_limit.map(u64::from),
        launch.cluster.map(|cluster| cluster.count()),
    ];
    ensure!(!counts.contains(&Some(0)), "a block, a cluster or a grid cannot be empty");
    let free = match launch.free_memory {
        Some(crate::ladder::FreeMemory::Mib(mib)) => Some(mib),
        _ => None,
    };
    ensure!(launch.heap_limit_mib.max(free) < Some(1 << 30), "no GPU has that much memory");
    Ok(())
}
