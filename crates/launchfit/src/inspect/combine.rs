//! Puts what the PTX, ptxas and the machine code say of one kernel together.

use std::cmp::Reverse;

use super::sass::{Machine, Spills};
use super::trace::Trace;
use super::{Cause, Finding, Inspection, Language, LocalMemory, Note, Site};
use crate::tools::ToolError;
use crate::{Gpu, Kernel};

/// How many of the lines that spill are reported.
const SPILL_SITES: usize = 3;

impl Inspection {
    /// `source` is what the PTX shows, if there is any. It knows more than `machine`, which is absent without ptxas.
    pub(super) fn new(
        kernel: Kernel,
        gpu: Option<Gpu>,
        source: Option<(Trace, Language)>,
        machine: Option<Result<Machine, ToolError>>,
    ) -> Self {
        let mut inspection = Self {
            language: Language::detect(&[&kernel.symbol], &[], ""),
            kernel,
            gpu,
            findings: Vec::new(),
            joint_savings: Vec::new(),
            local_memory: None,
            profile: None,
            caps: Vec::new(),
            sass: None,
            notes: Vec::new(),
            was_searched: false,
        };
        let (mut source, mut spills) = (source, None);
        match machine {
            Some(Ok(machine)) => {
                let (trace, _) = source.get_or_insert((machine.trace, machine.language));
                if !machine.reads_local_memory {
                    trace.array_bytes.clear();
                }
                spills = Some(machine.spills);
                inspection.sass = machine.text;
                match machine.profile {
                    Ok(profile) => inspection.profile = Some(profile),
                    Err(error) => inspection.note(Note::NoLifeRanges(error)),
                }
            }
            Some(Err(error)) => inspection.note(Note::NotDisassembled(error)),
            None => {}
        }
        if let Some((trace, language)) = source {
            inspection.was_searched = true;
            inspection.language = language;
            inspection.findings = trace.findings;
            inspection.add_short_supply(&trace.start);
            inspection.add_local_memory(trace.array_bytes, spills, trace.start);
            inspection.add_what_calls_show();
            inspection.note_missing_lines(trace.has_lines);
        }
        inspection
    }

    pub(super) fn note(&mut self, note: Note) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Puts the largest saving first.
    pub(super) fn sort_findings(&mut self) {
        let before = self.kernel.registers.unwrap_or(0);
        self.findings.sort_by_key(|finding| {
            let saved = finding.without.map_or(0, |after| before.saturating_sub(after.registers));
            (finding.cause != Cause::DebugBuild, Reverse(saved), finding.inside, finding.cause)
        });
    }

    fn add_local_memory(&mut self, mut arrays: Vec<u64>, spills: Option<Spills>, start: Site) {
        let kernel = &mut self.kernel;
        let logged_bytes = kernel.spill_store_bytes.unwrap_or(0);
        let spills = spills.inspect(|spills| {
            kernel.spill_store_bytes.get_or_insert(spills.store_bytes);
            kernel.spill_load_bytes.get_or_insert(spills.load_bytes);
        });
        let Spills { mut sites, store_bytes, slot_bytes, .. } = spills.unwrap_or_default();

        // ptxas moves some arrays into registers, and the stack then has no room for them.
        let stack_bytes = kernel.stack_bytes.filter(|_| !kernel.stack_is_lower_bound);
        let mut room = stack_bytes.unwrap_or(u64::MAX).saturating_sub(slot_bytes);
        arrays.sort_unstable_by_key(|&bytes| Reverse(bytes));
        arrays.retain(|&bytes| room.checked_sub(bytes).map(|left| room = left).is_some());
        let array_bytes: u64 = arrays.iter().sum();

        self.local_memory = kernel.stack_bytes.map(|stack_bytes| {
            let array_bytes = array_bytes.min(stack_bytes);
            let spill_bytes = if slot_bytes > 0 { slot_bytes } else { logged_bytes };
            let spill_bytes = spill_bytes.min(stack_bytes - array_bytes);
            LocalMemory { array_bytes, call_buffer_bytes: stack_bytes - array_bytes - spill_bytes, spill_bytes }
        });
        self.findings.retain_mut(|finding| {
            let is_array = finding.cause == Cause::LocalArray;
            finding.bytes = is_array.then_some(array_bytes);
            !is_array || array_bytes > 0
        });

        let bytes = if logged_bytes > 0 { logged_bytes } else { store_bytes };
        if bytes > 0 {
            sites.truncate(SPILL_SITES);
            let sites = if sites.is_empty() { vec![start] } else { sites };
            self.findings.push(Finding { bytes: Some(bytes), ..Finding::new(Cause::Spill, sites) });
        }
    }

    /// A cubin's own records do not show every call.
    fn add_what_calls_show(&mut self) {
        let has = |cause| self.findings.iter().any(|finding| finding.cause == cause);
        self.kernel.stack_is_lower_bound |= has(Cause::IndirectCall) || has(Cause::Recursion);
    }

    fn note_missing_lines(&mut self, has_lines: bool) {
        let found = self.findings.iter().flat_map(|finding| &finding.sites);
        let mut sites = found.chain(self.profile.iter().map(|profile| &profile.peak.site));
        if !has_lines {
            self.note(Note::NoLines);
        } else if sites.any(|site| site.location.is_none() && site.inlined_from.is_some()) {
            self.note(Note::NoInlining);
        }
    }
}
