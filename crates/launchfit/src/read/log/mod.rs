//! Logs and error messages, as they are saved or pasted.
//!
//! Text is cleaned and cut into records. Each record is parsed alone, and a collector joins them into kernels.

mod clean;
mod collect;
mod compiler;
mod cursor;
mod diagnostic;
mod message;
mod name;
mod record;

use std::collections::{BTreeSet, HashMap, HashSet};

use collect::Collector;
use compiler::Event;
use cursor::Cursor;
use diagnostic::Remark;
use message::Messages;
use record::Record;

use super::reading::NOTES;
use super::{Error, Note, Reading, limits};
use crate::{Arch, Kernel};

pub(crate) fn read(text: &str, target: Option<Arch>) -> Result<Reading, Error> {
    if text.trim().is_empty() {
        return Err(Error::Empty);
    }
    limits::check("bytes of text", text.len(), limits::TEXT_BYTES)?;
    let mut log = Log { collector: Collector::new(target), ..Log::default() };
    record::for_each(text, |record| log.add(record))?;
    log.finish()
}

#[derive(Default)]
struct Log {
    collector: Collector,
    messages: Messages,
    remarks: Vec<Remark>,
    complaints: Vec<Note>,
    versions: BTreeSet<String>,
}

impl Log {
    fn add(&mut self, record: &Record) -> Result<(), Error> {
        let Record { line, job, text } = record;
        let mut largest = 0;
        if let Some(event) = compiler::parse(text) {
            largest = check(&event)?;
            in_range(largest, *line)?;
            self.collector.add(event, *job, *line);
        } else if let Some(remark) = diagnostic::remark(text) {
            largest = remark.fact.largest();
            limits::check("bytes in a name", remark.symbol.len(), limits::NAME_BYTES)?;
            self.remarks.push(remark);
        } else if self.complaints.len() < NOTES {
            let complaint = diagnostic::complaint(text).map(Note::Compiler);
            self.complaints.extend(complaint.filter(|new| !self.complaints.contains(new)));
        }
        if record::is_elision(name::first_line(text)) || Cursor::new(text).has("ptxas fatal") {
            self.collector.interrupt(*job);
        }
        self.messages.read(text);
        self.versions.extend(super::compiler_version(text));
        in_range(largest.max(self.messages.largest), *line)?;
        let kernels = self.collector.kernels.len() + self.remarks.len();
        limits::check("kernels", kernels, limits::KERNELS)
    }

    fn finish(mut self) -> Result<Reading, Error> {
        self.collector.finish();
        let Collector { mut kernels, mut notes, device_functions, .. } = self.collector;
        let is_interleaved = |note: &&Note| matches!(note, Note::Interleaved { .. } | Note::Unfinished(_));
        if let Some(note) = notes.iter().find(is_interleaved)
            && self.remarks.is_empty()
            && kernels.iter().all(|kernel| kernel.registers.is_none())
        {
            return Err(match self.complaints.first() {
                Some(Note::Compiler(words)) if matches!(note, Note::Unfinished(_)) => {
                    Error::CompilerFailed(words.clone())
                }
                _ => Error::Ambiguous(note.clone()),
            });
        }
        apply_remarks(self.remarks, &device_functions, &mut kernels);
        if kernels.is_empty() && self.messages.has_numbers() {
            let mut kernel = self.messages.kernel;
            kernel.name = UNNAMED.to_owned();
            kernels.push(kernel);
            notes.append(&mut self.messages.notes);
        }
        if kernels.is_empty() {
            return Err(match (self.complaints.into_iter().next(), self.messages.launch.error) {
                (Some(Note::Compiler(words)), _) => Error::CompilerFailed(words),
                (_, Some(error)) => Error::BareMessage { error },
                _ => Error::NoKernel,
            });
        }
        notes.append(&mut self.complaints);
        let reading = Reading { kernels, compiler: super::only(self.versions), launch: self.messages.launch, notes };
        Ok(reading.tidied())
    }
}

/// Adds what warnings and errors say to the kernels that they name, which need have no report of their own.
fn apply_remarks(remarks: Vec<Remark>, device_functions: &HashSet<String>, kernels: &mut Vec<Kernel>) {
    let mut known: HashSet<String> = kernels.iter().map(|kernel| kernel.symbol.clone()).collect();
    let mut facts: HashMap<_, Vec<diagnostic::Fact>> = HashMap::new();
    for Remark { symbol, arch, fact } in remarks {
        if !device_functions.contains(&symbol) && known.insert(symbol.clone()) {
            kernels.push(named(symbol.clone(), arch));
        }
        let facts = facts.entry((symbol, arch)).or_default();
        if facts.iter().all(|known| std::mem::discriminant(known) != std::mem::discriminant(&fact)) {
            facts.push(fact);
        }
    }
    for kernel in kernels {
        for arch in [kernel.arch, None] {
            for fact in facts.get(&(kernel.symbol.clone(), arch)).into_iter().flatten() {
                fact.apply(kernel);
            }
        }
    }
}

/// Checks the length of the name in `event`, and returns its largest number.
fn check(event: &Event) -> Result<u64, Error> {
    let (symbol, frame, usage) = match event {
        Event::Entry { symbol, .. } | Event::Linked { symbol, .. } | Event::Function(symbol) => {
            (Some(symbol), None, None)
        }
        Event::Properties { symbol, frame } => (Some(symbol), *frame, None),
        Event::Frame(frame) => (None, Some(*frame), None),
        Event::Used(usage) => (None, None, Some(usage)),
        Event::Dumped { symbol, usage, .. } => (symbol.as_ref(), None, Some(usage)),
        Event::Module | Event::Image(_) => (None, None, None),
    };
    limits::check("bytes in a name", symbol.map_or(0, String::len), limits::NAME_BYTES)?;
    let of_frame = frame.map(|f| [Some(f.stack_bytes), f.spill_store_bytes, f.spill_load_bytes]);
    let of_usage = usage.map(|u| [Some(u.registers), u.barriers, u.shared_bytes, u.stack_bytes, u.local_bytes]);
    let numbers = of_frame.into_iter().flatten().chain(of_usage.into_iter().flatten());
    Ok(numbers.flatten().max().unwrap_or(0))
}

/// The compilers keep every resource in 32 bits.
fn in_range(number: u64, line: usize) -> Result<(), Error> {
    u32::try_from(number).map(drop).map_err(|_| Error::BadNumber { line })
}

/// For a number that [`in_range`] checks.
fn narrow(number: u64) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}

const UNNAMED: &str = "kernel";

fn named(symbol: String, arch: Option<Arch>) -> Kernel {
    let mut kernel = Kernel::new(symbol);
    kernel.arch = arch;
    if kernel.symbol.is_empty() {
        kernel.name = UNNAMED.to_owned();
    }
    kernel
}
