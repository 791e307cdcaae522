//! What a ladder's kernels are given: the arguments in its file, or a captured launch.

use std::hash::Hasher;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::Kernel;
use crate::capture::Capture;
use crate::ladder::form::{Form, Source, StepForm};
use crate::ladder::{Argument, Step};

pub enum Given {
    Arguments(Vec<Argument>),
    Capture(PathBuf, Box<Capture>),
}

impl Given {
    pub fn read(source: &Source<'_>, form: &Form) -> Result<Self> {
        let Some(file) = &form.capture else {
            let both = form.len.as_ref().zip(form.arguments.as_ref());
            let needs = || match form.arguments {
                Some(_) => format!("{} needs `len`, the number of elements in each array", source.path.display()),
                None => format!("{} needs `len` and `arguments`, or a `capture`", source.path.display()),
            };
            let (len, entries) = both.with_context(needs)?;
            return Ok(Self::Arguments(source.arguments(entries, *len.get_ref())?));
        };
        let keys = [
            ("len", form.len.is_some()),
            ("arguments", form.arguments.is_some() || form.steps.iter().any(|step| step.arguments.is_some())),
            ("seed", form.seed.is_some()),
            ("tolerance.absolute", form.tolerance.as_ref().is_some_and(|it| it.get_ref().absolute.is_some())),
        ];
        if let Some((key, _)) = keys.iter().find(|key| key.1) {
            bail!("{}: a ladder with a `capture` takes no `{key}`", source.at(file.span()));
        }
        let path = source.folder.join(file.get_ref());
        let capture = Capture::open(&path).with_context(|| source.at(file.span()))?;
        Ok(Self::Capture(path, Box::new(capture)))
    }

    /// Those of a step's `kernels` that could be meant where the ladder names none.
    pub fn candidates(&self, mut kernels: Vec<Kernel>) -> Vec<Kernel> {
        if let Self::Capture(_, capture) = self
            && kernels.iter().any(|kernel| capture.header.is_kernel(&kernel.symbol))
        {
            kernels.retain(|kernel| capture.header.is_kernel(&kernel.symbol));
        }
        kernels
    }

    /// The arguments of a step. With a capture it has none of its own.
    pub fn arguments(&self, source: &Source<'_>, written: &StepForm, len: u64) -> Result<Vec<Argument>> {
        let Self::Arguments(shared) = self else { return Ok(Vec::new()) };
        let Some(entries) = &written.arguments else { return Ok(shared.clone()) };
        let own = source.arguments(entries, len)?;
        ensure!(
            own.iter().filter_map(Argument::array).eq(shared.iter().filter_map(Argument::array)),
            "{}: step `{}`: its arrays must be the ladder's, in order; only `slice` and the numbers can differ",
            source.at(entries.span()),
            written.name.get_ref()
        );
        Ok(own)
    }

    /// Refuses a kernel that takes something else.
    pub fn check(&self, step: &Step, kernel: &Kernel) -> Result<()> {
        let Self::Capture(_, capture) = self else { return super::signature::check(step, kernel) };
        let given = capture.header.parameters.last().map_or(0, |last| last.offset + last.bytes);
        match kernel.parameter_bytes.filter(|&taken| taken != given) {
            Some(taken) => {
                bail!("`{}` takes {taken} bytes of parameters, and the captured launch has {given}", kernel.name)
            }
            None => Ok(()),
        }
    }

    /// A hash of the data, in which a file counts by its contents and not by where it is.
    pub fn digest(&self, steps: &[Step], seed: u64) -> Result<u64> {
        let mut hasher = fnv::FnvHasher::with_key(seed);
        if let Self::Capture(_, capture) = self {
            hasher.write_u64(capture.digest());
        }
        for (index, step) in steps.iter().enumerate() {
            let mut arguments = step.arguments.clone();
            for argument in &mut arguments {
                let (Argument::Pointer(array) | Argument::Slice(array)) = argument else { continue };
                for path in [array.file.take(), array.expect.take()].into_iter().flatten().filter(|_| index == 0) {
                    hasher.write(&array.read(&path)?);
                }
            }
            hasher.write(&serde_json::to_vec(&(arguments, &step.kernel))?);
        }
        Ok(hasher.finish())
    }
}
