//! The grammar of ptxas, nvlink, the driver's JIT and cuobjdump: one record to one [`Event`].

use super::cursor::Cursor;
use super::name;
use crate::Arch;

/// What one record says.
pub(super) enum Event {
    /// ptxas or a linker starts on a module.
    Module,
    /// ptxas starts on a kernel.
    Entry { symbol: String, arch: Option<Arch> },
    /// ptxas names a kernel or a device function, whose frame follows.
    Properties { symbol: String, frame: Option<Frame> },
    /// The frame of the function that was named last.
    Frame(Frame),
    /// A linker names a kernel, whose usage follows.
    Linked { symbol: String, arch: Option<Arch> },
    /// The usage of the kernel that ptxas or a linker is on.
    Used(Usage),
    /// cuobjdump starts on an image for this architecture.
    Image(Option<Arch>),
    /// cuobjdump names a kernel or a device function.
    Function(String),
    /// cuobjdump's usage, with the name if it stands in the same record.
    Dumped { symbol: Option<String>, usage: Usage, is_kernel: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Frame {
    pub stack_bytes: u64,
    pub spill_store_bytes: Option<u64>,
    pub spill_load_bytes: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Usage {
    pub registers: u64,
    pub barriers: Option<u64>,
    pub shared_bytes: Option<u64>,
    /// The stack with all callees.
    pub stack_bytes: Option<u64>,
    /// Local memory outside the stack, which only code with no ABI has.
    pub local_bytes: Option<u64>,
    /// The size of constant bank 0, which holds the driver's data and the parameters.
    pub bank_0_bytes: Option<u64>,
    pub stack_is_unknown: bool,
    pub by_linker: bool,
    pub arch: Option<Arch>,
}

pub(super) fn parse(text: &str) -> Option<Event> {
    let text = Cursor::new(text);
    if let Some(after) = text.after("compiling entry function") {
        let (symbol, mut rest) = name::quoted(after);
        let arch = rest.eat("for").then(|| arch(rest)).flatten();
        return Some(Event::Entry { symbol, arch });
    }
    if let Some(after) = text.after("function properties for") {
        return Some(properties(after));
    }
    let usage = || after_used(text).map(|(registers, rest)| Event::Used(usage(registers, rest)));
    usage()
        .or_else(|| frame(text).map(|(_, frame)| Event::Frame(frame)))
        .or_else(|| dumped(text))
        .or_else(|| function(text.rest()).map(Event::Function))
        .or_else(|| text.after("arch =").map(|after| Event::Image(arch(after))))
        .or_else(|| text.has("bytes gmem").then_some(Event::Module))
}

/// Reads `sm_90a`, in quotes or not.
fn arch(mut text: Cursor<'_>) -> Option<Arch> {
    text.eat("'");
    let rest = text.rest();
    let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '\n');
    let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
    let is_closed = after.starts_with(['\'', ')']);
    let joined = is_closed.then(|| word.replace('\n', "").parse().ok());
    joined.flatten().or_else(|| name::first_line(word).parse().ok())
}

/// The architecture in nvlink's `(target: sm_80)`.
pub(super) fn target(text: Cursor<'_>) -> Option<Arch> {
    arch(text.after("(target:")?)
}

fn properties(text: Cursor<'_>) -> Event {
    if text.rest().starts_with('\'') {
        let (symbol, rest) = name::quoted(text);
        return Event::Linked { symbol, arch: target(rest) };
    }
    if let Some((symbol, _)) = name::first_line(text.rest()).split_once(" :") {
        return Event::Linked { symbol: name::repair(symbol), arch: target(text) };
    }
    let (name, frame) = frame(text).unzip();
    let symbol = name::bare(name.unwrap_or(text.rest()));
    Event::Properties { symbol, frame }
}

/// Reads `320 bytes stack frame, ...`, and returns the text before it too.
fn frame(text: Cursor<'_>) -> Option<(&str, Frame)> {
    let (before, mut rest) = text.split("bytes stack frame")?;
    let before = before.trim_ascii_end();
    let name = before.trim_end_matches(|c: char| c.is_ascii_digit() || c == ',');
    let name = name.strip_suffix('-').unwrap_or(name);
    let stack_bytes = Cursor::new(before[name.len()..].trim_start_matches(',')).number()?;
    let mut item = |unit| rest.eat(",").then(|| rest.amount(unit)).flatten();
    let frame = Frame {
        stack_bytes,
        spill_store_bytes: item("bytes spill stores"),
        spill_load_bytes: item("bytes spill loads"),
    };
    Some((name, frame))
}

/// Finds `Used 72 registers`. A sentence that only holds those words, such as "it used 72 registers before", is none.
pub(super) fn after_used(mut text: Cursor<'_>) -> Option<(u64, Cursor<'_>)> {
    loop {
        let (before, mut after) = text.split("used")?;
        let is_capital = text.rest().as_bytes().get(before.trim_ascii_start().len()) == Some(&b'U');
        text = after;
        let Some(registers) = after.amount("register") else {
            continue;
        };
        after.eat("s");
        let mut list = after;
        let has_list = list.eat(",") && (list.eat("used") || list.number().is_some());
        if is_capital || has_list || before.trim_ascii_end().ends_with(':') {
            return Some((registers, after));
        }
    }
}

/// Reads the list after `Used 72 registers`.
fn usage(registers: u64, mut rest: Cursor<'_>) -> Usage {
    let mut usage = Usage { registers, ..Usage::default() };
    let mut is_cut = false;
    while rest.eat(",") {
        rest.eat("used");
        if let Some(count) = rest.amount("barriers") {
            usage.barriers = Some(count);
        } else if let Some(bytes) = rest.amount("bytes smem") {
            usage.shared_bytes = Some(bytes);
        } else if let Some(bytes) = rest.amount("bytes lmem") {
            usage.local_bytes = Some(bytes);
        } else if let Some(bytes) = rest.amount("bytes cumulative stack size") {
            usage.stack_bytes = Some(bytes);
        } else if let Some(bytes) = rest.amount("stack") {
            usage.stack_bytes = Some(bytes);
            usage.by_linker = true;
        } else if let Some(bytes) = rest.amount("bytes cmem[0]") {
            usage.bank_0_bytes = Some(bytes);
        } else if rest.amount("bytes cmem[").is_some() {
            rest.amount("]");
        } else if ["textures", "surfaces", "samplers"].iter().all(|unit| rest.amount(unit).is_none()) {
            // An item of a newer compiler, or the place where the paste was cut.
            let after = rest.rest().trim_start_matches(|c| c != ',' && c != '\n');
            is_cut = !after.starts_with(',');
            if is_cut {
                break;
            }
            rest = Cursor::new(after);
        }
    }
    // ptxas leaves out shared memory when there is none. It would have stood before the constant banks.
    if usage.bank_0_bytes.is_some() || !(is_cut || rest.rest().starts_with("...")) {
        usage.shared_bytes.get_or_insert(0);
    }
    usage.arch = target(rest);
    usage
}

/// Reads `REG:72 STACK:320 SHARED:4096 ...`, or a part of it that has `REG`.
fn dumped(text: Cursor<'_>) -> Option<Event> {
    let at = text.rest().find("REG:")?;
    let (before, fields) = text.rest().split_at(at);
    let is_whole = Cursor::new(fields).has("SAMPLER:");
    let fields = if is_whole { fields.replace('\n', "") } else { name::first_line(fields).to_owned() };
    let field = |key| Cursor::new(&fields).after(key)?.number();
    let usage = Usage {
        registers: field("REG:")?,
        shared_bytes: field("SHARED:"),
        stack_bytes: field("STACK:"),
        local_bytes: field("LOCAL:"),
        bank_0_bytes: field("CONSTANT[0]:"),
        stack_is_unknown: Cursor::new(&fields).has("STACK:UNKNOWN"),
        ..Usage::default()
    };
    // Only a kernel has a bank for parameters.
    let is_kernel = usage.bank_0_bytes.is_some() || !is_whole;
    Some(Event::Dumped { symbol: function(before), usage, is_kernel })
}

/// Reads `Function NAME:`. A demangled name has colons of its own.
fn function(text: &str) -> Option<String> {
    let (_, after) = text.split_once("Function ")?;
    let mut name = String::new();
    for line in after.split('\n') {
        name.push_str(line.trim_end());
        if let Some(name) = name.strip_suffix(':').filter(|name| !name.ends_with(':')) {
            return Some(name::repair(name));
        }
    }
    None
}
