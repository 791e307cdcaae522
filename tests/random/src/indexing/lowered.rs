//! Runs on the CPU the IR that the compiler hands to LLVM's back end, so that its stages are judged with no GPU.
//!
//! What only a GPU has becomes a call to a function here. Such a call also comes before each access, division and branch.

use std::cell::Cell;
use std::fmt::Write;
use std::ops::Range;
use std::{mem, panic, ptr};

use anyhow::{Context, Result, ensure};

use super::jit::Compiled;
use super::launch::{End, Place, Words};

/// In the order of a [`Place`].
const REGISTERS: [&str; 4] = ["tid", "ctaid", "ntid", "nctaid"];
const PANIC_WRITER: &str = "@launchfit_panic_write";
/// Only the body for unusual launches reads its place in this way.
const UNUSUAL_READ: &str = "asm sideeffect \"mov.u32 $0, %";
/// The back end for GPUs runs these passes, which rewrite addresses. Those for CPUs do not.
const ADDRESS_PASSES: &str = "separate-const-offset-from-gep,slsr,early-cse,nary-reassociate";
/// Far more than a thread has in any launch that rustc's code finishes.
const MOST_BRANCHES: u32 = 1 << 20;

pub struct Lowered {
    ir: String,
    compiled: Compiled,
    shared: Box<Shared>,
}

/// The memory of the prelude's `own_cells!`.
type Shared = Cell<[[u32; 4]; 32]>;

impl Lowered {
    pub fn new(ir: String) -> Result<Self> {
        let shared = Box::<Shared>::default();
        let text = for_cpu(&with_shared_at(&ir, shared.as_ptr().expose_provenance()))?;
        Ok(Self { ir, compiled: Compiled::new(&text, ADDRESS_PASSES)?, shared })
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel<'_>> {
        let (_, rest) = self.ir.split_once(&format!(" @{name}(")).with_context(|| format!("the IR has no {name}"))?;
        let has_two_bodies = rest.split("\n}").next().is_some_and(|body| body.contains(UNUSUAL_READ));
        Ok(Kernel { address: self.compiled.address(name)?, shared: &self.shared, has_two_bodies })
    }
}

pub struct Kernel<'a> {
    address: usize,
    shared: &'a Shared,
    pub has_two_bodies: bool,
}

/// What a thread has shown on the way to its end.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    /// Whether it took the body for unusual launches.
    pub is_unusual: bool,
    /// The values of its panic's message, if those are two of 64 bits.
    pub report: [u64; 2],
}

impl Kernel<'_> {
    /// Runs one thread, which may touch only `bounds`, shared memory and its stack.
    pub fn run(&self, words: &Words, place: &Place, bounds: &[Range<u64>; 6]) -> (End, Seen) {
        type Word = u64;
        #[rustfmt::skip]
        type Entry = extern "C-unwind" fn(
            &Thread, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
        );
        // SAFETY: `for_cpu` put the thread ahead of the kernel's parameters. C passes an integer of 32 bits as the low half of a
        // word, and lets a function ignore the last argument. The kernel has each address tested before it uses it.
        let entry: Entry = unsafe { mem::transmute(ptr::with_exposed_provenance::<()>(self.address)) };
        let thread = Thread { place, bounds, shared: self.shared, branches: Cell::new(0), seen: Cell::default() };
        // A store that is lost must not be made good by an earlier launch's.
        self.shared.set([[0xdead_beef; 4]; 32]);
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = *words;
        let run = panic::AssertUnwindSafe(|| entry(&thread, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p));
        let stopped = panic::catch_unwind(run).err();
        (stopped.map_or(End::Returns, |end| *end.downcast().expect("only `stop` unwinds")), thread.seen.get())
    }
}

struct Thread<'a> {
    place: &'a Place,
    bounds: &'a [Range<u64>; 6],
    shared: &'a Shared,
    branches: Cell<u32>,
    seen: Cell<Seen>,
}

fn stop(end: End) {
    panic::resume_unwind(Box::new(end))
}

extern "C-unwind" fn read(thread: &Thread, register: usize, axis: usize, is_unusual: usize) -> u32 {
    thread.seen.update(|seen| Seen { is_unusual: seen.is_unusual || is_unusual != 0, ..seen });
    thread.place[register][axis]
}

extern "C-unwind" fn touch(thread: &Thread, address: u64, bytes: u64) {
    let shared = thread.shared.as_ptr().addr() as u64;
    // The kernel's frame lies between this function's and that of `Kernel::run`.
    let stack = ptr::from_ref(&shared).addr() as u64..ptr::from_ref(thread).addr() as u64;
    let holds = |array: &Range<u64>| array.contains(&address) && bytes <= array.end - address;
    if !thread.bounds.iter().chain(&[shared..shared + size_of::<Shared>() as u64, stack]).any(holds) {
        stop(End::LeavesItsArrays);
    }
}

extern "C-unwind" fn divide(_: &Thread, is_by_zero: bool) {
    if is_by_zero {
        stop(End::DividesByZero);
    }
}

extern "C-unwind" fn branch(thread: &Thread) {
    if thread.branches.replace(thread.branches.get() + 1) > MOST_BRANCHES {
        stop(End::TakesTooLong);
    }
}

extern "C-unwind" fn trap(thread: &Thread, first: u64, second: u64) {
    thread.seen.update(|seen| Seen { report: [first, second], ..seen });
    stop(End::Panics);
}

