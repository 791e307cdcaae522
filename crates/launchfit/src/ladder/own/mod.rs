//! A ladder of one's own: a file that names kernels in any language, and says what data they take.

pub(super) mod arguments;
mod describe;
pub(super) mod element;
mod given;
mod signature;
pub(super) mod values;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use self::given::Given;
use super::form::{Form, Source, StepForm};
use super::saved::portable::Portable;
use super::{Argument, Ladder, Own, Shape, Step, progress, resources};
use crate::compile::{self, Job, Module};
use crate::tools::Toolkit;
use crate::{Arch, Kernel};

/// The ladder in the file at `path`, or in that folder's `ladder.toml`, with its steps compiled for `arch` and their
/// arguments checked. A GPU of that architecture must be able to load one of them.
pub fn load(path: &Path, arch: Arch) -> Result<Ladder> {
    load_among(path, arch, &[arch])
}

/// The same, if a GPU of any of the architectures `gpus` can load one of its steps.
pub fn load_among(path: &Path, arch: Arch, gpus: &[Arch]) -> Result<Ladder> {
    let in_folder = path.join("ladder.toml");
    ensure!(
        in_folder.is_file() || !path.is_dir(),
        "the folder {} has no ladder.toml: name the ladder's file",
        path.display()
    );
    let path = if in_folder.is_file() { &in_folder } else { path };
    let text = compile::read_text(path)?;
    let absolute = std::path::absolute(path)?;
    let folder = absolute.parent().context("a ladder is a file")?.canonicalize()?;
    let source = Source { path, folder: &folder, text: &text };
    let form = source.parse()?;
    if let Some((key, span)) = form.built_in_key() {
        bail!("{}: `{key}` is only for the suite's own cases", source.at(span));
    }
    let stem = path.file_stem().filter(|&stem| stem != "ladder").or(folder.file_name());
    let mut ladder = form.ladder(&stem.map_or("ladder".into(), |stem| stem.to_string_lossy()));
    let given = Given::read(&source, &form)?;
    if let Given::Capture(_, capture) = &given {
        ladder.len = capture.header.grid().count().saturating_mul(capture.header.block().count());
        ladder.unit = form.unit.clone().unwrap_or_else(|| "threads".into());
    }

    let bar = progress::bar(form.steps.len());
    for (written, step) in form.steps.iter().zip(std::mem::take(&mut ladder.steps)) {
        bar.set_message(format!("compiling {}", crate::text::plain(&step.name)));
        let step = complete(step, &source, &form, written, &given, &mut ladder, arch)?;
        ladder.steps.push(step);
        bar.inc(1);
    }
    let loads = |step: &Step| gpus.iter().any(|&gpu| step.needs(gpu).is_none());
    if let Some(own) = ladder.steps[0].needs(arch).filter(|_| !ladder.steps.iter().any(loads)) {
        let at = source.at(form.steps[0].file.as_ref().map_or(0..0, toml::Spanned::span));
        bail!("{at}: no step can run: {} is built for {own}, which {arch} cannot load", ladder.steps[0].source);
    }
    let usual = Own::default();
    let seed = form.seed.unwrap_or(usual.seed);
    ladder.own = Some(Own {
        path: folder.join(absolute.file_name().unwrap_or_default()),
        seed,
        tolerance: form.tolerance.map_or(usual.tolerance, toml::Spanned::into_inner),
        time_limit_s: form.time_limit_s.map_or(usual.time_limit_s, toml::Spanned::into_inner),
        digest: given.digest(&ladder.steps, seed)?,
        text,
        capture: if let Given::Capture(path, _) = given { Some(path) } else { None },
    });
    Ok(ladder)
}

/// The files that a ladder of one's own was read from.
pub fn inputs(ladder: &Ladder) -> Vec<PathBuf> {
    let Some(own) = &ladder.own else { return Vec::new() };
    let arrays = ladder.steps.iter().flat_map(|step| &step.arguments).filter_map(Argument::array);
    let data =
        arrays.flat_map(|array| array.file.iter().chain(&array.expect)).chain(&own.capture).map(PathBuf::as_path);
    let names = ladder.sources.keys().map(Path::new).chain(data);
    names.map(|name| own.path.with_file_name("").join(name)).chain([own.path.clone()]).collect()
}

