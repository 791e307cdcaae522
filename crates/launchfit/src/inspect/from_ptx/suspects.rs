//! What nearly every kernel has, and is a cause only where taking it out pays: unrolled loops, and Rust's checks.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::Names;
use super::body::{Body, Line};
use crate::inspect::code::Code;
use crate::inspect::origin::Origin;
use crate::inspect::trace::one_for_each_line;
use crate::inspect::{Cause, Language, OwnFiles, Site};
use crate::ptx::{Instruction, Module, PANIC_WRITER};

/// One place in the source with this many loads of one type is taken to be in an unrolled loop.
const LEAST_COPIES: usize = 8;
/// The same for a function with no lines. Few people write this many by hand.
const LEAST_UNPLACED_COPIES: usize = 32;
/// How far into a block the trap or the panic that ends it is looked for.
const MOST_FAILING_LINES: usize = 64;

/// Where a kernel has a cause, and the text that would stand for the kernel without it.
#[derive(Default)]
pub(in crate::inspect) struct Suspect {
    pub sites: Vec<Site>,
    pub edits: Vec<(Range<usize>, String)>,
    /// What had to be assumed.
    pub reason: Option<String>,
}

/// The suspects of the kernel `symbol`. `code` is that of `module`.
pub(in crate::inspect) fn find(
    module: &Module<'_>,
    own: &OwnFiles,
    code: &Code,
    symbol: &str,
) -> BTreeMap<Cause, Suspect> {
    let (files, mut names) = (super::files(module, own), Names::default());
    let is_rust = module.language() == Language::Rust;
    let mut suspects: BTreeMap<Cause, Suspect> = BTreeMap::new();
    let (has_lines, mut most_copies) = (module.files().next().is_some(), 0);
    for function in
        module.reached_from(symbol).into_iter().filter(|function| !function.symbol.starts_with(PANIC_WRITER))
    {
        let routine = module.number(function.symbol).map(|number| &code.routines[number]);
        let Some(routine) = routine.filter(|routine| routine.name.cause.is_none()) else { continue };
        let body = Body::new(module.statements(function), &files);
        let mut add = |cause, origin: &Origin, edits: Vec<_>| {
            let suspect = suspects.entry(cause).or_default();
            suspect
                .sites
                .extend((routine.owns(origin) && origin.charged.is_some()).then(|| routine.site(origin, None)));
            suspect.edits.extend(edits);
        };
        for copies in repeated_loads(&body, has_lines) {
            most_copies = most_copies.max(copies.len());
            let shared = |copy: &&Line<'_>| Some((copy.instruction.span.clone(), as_copy(copy, copies[0])?));
            add(Cause::Unrolling, &copies[0].origin, copies[1..].iter().filter_map(shared).collect());
        }
        // ptxas unrolls too, and this stops it.
        let end = function.directives.end;
        add(
            Cause::Unrolling,
            &Origin::default(),
            Vec::from_iter(function.is_entry.then(|| (end..end, NO_UNROLL.into()))),
        );
        for (number, line) in body.lines.iter().enumerate().filter(|_| is_rust) {
            if let Some(edit) = unchecked(&body, number, module.text(), &mut names) {
                add(Cause::BoundsCheck, &line.origin, vec![edit]);
            }
        }
    }
    if let Some(suspect) = suspects.get_mut(&Cause::Unrolling).filter(|_| !has_lines && most_copies > 0) {
        suspect.reason =
            Some(format!("with no line information, {most_copies} loads of one type are taken to be copies of one"));
    }
    let kernel = module.number(symbol).map(|number| &code.routines[number]);
    for suspect in suspects.values_mut() {
        suspect.sites = one_for_each_line(std::mem::take(&mut suspect.sites));
        suspect
            .sites
            .extend(kernel.filter(|_| suspect.sites.is_empty()).map(|kernel| kernel.site(&kernel.start, None)));
    }
    suspects
}

const NO_UNROLL: &str = ".pragma \"nounroll\";\n";

/// The loads that are copies of one in the source, by that one. Without lines, those of one type are taken to be.
fn repeated_loads<'a, 'b>(body: &'b Body<'a>, has_lines: bool) -> impl Iterator<Item = Vec<&'b Line<'a>>> {
    let is_load =
        |it: &Instruction<'_>| it.name() == "ld" && !["param", "local", "const"].iter().any(|space| it.has(space));
    let mut loads: HashMap<_, Vec<_>> = HashMap::new();
    for line in
        body.lines.iter().filter(|line| is_load(&line.instruction) && (!has_lines || line.origin.charged.is_some()))
    {
        loads.entry((line.chain, line.instruction.opcode)).or_default().push(line);
    }
    loads
        .into_values()
        .filter(move |copies| copies.len() >= if has_lines { LEAST_COPIES } else { LEAST_UNPLACED_COPIES })
}

/// Moves that give `copy` what `first` has loaded. ptxas then merges all that is computed from the two.
fn as_copy(copy: &Line<'_>, first: &Line<'_>) -> Option<String> {
    let registers = |line: &Line<'_>| -> Vec<String> {
        let loaded = line.instruction.operands.split('[').next().unwrap_or_default();
        loaded.split([',', '{', '}']).map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
    };
    // LLVM names a register after its size.
    let bits = |name: &str| match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "%rs" | "%h" => Some(16),
        "%r" | "%f" | "%hh" => Some(32),
        "%rd" | "%fd" => Some(64),
        _ => None,
    };
    let pairs = registers(copy).into_iter().zip(registers(first));
    pairs
        .map(|(to, from)| Some(format!("mov.b{} {to}, {from}; ", bits(&to).filter(|&n| Some(n) == bits(&from))?)))
        .collect()
}

/// If line `number` is a branch with one way that only fails, the edit that makes it go the other way.
fn unchecked<'a>(body: &Body<'a>, number: usize, text: &str, names: &mut Names<'a>) -> Option<(Range<usize>, String)> {
    let branch = Some(&body.lines[number].instruction).filter(|it| it.guarded && it.name() == "bra")?;
    let guard = text[..branch.span.start].rfind('@')?;
    if fails(body, *body.labels.get(branch.operands.trim())?, names) {
        return Some((guard..branch.span.end, String::new()));
    }
    fails(body, number + 1, names).then(|| (guard..branch.span.start, String::new()))
}

/// Whether the code from line `number` goes straight to a trap or a panic.
fn fails<'a>(body: &Body<'a>, mut number: usize, names: &mut Names<'a>) -> bool {
    for _ in 0..MOST_FAILING_LINES {
        let Some(Line { instruction, .. }) = body.lines.get(number) else { break };
        number = match (instruction.name(), instruction.callee()) {
            ("trap", _) => return !instruction.guarded,
            (_, Some(callee)) => {
                return callee.starts_with(PANIC_WRITER) || names.get(callee).cause == Some(Cause::PanicPath);
            }
            ("bra", _) if !instruction.guarded => {
                body.labels.get(instruction.operands.trim()).copied().unwrap_or(usize::MAX)
            }
            ("bra" | "brx" | "ret" | "exit", _) => break,
            _ => number + 1,
        };
    }
    false
}
