//! What the machine code shows: causes, spills, and where registers are live.
//!
//! nvdisasm prints lines or life ranges but never both, so it runs twice and the results are joined by offset.

mod events;
mod frame;
mod life;
mod listing;
mod loops;
mod profile;
mod roles;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use rayon::prelude::*;

use super::runner::Runner;
use super::trace::{Trace, Tracer};
use super::{Language, Options, OwnFiles, Profile, Site};
use crate::read::binary::facts::{self, Facts};
use crate::tools::{Tool, ToolError};
use frame::Frame;
use life::Lives;
use listing::Function;
use profile::Sites;

/// How much code one run of nvdisasm is given. Its life ranges take 50 times as much text.
const BATCH_CODE_BYTES: u64 = 512 << 10;

/// What the machine code of one kernel shows.
pub(super) struct Machine {
    pub trace: Trace,
    pub language: Language,
    pub spills: Spills,
    /// Whether it can read local memory other than to undo a spill.
    pub reads_local_memory: bool,
    pub profile: Result<Profile, ToolError>,
    pub text: Option<String>,
}

#[derive(Default)]
pub(super) struct Spills {
    /// The lines that spill, with the most first.
    pub sites: Vec<Site>,
    pub store_bytes: u64,
    pub load_bytes: u64,
    pub slot_bytes: u64,
}

/// One result for each of `symbols`.
pub(super) fn read(
    runner: &Runner<'_>,
    cubin: &[u8],
    symbols: &[&str],
    options: &Options,
) -> Vec<Result<Machine, ToolError>> {
    let facts = Facts::read(cubin);
    let cubin = facts.acceptable(cubin);
    let batches = batches(symbols, &facts);
    runner.plan(2 * batches.len());
    let batch = |symbols: &[&str]| {
        let only = selection(symbols, &facts);
        let lines = || runner.disassemble(&cubin, &["-gi"], only.as_deref());
        match rayon::join(lines, || lives(runner, &cubin, only.as_deref())) {
            (Ok(text), lives) => machines(&text, &lives, &facts, symbols, options),
            (Err(error), _) => symbols.iter().map(|_| Err(error.clone())).collect(),
        }
    };
    batches.into_par_iter().flat_map(batch).collect()
}

/// How many loops are around the deepest spill of the kernel `symbol`, with those around the calls that lead to it.
#[cfg(feature = "cli")]
pub(crate) fn spill_loop_depth(toolkit: &crate::tools::Toolkit, cubin: &[u8], symbol: &str) -> Option<u32> {
    let facts = Facts::read(cubin);
    let only = selection(&[symbol], &facts);
    let text = Runner::new(toolkit, None, &|_| {}).disassemble(&facts.acceptable(cubin), &[], only.as_deref()).ok()?;
    let functions = listing::parse(&text, &OwnFiles::new());
    let (mut call_depths, mut deepest) = (HashMap::new(), None);
    for function in reachable(symbol, &sections(&functions), &facts) {
        let (loops, outside) = (loops::find(&function.lines), call_depths.get(function.symbol).copied().unwrap_or(0));
        let depth = |line: usize| outside + loops::around(&loops, line).count() as u32;
        deepest = deepest.max(Frame::new(function, &facts).spill_lines.into_iter().map(depth).max());
        for (line, callee) in events::calls(function, &facts) {
            let known = call_depths.entry(callee.unwrap_or_default()).or_default();
            *known = depth(line).max(*known);
        }
    }
    deepest
}

fn sections<'a, 'b>(functions: &'b [Function<'a>]) -> HashMap<&'a str, &'b [Function<'a>]> {
    functions.chunk_by(|a, b| a.section == b.section).map(|section| (section[0].section, section)).collect()
}

fn lives(runner: &Runner<'_>, cubin: &[u8], only: Option<&str>) -> Result<Lives, ToolError> {
    let run = |cubin: &[u8]| runner.disassemble(cubin, &["-plr", "-lrm", "narrow"], only);
    let text = run(cubin).or_else(|error| {
        let is_refusal = matches!(error, ToolError::Failed { .. });
        match facts::with_new_header(cubin).filter(|_| is_refusal) {
            Some(relabelled) => {
                runner.plan(1);
                run(&relabelled).map_err(|_| error)
            }
            None => Err(error),
        }
    });
    text.map(|text| life::parse(&text))
}

fn batches<'a, 'b>(mut symbols: &'a [&'b str], facts: &Facts) -> Vec<&'a [&'b str]> {
    let next = || {
        let mut bytes = 0_u64;
        let fitting = symbols.iter().take_while(|&&symbol| {
            bytes = bytes.saturating_add(facts.functions.get(symbol).map_or(0, |f| f.code_bytes));
            bytes <= BATCH_CODE_BYTES
        });
        symbols.split_off(..fitting.count().max(1))
    };
    std::iter::from_fn(next).collect()
}