/// A call of one of those functions, from the word after its result's type.
fn call(function: *const (), arguments: &str) -> String {
    format!("inttoptr (i64 {} to ptr)(ptr %running_thread{arguments})", function.expose_provenance())
}

/// Puts the thread ahead of the parameters of a function, or the arguments of a call.
fn with_thread(line: &str) -> Result<String> {
    let (start, rest) = line.split_once(" @").context("it names no function")?;
    Ok(format!("{start} @{}", rest.replacen('(', "(ptr %running_thread, ", 1).replace(", )", ")")))
}

/// Puts an address in the place of each variable in shared memory. A kernel has at most one.
fn with_shared_at(ir: &str, address: usize) -> String {
    let mut pieces = ir.split("addrspacecast (ptr addrspace(3) @");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        text + &format!("inttoptr (i64 {address}") + piece.trim_start_matches(|it| it != ' ')
    })
}

/// Keeps the metadata, and the functions other than those which write the record of a panic.
fn for_cpu(ir: &str) -> Result<String> {
    let (mut text, mut is_in_function) = (String::new(), false);
    for line in ir.lines() {
        // A function's attributes are the GPU's, and promise that it does not unwind.
        let is_group = |word: &&str| word.starts_with('#') && word[1..].trim_end_matches(',').parse::<u32>().is_ok();
        let group = line.split(' ').find(is_group).map(|word| format!(" {}", word.trim_end_matches(',')));
        let line = group.map_or_else(|| line.to_owned(), |group| line.replace(&group, ""));
        if line.starts_with("define") && !line.contains(PANIC_WRITER) {
            writeln!(text, "{}", with_thread(&line.replace("ptx_kernel ", ""))?)?;
            is_in_function = true;
        } else if is_in_function {
            writeln!(text, "{}", instruction(&line).with_context(|| format!("the CPU cannot run `{}`", line.trim()))?)?;
            is_in_function = line != "}";
        } else if line.starts_with('!') || line.starts_with("declare") && !line.contains("@llvm.nvvm.") {
            writeln!(text, "{line}")?;
        }
    }
    Ok(text)
}

fn until_comma(text: &str) -> &str {
    text.split(',').next().unwrap_or(text)
}

fn instruction(line: &str) -> Result<String> {
    if line.contains(PANIC_WRITER) || line.contains("@llvm.trap") {
        // The numbers of the message and of its place come first.
        let values = match Vec::from_iter(line.split(')').next().unwrap_or(line).split(", "))[..] {
            [_, _, first, second] if [first, second].iter().all(|it| it.starts_with("i64 ")) => [first, second],
            _ => ["i64 0"; 2],
        };
        return Ok(format!("call void {}", call(trap as _, &format!(", {}", values.join(", ")))));
    }
    if line.starts_with("  br i1") {
        return Ok(format!("call void {}\n{line}", call(branch as _, "")));
    }
    let (result, operation) = line.split_once(" = ").unwrap_or(("", line));
    if let Some((_, rest)) = line.split_once("@llvm.nvvm.read.ptx.sreg.").or_else(|| line.split_once(UNUSUAL_READ)) {
        let (name, axis) = rest.split_once('.').context("it has no axis")?;
        let register = REGISTERS.iter().position(|&it| it == name).context("it is another register")?;
        let axis = "xyz".find(&axis[..1]).context("it has no axis")?;
        let arguments = format!(", i64 {register}, i64 {axis}, i64 {}", u8::from(line.contains(UNUSUAL_READ)));
        return Ok(format!("{result} = call i32 {}", call(read as _, &arguments)));
    }
    // These only hold a value in its place, and do nothing.
    if line.contains("asm sideeffect \"\"") || line.contains("@%lf_never") {
        return Ok(String::new());
    }
    ensure!(!line.contains("@llvm.nvvm.") && !line.contains(" asm "), "only a GPU has it");
    if line.contains("call ") && !line.contains("@llvm.") {
        return with_thread(line);
    }
    let (kind, operands) = operation.trim_start().split_once(' ').unwrap_or_default();
    let (value, address) = match kind {
        "load" | "store" => {
            operands.trim_start_matches("volatile ").rsplit_once(", ptr ").context("it has no address")?
        }
        "atomicrmw" => ("i32", operands.split_once(" ptr ").context("it has no address")?.1),
        "udiv" | "urem" | "sdiv" | "srem" => {
            let (first, divisor) = operands.split_once(", ").context("it has no divisor")?;
            let (of, divisor) = (first.rsplit(' ').nth(1).unwrap_or(first), until_comma(divisor));
            let test = result.replacen('%', "%is_by_zero.", 1);
            let call = call(divide as _, &format!(", i1 zeroext {test}"));
            return Ok(format!("{test} = icmp eq {of} {divisor}, 0\ncall void {call}\n{line}"));
        }
        _ => return Ok(line.to_owned()),
    };
    let of = value.split_inclusive(if value.starts_with('<') { '>' } else { ' ' }).next().unwrap_or(value);
    let arguments = format!(", ptr {}, ptr getelementptr ({of}, ptr null, i64 1)", until_comma(address));
    // The scopes are the GPU's.
    Ok(format!("call void {}\n{}", call(touch as _, &arguments), line.replace("syncscope(\"device\")", "")))
}
