//! Does what the command line asks for.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use launchfit::Gpu;
use launchfit::compile::Code;
use launchfit::exit::Output;
use launchfit::ladder::Ladder;
use launchfit::ladder::protocol::Card;
use launchfit::ladder::report::Report;
use launchfit::ladder::saved::Run;
use launchfit::ladder::study::{ARCHITECTURES, Curves, Study};
use launchfit::ladder::{own, predict, saved, sweep};
use launchfit::render::ladder::{self as render, Markup};
use launchfit_suite::runner;

use crate::arguments::{Arguments, Format, completions};
use crate::file;

/// The GPU to predict for when there is none to run on.
const FALLBACK_GPU: &str = "h100";

impl Arguments {
    pub fn run(&self) -> Result<Output> {
        let (text, reports) = if let Some(shell) = self.completions {
            (completions(shell)?, Vec::new())
        } else if let Some(dir) = &self.ptx {
            let local = self.ladder.as_ref().and_then(|_| runner().and_then(|runner| runner.card()).ok());
            let gpu = local.map_or_else(|| FALLBACK_GPU.parse(), |card| Gpu::from_arch(card.arch))?;
            write_ptx(&self.ladders(&gpu)?, dir)?;
            (String::new(), Vec::new())
        } else if self.architectures {
            let predict = |&arch| Ok(self.predict(&Gpu::from_arch(arch)?)?.report);
            let reports: Vec<_> = ARCHITECTURES.iter().map(predict).collect::<Result<_>>()?;
            let json = serde_json::json!({ "architectures": reports });
            (self.text(&json, |markup| markup.document(&render::architectures(&reports))), reports)
        } else {
            self.check_files()?;
            let run = self.obtain()?;
            (self.present(&run)?, vec![run.report])
        };
        let failed = reports.iter().any(|report| !report.problems().is_empty());
        let status = if failed { 1 } else { 2 * u8::from(reports.iter().any(Report::is_unchecked)) };
        Ok(Output { stdout: text, status, ..Output::default() })
    }

    /// What to run on `gpu`: the ladder of one's own, or the named cases in the suite's order, or all.
    fn ladders(&self, gpu: &Gpu) -> Result<Vec<Ladder>> {
        let named = self.cases.iter().map(|name| Ok(&launchfit_suite::case(name)?.name)).collect::<Result<Vec<_>>>()?;
        predict::check_supported(gpu)?;
        let mut ladders = match &self.ladder {
            Some(path) if self.architectures => vec![own::load_among(path, gpu.arch(), &ARCHITECTURES)?],
            Some(path) => vec![own::load(path, gpu.arch())?],
            None => launchfit_suite::cases()
                .iter()
                .filter(|case| named.is_empty() || named.contains(&&case.name))
                .cloned()
                .collect(),
        };
        refuse_inputs(self.save.iter().chain(&self.html), &ladders)?;
        if self.sweep {
            ladders.iter_mut().try_for_each(|ladder| sweep::extend(ladder, gpu))?;
        }
        Ok(ladders)
    }

    /// Refuses, before a long run, a file that cannot be written or whose loss would hurt.
    fn check_files(&self) -> Result<()> {
        for path in self.save.iter().chain(&self.html) {
            file::check_writable(path)?;
            let is_ladder = self
                .ladder
                .iter()
                .flat_map(|it| [it.clone(), it.join("ladder.toml")])
                .any(|it| file::is_same(&it, path));
            ensure!(!is_ladder, "{} is the ladder's file: write to another", path.display());
        }
        if let Some(page) = &self.html {
            let mut runs = self.save.iter().chain(&self.from);
            let is_named = runs.any(|run| file::is_same(run, page));
            ensure!(
                !is_named && !saved::is_measured(page),
                "{} is a run's file: write the page to another",
                page.display()
            );
        }
        Ok(())
    }

    fn obtain(&self) -> Result<Run> {
        if let Some(path) = &self.from {
            return self.open(path);
        }
        if let Some(gpu) = &self.gpu {
            return self.predict(gpu);
        }
        let no_card = match runner().and_then(|runner| runner.card()) {
            Ok(card) => return self.measure(&card),
            Err(why) => format!("nothing can run here: {why:#}"),
        };
        ensure!(
            !self.wants_criterion(),
            "`--criterion` and its baselines time kernels, which needs a GPU, and {no_card}"
        );
        let gpu = FALLBACK_GPU.parse()?;
        let ladders = self.ladders(&gpu)?;
        let mut run = self.predicted(ladders, &gpu).context(no_card.clone())?;
        run.report.notes.push(no_card);
        Ok(run)
    }