/// Whether the files that a saved ladder was read from are still there, and one of them now differs.
pub fn has_been_edited(ladder: &Ladder) -> bool {
    let Some(own) = &ladder.own else { return false };
    let portable = Portable::new(ladder);
    let texts = ladder.sources.iter().filter(|(_, text)| !text.is_empty());
    let mut files =
        texts.map(|(name, text)| (own.path.with_file_name(name), text)).chain([(own.path.clone(), &own.text)]);
    files.any(|(path, text)| {
        path.is_file() && compile::read_text(&path).is_ok_and(|now| now != *text && portable.text(&now) != *text)
    })
}

/// Gives a step its arguments, its module and its kernel, and adds its sources to `ladder`.
fn complete(
    mut step: Step,
    source: &Source<'_>,
    form: &Form,
    written: &StepForm,
    given: &Given,
    ladder: &mut Ladder,
    arch: Arch,
) -> Result<Step> {
    let at = |span| format!("{}: step `{}`", source.at(span), written.name.get_ref());
    let file = written.file.as_ref().with_context(|| format!("{} needs a `file`", at(written.name.span())))?;
    step.arguments = given.arguments(source, written, ladder.len)?;

    let mut build = || -> Result<_> {
        let path = source.folder.join(file.get_ref());
        let path = path.canonicalize().with_context(|| format!("cannot read {}", step.source))?;
        let (what, toolkit) = (compile::Source::at(&path, source.folder)?, &Toolkit::from_env());
        let job = Job { source: what, settings: &step.build, arch, toolkit, kernels: &[] };
        let Module { code, mut sources } = job.module()?;
        step.code = code;
        let kernels = resources::kernels(&step, &Default::default())
            .with_context(|| format!("{} is not CUDA C++, Rust, PTX or a cubin", step.source))?;
        let home = if path.ends_with("src/lib.rs") { path.ancestors().nth(2) } else { path.parent() };
        sources.retain(|file| file.starts_with(source.folder) || home.is_some_and(|home| file.starts_with(home)));
        if sources.is_empty() {
            sources.push(path.clone());
        }
        Ok((path, sources, kernels))
    };
    let (path, sources, kernels) = build().with_context(|| at(file.span()))?;

    let wanted = written.kernel.as_ref().or(form.kernel.as_ref());
    let kernels = if wanted.is_some() { kernels } else { given.candidates(kernels) };
    let kernel = choose(kernels, wanted.map(|name| name.get_ref().as_str()));
    let kernel = kernel.with_context(|| at(wanted.map_or(file.span(), toml::Spanned::span)))?;
    step.build.suit(&kernel).with_context(|| at(written.build.as_ref().map_or(file.span(), toml::Spanned::span)))?;
    let listed = written.arguments.as_ref().or(form.arguments.as_ref());
    given.check(&step, &kernel).with_context(|| at(listed.map_or(file.span(), toml::Spanned::span)))?;
    step.launch.block = step.launch.block.or(kernel.required_block.map(Shape));
    if let Given::Capture(_, capture) = given {
        step.launch = step.launch.or_captured(&capture.header);
    }
    step.kernel = Some(kernel.symbol);
    describe::add_sources(&mut step, &path, &sources, source.folder, ladder)?;
    step.change = written.change.clone().unwrap_or_else(|| describe::change(&step, ladder));
    Ok(step)
}

fn choose(mut kernels: Vec<Kernel>, name: Option<&str>) -> Result<Kernel> {
    ensure!(!kernels.is_empty(), "it has no kernel");
    if let Some(name) = name {
        kernels = crate::select(kernels, name)?;
    }
    let names = || kernels.iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>().join(", ");
    ensure!(kernels.len() == 1, "it has several kernels, so `kernel` must name one: {}", names());
    Ok(kernels.remove(0))
}
