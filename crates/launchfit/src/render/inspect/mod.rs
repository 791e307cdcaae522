//! Inspections as text and Markdown.

mod advice;
mod diagnostic;
mod json;
mod kernel;
mod words;

use std::collections::HashSet;
use std::fmt;

#[cfg(feature = "cli")]
pub(super) use {json::live, words::bare};

use crate::inspect::{Finding, Inspection, Sources};
use crate::render::{Document, Tone};

/// The report on some kernels. `Display` gives it for a terminal, without colour.
#[derive(Clone, Debug)]
pub struct Report(Document);

impl Report {
    /// Reports on each kernel in turn, then gives the notes of all, once each.
    pub fn new(inspections: &[Inspection], sources: &Sources) -> Self {
        let mut document = Document::new();
        for inspection in inspections {
            kernel::describe(&mut document, inspection, sources);
        }
        for note in Self::notes(inspections) {
            document.message(Tone::Note, note);
        }
        let limits_the_block = |it: &Inspection| {
            it.footprint()
                .is_some_and(|it| it.max_block.is_some_and(|most| most < 1024) || it.spill_store_bytes > Some(0))
        };
        if inspections
            .iter()
            .filter(|it| it.kernel.register_moves.is_empty())
            .any(|it| limits_the_block(it) || !it.findings.is_empty())
        {
            document.message(Tone::Help, super::fix::naming_fit("N"));
        }
        Self(document)
    }

    /// The notes of all of `inspections` as unescaped sentences, once each.
    pub fn notes(inspections: &[Inspection]) -> Vec<String> {
        let mut seen = HashSet::new();
        let all = inspections.iter().flat_map(Inspection::remarks);
        all.filter(|note| seen.insert(note.clone())).collect()
    }

    /// The report for a terminal, with ANSI colours.
    pub fn ansi(&self) -> String {
        self.0.ansi()
    }

    /// The report in GitHub's Markdown.
    pub fn markdown(&self) -> String {
        self.0.markdown()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Inspection {
    /// One of its findings in a line, such as "printf costs 8 registers: 24 to 16". The text is not escaped.
    pub fn describe(&self, finding: &Finding) -> String {
        words::title(finding, self)
    }

    /// What to do about one of its findings, in the kernel's language. The text is not escaped.
    pub fn advise(&self, finding: &Finding) -> &'static str {
        advice::help(finding.inside.unwrap_or(finding.cause), self)
    }

    /// What a thread has where live registers peak, such as `of 96 allocated`.
    pub(crate) fn allowance(&self) -> Option<String> {
        let profile = self.profile.as_ref()?;
        match profile.roles.iter().rfind(|role| role.live_registers == profile.peak.registers) {
            Some(role) => Some(format!("of the {} that `setmaxnreg` gives", role.registers)),
            None => Some(format!(
                "of {} allocated",
                self.kernel.register_moves.counts().fold(self.kernel.registers?, u32::max)
            )),
        }
    }

    /// `warning`, or `note` for a finding that saves nothing.
    pub(crate) fn level(&self, finding: &Finding) -> &'static str {
        if self.saves_nothing(finding) { "note" } else { "warning" }
    }

    /// Its notes as sentences. The text is not escaped.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        words::notes(self)
    }
}