/// The value for `-fun`: these kernels and every function that is not a kernel. `None` for the whole file.
fn selection(symbols: &[&str], facts: &Facts) -> Option<String> {
    /// Well within what a command line can hold.
    const MOST_INDICES: usize = 4096;
    let kernels = symbols.iter().map(|&symbol| facts.functions.get(symbol));
    let others = facts.functions.values().filter(|f| !f.is_entry).map(Some);
    let indices = kernels.chain(others).map(|f| Some(f?.symbol_index.to_string()));
    let indices: Vec<_> = indices.collect::<Option<_>>()?;
    (indices.len() < facts.functions.len().min(MOST_INDICES)).then(|| indices.join(","))
}

fn machines(
    text: &str,
    lives: &Result<Lives, ToolError>,
    facts: &Facts,
    symbols: &[&str],
    options: &Options,
) -> Vec<Result<Machine, ToolError>> {
    let functions = listing::parse(text, &options.own_files);
    let sections = sections(&functions);
    let machine = |&symbol: &&str| {
        let functions = reachable(symbol, &sections, facts);
        if functions.is_empty() {
            return Err(omitted("a kernel"));
        }
        Ok(machine(&functions, lives, facts, options))
    };
    symbols.iter().map(machine).collect()
}

fn omitted(what: &str) -> ToolError {
    ToolError::Failed { tool: Tool::Nvdisasm, message: format!("its listing leaves out {what}") }
}

/// The functions in the kernel's section, and in those that it calls by name.
fn reachable<'a, 'b>(
    kernel: &str,
    sections: &HashMap<&str, &'b [Function<'a>]>,
    facts: &'a Facts,
) -> Vec<&'b Function<'a>> {
    let mut seen = HashSet::from([kernel]);
    let mut functions: Vec<_> = sections.get(kernel).copied().unwrap_or_default().iter().collect();
    let mut next = 0;
    while let Some(function) = functions.get(next) {
        let callees = events::calls(function, facts).into_iter().filter_map(|(_, callee)| callee);
        let called = callees.filter(|callee| seen.insert(callee));
        functions.extend(called.filter_map(|callee| sections.get(callee).copied()).flatten());
        next += 1;
    }
    functions
}

fn machine(functions: &[&Function<'_>], lives: &Result<Lives, ToolError>, facts: &Facts, options: &Options) -> Machine {
    let frames: Vec<_> = functions.iter().map(|f| Frame::new(f, facts)).collect();
    let code = events::code(functions, &frames, facts);
    let sites = Sites::new(&code);

    let symbols: Vec<_> = functions.iter().map(|f| f.own_symbol()).collect();
    let starts = code.routines.iter().filter_map(|r| r.start.charged.as_ref());
    let files: Vec<_> = starts.map(|location| &*location.file).collect();
    let profile = |lives| profile::profile(functions, lives, &sites).ok_or_else(|| omitted("life ranges"));
    Machine {
        trace: Tracer::new(&code).trace(0),
        language: Language::detect(&symbols, &files, ""),
        spills: spills(functions, &frames, &sites),
        reads_local_memory: frames.iter().any(|frame| frame.reads_memory),
        profile: lives.as_ref().map_err(Clone::clone).and_then(profile),
        text: options.sass.then(|| text(functions, &options.own_files)),
    }
}

fn spills(functions: &[&Function<'_>], frames: &[Frame], sites: &Sites<'_>) -> Spills {
    let stores = frames.iter().zip(0..).flat_map(|(frame, number): (_, usize)| {
        let site = move |index: usize| sites.of(number, &functions[number].lines[index].origin);
        (frame.spill_stores.iter()).map(move |&(index, bytes)| (bytes as u32, site(index)))
    });
    let mut lines = profile::by_line(stores, u32::saturating_add);
    lines.sort_by_key(|line| Reverse(line.registers));
    Spills {
        store_bytes: lines.iter().map(|line| u64::from(line.registers)).sum(),
        sites: lines.into_iter().map(|line| line.site).collect(),
        load_bytes: frames.iter().map(|frame| frame.spill_load_bytes).sum(),
        slot_bytes: frames.iter().map(|frame| frame.spill_slot_bytes).sum(),
    }
}

/// A listing with one comment for each change of line.
fn text(functions: &[&Function<'_>], own: &OwnFiles) -> String {
    let mut text = String::new();
    for function in functions {
        let _ = writeln!(text, "{}:", crate::model::kernel::demangle(function.own_symbol()));
        let mut shown = None;
        for line in &function.lines {
            if let Some(label) = line.label {
                let _ = writeln!(text, "{label}:");
            }
            if let Some(at) = line.origin.charged.as_ref().filter(|&at| shown.replace(at) != Some(at)) {
                let file = at.file.rsplit(['/', '\\']).next().unwrap_or_default();
                let _ = match own.get(&*at.file) {
                    Some(name) => writeln!(text, "  // {name}:{}", at.line),
                    None if own.is_empty() => writeln!(text, "  // {file}:{}", at.line),
                    // A library's file may have the name of one of the user's, such as `mod.rs`.
                    None => writeln!(text, "  // a library's {file}:{}", at.line),
                };
            }
            let _ = writeln!(text, "  /*{:04x}*/  {} ;", line.offset, line.text);
        }
    }
    text
}
