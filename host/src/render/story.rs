//! A case told step by step: why it fails, each change, what `inspect` found, and the table.

use std::collections::HashSet;

use anstyle::{AnsiColor, Style};
use launchfit::render::{Document, Tone, or_unknown, plain};

use super::{ladders, words};
use crate::report::SUCCESS;
use crate::study::code::{self, File};
use crate::study::{CaseStudy, StepStudy, Study, diff};

/// Prose is wrapped at this many columns in a terminal.
const WIDTH: usize = 100;
/// The unchanged lines that are shown around a change.
const CONTEXT_LINES: usize = 3;

/// The story of some cases.
#[derive(Default)]
pub struct Story(Vec<Part>);

enum Part {
    Document(Document),
    Prose(String),
    /// Lines that start with `+`, `-`, a space, or `@@` for a heading.
    Diff(Vec<String>),
}

impl From<Document> for Story {
    fn from(document: Document) -> Self {
        Self(vec![Part::Document(document)])
    }
}

impl Story {
    /// Tells each case of `study`.
    pub fn new(study: &Study<'_>) -> Self {
        let mut story = Self::default();
        story.document().paragraph(words::origin(study.report));
        let mut advised = HashSet::new();
        for case in &study.cases {
            story.document().heading(ladders::title(case.run));
            if let Some(changed) = words::changed(case) {
                story.document().message(Tone::Warning, changed);
            }
            story.0.extend((!case.case.why.is_empty()).then(|| Part::Prose(case.case.why.clone())));
            for index in (0..case.steps.len()).filter(|&index| !case.run.steps[index].swept) {
                story.step(case, index);
                story.findings(&case.steps[index], &mut advised);
            }
            let heading = format!("{}: every step", case.case.name);
            let table = ladders::ladder(study.report, case.run);
            story.document().heading(heading).append(table);
        }
        story.notes(&study.notes);
        story.document().append(ladders::remarks(study.report));
        story
    }

    /// Adds notes at the end.
    pub fn notes<'a>(&mut self, notes: impl IntoIterator<Item = &'a String>) {
        for note in notes {
            let mut lines = note.lines();
            self.document().message(Tone::Note, lines.next().unwrap_or_default());
            if lines.clone().next().is_some() {
                self.document().detail(lines);
            }
        }
    }

    /// For a terminal, with ANSI colours.
    pub fn ansi(&self) -> String {
        self.join(|part| match part {
            Part::Document(document) => document.ansi(),
            Part::Prose(text) => wrap(&plain(text)),
            Part::Diff(lines) => lines.iter().map(|line| paint(line)).collect(),
        })
    }

    /// In GitHub's Markdown.
    pub fn markdown(&self) -> String {
        self.join(|part| match part {
            Part::Document(document) => document.markdown(),
            Part::Prose(text) => Document::new().paragraph(text).markdown(),
            Part::Diff(lines) => {
                let fenced = Document::new().detail(lines).markdown();
                fenced.replacen("`text\n", "`diff\n", 1)
            }
        })
    }

    fn join(&self, render: fn(&Part) -> String) -> String {
        self.0.iter().map(render).collect::<Vec<_>>().join("\n")
    }

    /// The document at the end of the story.
    fn document(&mut self) -> &mut Document {
        if !matches!(self.0.last(), Some(Part::Document(_))) {
            self.0.push(Part::Document(Document::new()));
        }
        match self.0.last_mut() {
            Some(Part::Document(document)) => document,
            _ => unreachable!("one was just added"),
        }
    }

    fn step(&mut self, case: &CaseStudy<'_>, index: usize) {
        let step = &case.steps[index];
        let parent = case.parent(step).map(|parent| &case.steps[parent]);
        let (name, change) = (&step.step.name, words::change(case.run, index));
        let heading = format!("{}. {name}: {change}", index + 1);
        self.document().heading(heading);

        let Some(source) = code::source(case.case, step.step) else {
            return self.result(step, parent);
        };
        let old_source = parent.and_then(|parent| code::source(case.case, parent.step));
        if old_source.as_ref() != Some(&source) && !source.header.is_empty() {
            self.0.push(Part::Prose(source.header.clone()));
        }
        let old_settings = parent.map(|parent| code::settings(case.case, parent.step));
        let mut lines = changes(parent.zip(old_source), step, &source);
        lines.extend(changes(parent.zip(old_settings), step, &code::settings(case.case, step.step)));
        self.0.extend((!lines.is_empty()).then_some(Part::Diff(lines)));
        self.result(step, parent);
    }

    fn result(&mut self, step: &StepStudy<'_>, parent: Option<&StepStudy<'_>>) {
        let (run, document) = (step.run, self.document());
        let registers = match parent.filter(|parent| parent.run.registers != run.registers) {
            Some(parent) => [parent.run, run].map(|run| or_unknown(run.registers)).join(" -> "),
            None => or_unknown(run.registers),
        };
        if run.result() == SUCCESS {
            let verb = if run.observed.is_some() { "runs" } else { "is predicted to run" };
            let time = run.time_ms.map(words::milliseconds);
            let time = time.map_or_else(String::new, |ms| format!(" in {ms} ms"));
            let tone = if run.problem().is_some() { Tone::Warning } else { Tone::Ok };
            document.message(tone, format!("{registers} registers; it {verb}{time}"));
            return;
        }
        let (who, error) = (words::who_says(run), run.result());
        document.message(Tone::Error, format!("{registers} registers; {who} \"{}\" ({error})", words::as_met(error)));
        if let Some(explanation) = &run.explanation {
            document.detail(explanation.lines());
        }
    }

    /// Each piece of advice is given once.
    fn findings<'a>(&mut self, step: &'a StepStudy<'_>, advised: &mut HashSet<&'a str>) {
        let document = self.document();
        for kernel in &step.kernels {
            for finding in &kernel.causes {
                let text = format!("{} ({})", finding.message, words::places(finding));
                document.message(Tone::Warning, text);
                if advised.insert(&finding.help) {
                    for brought in &finding.brings {
                        document.message(Tone::Note, brought);
                    }
                    document.message(Tone::Help, &finding.help);
                }
            }
            if let Some(peak) = words::peak(kernel) {
                document.message(Tone::Note, peak);
            }
        }
    }
}