    /// A saved run opens even if its ladder no longer compiles.
    fn open(&self, path: &Path) -> Result<Run> {
        let mut own = None;
        let mut run = saved::load(path, &self.cases, |arch| {
            own = self.ladder.as_ref().map(|ladder| own::load(ladder, arch));
            own.iter().flatten().chain(launchfit_suite::cases()).cloned().collect()
        })?;
        refuse_inputs(&self.html, own.iter().flatten().chain(&run.ladders))?;
        let why = match own {
            Some(Err(error)) => format!("{error:#}").lines().next().unwrap_or_default().to_owned(),
            Some(Ok(own)) if run.ladders.iter().all(|kept| kept.name != own.name) => {
                format!("the run is not of {}", own.name)
            }
            _ => return Ok(run),
        };
        run.report.notes.push(format!("today's ladder could not be compared: {why}"));
        Ok(run)
    }

    fn wants_criterion(&self) -> bool {
        self.criterion || self.baseline.is_some() || self.save_baseline.is_some()
    }

    fn measure(&self, card: &Card) -> Result<Run> {
        let ladders = self.ladders(&Gpu::from_arch(card.arch)?)?;
        let cases: Vec<_> = ladders.iter().collect();
        #[cfg(feature = "cuda")]
        if self.wants_criterion() {
            use launchfit_suite::bench;
            let mut criterion = bench::with_baseline(self.save_baseline.as_deref(), self.baseline.as_deref())?;
            return Ok(Run { report: bench::run(&mut criterion, &cases, card)?, ladders });
        }
        Ok(Run { report: runner()?.run(&cases, card, &mut |_, _| {})?, ladders })
    }

    fn predict(&self, gpu: &Gpu) -> Result<Run> {
        self.predicted(self.ladders(gpu)?, gpu)
    }

    /// A prediction can be made again anywhere, so it never replaces a measured run.
    fn predicted(&self, ladders: Vec<Ladder>, gpu: &Gpu) -> Result<Run> {
        if let Some(path) = &self.save {
            ensure!(
                !saved::is_measured(path),
                "{} holds a measured run, which a prediction does not replace: save to another file",
                path.display()
            );
        }
        Ok(Run { report: predict::run(&ladders.iter().collect::<Vec<_>>(), gpu)?, ladders })
    }

    /// Writes the files that were asked for, the run first, and returns what to print.
    fn present(&self, run: &Run) -> Result<String> {
        let Run { report, ladders } = run;
        if let Some(path) = &self.save {
            saved::save(run, path)?;
        }
        let mut shown = render::ladders(report);
        if let Some(path) = &self.html {
            let study = Study::new(report, ladders);
            let write = |curves: &Curves| file::write(path, render::page(&study, curves).as_bytes());
            let curves = Curves::new(&study, |first| {
                // A pipe takes one page only.
                let is_written = !launchfit::file::is_written_through(path) && write(&first).is_ok();
                if is_written { "; the page can be read already".into() } else { String::new() }
            });
            write(&curves)?;
            shown.append(render::notes(study.notes.iter().chain(&curves.notes)));
        } else if (self.ladder.is_some() || !self.cases.is_empty())
            && !self.wants_criterion()
            && !self.table
            && self.format != Format::Json
        {
            return Ok(self.text(report, |markup| render::story(&Study::new(report, ladders), markup)));
        }
        Ok(self.text(report, |markup| markup.document(&shown)))
    }

    fn text(&self, json: &impl serde::Serialize, text: impl FnOnce(Markup) -> String) -> String {
        match self.format {
            Format::Text => text(Markup::Ansi),
            Format::Json => launchfit::render::json(json),
            Format::Markdown => text(Markup::Markdown),
        }
    }
}

/// No output replaces a file that a ladder is read from.
fn refuse_inputs<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    ladders: impl IntoIterator<Item = &'a Ladder>,
) -> Result<()> {
    let inputs: Vec<_> = ladders.into_iter().flat_map(own::inputs).collect();
    for path in outputs {
        let is_input = inputs.iter().any(|input| file::is_same(input, path));
        ensure!(!is_input, "{} is one of the ladder's files: write to another", path.display());
    }
    Ok(())
}

fn write_ptx(cases: &[Ladder], dir: &Path) -> Result<()> {
    let mut files = BTreeMap::new();
    for step in cases.iter().flat_map(|case| &case.steps) {
        let kind = if matches!(step.code, Code::Cubin(_)) { "cubin" } else { "ptx" };
        let name = format!("{}.{}.{kind}", step.case, step.name).replace(['/', '\\'], "_");
        if let Some(other) = files.insert(dir.join(&name), step) {
            bail!("the steps `{}` and `{}` would both be written to {name}: rename one", other.name, step.name);
        }
    }
    refuse_inputs(files.keys(), cases)?;
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    files.iter().try_for_each(|(path, step)| file::write(path, step.module()))
}
