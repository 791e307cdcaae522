//! Logs and error messages, as they are saved or pasted.
//!
//! Text is cleaned and cut into records. Each record is parsed alone, and a collector joins them into kernels.

mod clean;
mod collect;
mod compiler;
mod cursor;
mod diagnostic;
pub(crate) mod formats;
mod message;
mod name;
mod pattern;
mod profile;
mod record;
mod separate;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use collect::Collector;
use compiler::Event;
use cursor::Cursor;
use diagnostic::Remark;
use message::Messages;
use record::Record;
use separate::Signs;

use super::reading::NOTES;
use super::{Error, Note, Reading, limits};
use crate::model::failure::Stated;
use crate::{Arch, Failure, Kernel, Release};

/// Whether text is worth reading as a log. A table of data or a licence has none of these words.
pub(crate) fn may_report(bytes: &[u8]) -> bool {
    static WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let words = [
            "ptxas",
            "nvlink",
            "nvcc",
            "register",
            "REG:",
            "cuda",
            "shared memory",
            "resource",
            "kernel",
            "invalid conf",
            "PTX",
        ];
        AhoCorasick::builder().ascii_case_insensitive(true).build(words).expect("the list is small")
    });
    // Wide characters have a NUL in every other byte.
    WORDS.is_match(bytes) || bytes.iter().take(8).any(|&byte| byte == 0)
}

/// A message that has no kernel gives a reading without any.
pub(crate) fn read(text: &str, target: Option<Arch>) -> Result<Reading, Error> {
    read_as(text, target, false)
}

/// Reads the log of a module that is known to have been assembled whole, or linked.
pub(crate) fn read_whole(text: &str, target: Option<Arch>) -> Result<Reading, Error> {
    read_as(text, target, true)
}

fn read_as(text: &str, target: Option<Arch>, is_whole: bool) -> Result<Reading, Error> {
    if text.trim().is_empty() {
        return Err(Error::Empty);
    }
    limits::check("bytes of text", text.len(), limits::TEXT_BYTES)?;
    if let Some(mut reading) = profile::read(text)? {
        // A launch that fails is not profiled, but the program may have said so.
        let mut messages = Messages::default();
        record::for_each(text, |record| {
            messages.read(&record.text, || None);
            Ok(())
        })?;
        messages.finish();
        reading.launch.error = messages.launch.error;
        reading.launch.max_block = messages.launch.max_block;
        reading.launch.lacks_shared_memory = messages.launch.lacks_shared_memory;
        return Ok(reading);
    }
    let mut log = Log { collector: Collector::new(target), ..Log::default() };
    record::for_each(text, |record| log.add(record))?;
    log.finish(is_whole)
}

#[derive(Default)]
struct Log {
    collector: Collector,
    messages: Messages,
    remarks: Vec<Remark>,
    complaints: Vec<Note>,
    versions: BTreeSet<String>,
    /// The first error of a compiler.
    fatal: Option<Failure>,
    signs: Signs,
    is_debug: bool,
}

impl Log {
    fn add(&mut self, record: &Record) -> Result<(), Error> {
        let Record { line, job, text } = record;
        let mut largest = 0;
        let mut is_report = false;
        if let Some(event) = compiler::parse(text) {
            largest = check(&event)?;
            in_range(largest, *line)?;
            self.signs.add(&event, *job);
            self.collector.add(event, *job, *line);
            is_report = !text.contains('\n');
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
        if self.fatal.is_none() && !is_report && diagnostic::is_fatal(text) {
            let failure = Failure::new(String::new(), Stated::Compilation, 0, 0);
            self.fatal = Some(amended!(Failure { words: diagnostic::complaint(text), ..failure }));
        }
        self.messages.read(text, || diagnostic::complaint(text));
        for mut words in text.lines().filter(|line| line.contains("nvcc")).map(str::split_whitespace) {
            self.is_debug |= words.clone().any(|word| ["-G", "--device-debug"].contains(&word));
            self.signs.is_commanded |= words.any(separate::is_flag);
        }
        self.versions.extend(super::compiler_version(text));
        in_range(largest.max(self.messages.largest), *line)?;
        let kernels = self.collector.kernels.len() + self.remarks.len();
        limits::check("kernels", kernels, limits::KERNELS)
    }

    fn finish(mut self, is_whole: bool) -> Result<Reading, Error> {
        self.collector.finish(!is_whole && self.signs.are_seen());
        self.messages.finish();
        let Collector { mut kernels, mut notes, device_functions, callees, .. } = self.collector;
        let is_interleaved = |note: &&Note| matches!(note, Note::Interleaved { .. } | Note::Unfinished(_));
        let is_failed = self.fatal.is_some() || !self.messages.failures.is_empty();
        if let Some(note) = notes.iter().find(is_interleaved)
            && self.remarks.is_empty()
            && kernels.iter().all(|kernel| kernel.registers.is_none())
        {
            if !is_failed {
                return Err(Error::Ambiguous(note.clone()));
            }
            kernels.clear();
            notes.clear();
        }
        apply_remarks(self.remarks, &device_functions, &mut kernels);
        if kernels.is_empty() {
            kernels = self.messages.kernels(&mut notes);
        }
        if let (true, Some(Note::Compiler(words))) = (kernels.is_empty() && !is_failed, self.complaints.first()) {
            return Err(Error::CompilerFailed(words.clone()));
        }
        let Messages { launch, mut failures, .. } = self.messages;
        failures.extend(self.fatal.filter(|_| failures.is_empty() && launch.dropped.is_empty()));
        notes.append(&mut self.complaints);
        let compiler = super::only(self.versions);
        let cuda_version = compiler.as_deref().and_then(Release::parse);
        kernels.iter_mut().for_each(|kernel| (kernel.cuda_version, kernel.is_debug) = (cuda_version, self.is_debug));
        let reading = Reading { kernels, compiler, launch, notes, failures, launches: Vec::new(), callees };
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