/// What changed from `old` to `file`, with live registers in the margin. With no old file it is the whole of `file`.
fn changes(old: Option<(&StepStudy<'_>, File)>, step: &StepStudy<'_>, file: &File) -> Vec<String> {
    let mut lines = Vec::new();
    let mut title = file.name.clone();
    let new_lines = margined(step, file);
    match old {
        None => lines.extend(new_lines.iter().map(|line| format!(" {line}"))),
        Some((parent, old)) => {
            let (old_lines, hunks) = (margined(parent, &old), diff::hunks(&old, file));
            if !hunks.iter().any(|hunk| hunk.changed) {
                return lines;
            }
            if old.name != file.name {
                title = format!("{} -> {title}", old.name);
            }
            for (index, hunk) in hunks.iter().enumerate() {
                let (before, after) = (&old_lines[hunk.old.clone()], &new_lines[hunk.new.clone()]);
                if hunk.changed {
                    lines.extend(before.iter().map(|line| format!("-{line}")));
                    lines.extend(after.iter().map(|line| format!("+{line}")));
                } else {
                    lines.extend(context(after, index > 0, index + 1 < hunks.len()));
                }
            }
        }
    }
    if !step.live_registers(&file.name).is_empty() {
        title += ", with live registers";
    }
    lines.insert(0, format!("@@ {title} @@"));
    lines
}

fn margined(step: &StepStudy<'_>, file: &File) -> Vec<String> {
    let live = step.live_registers(&file.name);
    let line = |line: &code::Line| {
        let count = line.number.and_then(|number| live.get(&number));
        let count = count.map_or_else(String::new, u32::to_string);
        format!("{count:>4} | {}", line.text).trim_end().to_owned()
    };
    file.lines.iter().map(line).collect()
}

/// The unchanged `lines` that are near a change above or below them.
fn context(lines: &[String], above: bool, below: bool) -> Vec<String> {
    let [head, tail] = [above, below].map(|near| usize::from(near) * CONTEXT_LINES);
    let mut kept: Vec<_> = lines.iter().map(|line| format!(" {line}")).collect();
    if lines.len() > head + tail + 1 {
        let gap = (above && below).then(|| "      :".to_owned());
        kept.splice(head..lines.len() - tail, gap);
    }
    kept
}

fn paint(line: &str) -> String {
    let style = match line.chars().next() {
        Some('+') => AnsiColor::Green.on_default(),
        Some('-') => AnsiColor::Red.on_default(),
        Some('@') => Style::new().dimmed(),
        _ => Style::new(),
    };
    format!("  {style}{}{style:#}\n", plain(line))
}

fn wrap(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join("\n") + "\n"
}
