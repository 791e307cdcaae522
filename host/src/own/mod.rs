//! A ladder of one's own: a file that names kernels in any language, and says what data they take.

mod arguments;
mod compile;
mod describe;
mod element;
mod file;
mod judge;
mod signature;
mod values;

use std::hash::Hasher;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use launchfit::{Arch, Kernel};

use self::compile::{Compiled, Job};
use self::file::{Form, Source, StepForm};
pub use self::judge::Judge;
use crate::ladder::{Argument, Ladder, Own, Shape, Step};
use crate::saved::portable::Portable;
use crate::{progress, resources};

const DEFAULT_TIME_LIMIT_S: f64 = 10.0;

/// The ladder in the file at `path`, or in that folder's `ladder.toml`, with its steps compiled for `arch` and their
/// arguments checked.
pub fn load(path: &Path, arch: Arch) -> Result<Ladder> {
    let in_folder = path.join("ladder.toml");
    let path = if in_folder.is_file() { &in_folder } else { path };
    let text = compile::read_text(path)?;
    let absolute = std::path::absolute(path)?;
    let folder = absolute.parent().context("a ladder is a file")?.canonicalize()?;
    let source = Source { path, folder: &folder, text: &text };
    let form = source.parse()?;
    let (len, seed) = (*form.len.get_ref(), form.seed.unwrap_or(1));
    let arguments = source.arguments(&form.arguments, len)?;

    let stem = path.file_stem().filter(|&stem| stem != "ladder").or(folder.file_name());
    let mut ladder = Ladder {
        name: stem.map_or("ladder".into(), |stem| stem.to_string_lossy().into_owned()),
        title: form.title.clone(),
        why: form.why.clone(),
        cause: form.cause.clone(),
        len,
        unit: form.unit.clone().unwrap_or_else(|| "elements".into()),
        ..Ladder::default()
    };
    let bar = progress::bar(form.steps.len());
    for step in &form.steps {
        bar.set_message(format!("compiling {}", launchfit::render::plain(step.name.get_ref())));
        let step = add_step(&source, &form, step, &arguments, &mut ladder, arch)?;
        ladder.steps.push(step);
        bar.inc(1);
    }
    ladder.own = Some(Own {
        path: folder.join(absolute.file_name().unwrap_or_default()),
        seed,
        tolerance: form.tolerance.map(toml::Spanned::into_inner).unwrap_or_default(),
        time_limit_s: form.time_limit_s.map_or(DEFAULT_TIME_LIMIT_S, toml::Spanned::into_inner),
        digest: digest(&ladder.steps, seed)?,
        text,
    });
    Ok(ladder)
}

/// The files that a ladder of one's own was read from.
pub fn inputs(ladder: &Ladder) -> Vec<PathBuf> {
    let Some(own) = &ladder.own else { return Vec::new() };
    let arrays = ladder.steps.iter().flat_map(|step| &step.arguments).filter_map(Argument::array);
    let data = arrays.flat_map(|array| array.file.iter().chain(&array.expect)).map(PathBuf::as_path);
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

/// Compiles a step, and adds its sources to `ladder`.
fn add_step(
    source: &Source<'_>,
    form: &Form,
    written: &StepForm,
    shared: &[Argument],
    ladder: &mut Ladder,
    arch: Arch,
) -> Result<Step> {
    let name = written.name.get_ref();
    let at = |span| format!("{}: step `{name}`", source.at(span));
    let mut step = Step {
        name: name.clone(),
        case: ladder.name.clone(),
        source: written.file.get_ref().display().to_string(),
        from: written.from.clone().map(toml::Spanned::into_inner).or(ladder.steps.last().map(|last| last.name.clone())),
        about: written.about.clone(),
        fixed: written.fixed,
        build: written.build.clone().map(toml::Spanned::into_inner).unwrap_or_default(),
        launch: written.launch.clone().map(toml::Spanned::into_inner).unwrap_or_default(),
        arguments: shared.to_vec(),
        ..Step::default()
    };
    if let Some(entries) = &written.arguments {
        step.arguments = source.arguments(entries, ladder.len)?;
        let is_same = step.arguments.iter().filter_map(Argument::array).eq(shared.iter().filter_map(Argument::array));
        ensure!(
            is_same,
            "{}: its arrays must be the ladder's, in order; only `slice` and the numbers can differ",
            at(entries.span())
        );
    }

    let mut build = || -> Result<_> {
        let path = source.folder.join(written.file.get_ref());
        let path = path.canonicalize().with_context(|| format!("cannot read {}", step.source))?;
        let Compiled { code, sources } = Job { folder: source.folder, path: &path, build: &step.build, arch }.run()?;
        step.code = code;
        let kernels = resources::kernels(&step, "")
            .with_context(|| format!("{} is not CUDA C++, PTX, a cubin or a crate's folder", step.source))?;
        resources::check_loadable(&step, arch)?;
        Ok((path, sources, kernels))
    };
    let (path, sources, kernels) = build().with_context(|| at(written.file.span()))?;

    let wanted = written.kernel.as_ref().or(form.kernel.as_ref());
    let kernel = choose(kernels, wanted.map(|name| name.get_ref().as_str()));
    let kernel = kernel.with_context(|| at(wanted.map_or(written.file.span(), toml::Spanned::span)))?;
    signature::check(&step, &kernel)
        .with_context(|| at(written.arguments.as_ref().unwrap_or(&form.arguments).span()))?;
    step.launch.block = step.launch.block.or(kernel.required_block.map(Shape));
    step.kernel = Some(kernel.symbol);
    describe::add_sources(&mut step, &path, &sources, source.folder, ladder)?;
    step.change = written.change.clone().unwrap_or_else(|| describe::change(&step, ladder));
    Ok(step)
}

fn choose(mut kernels: Vec<Kernel>, name: Option<&str>) -> Result<Kernel> {
    ensure!(!kernels.is_empty(), "it has no kernel");
    if let Some(name) = name {
        kernels = launchfit::select(kernels, name)?;
    }
    let names = || kernels.iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>().join(", ");
    ensure!(kernels.len() == 1, "it has several kernels, so `kernel` must name one: {}", names());
    Ok(kernels.remove(0))
}

/// A hash of the data, in which a file counts by its contents and not by where it is.
fn digest(steps: &[Step], seed: u64) -> Result<u64> {
    let mut hasher = fnv::FnvHasher::with_key(seed);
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
