//! What a function keeps in local memory, judged by its loads and stores.

use std::collections::HashSet;

use super::listing::{Function, Line, integer};
use crate::read::binary::facts::Facts;

/// How far before a call the stores of its arguments are looked for.
const ARGUMENT_LINES: usize = 48;

#[derive(Debug, Default)]
pub(super) struct Frame {
    /// The lines that spill a register, with the bytes that each stores.
    pub spill_stores: Vec<(usize, u64)>,
    /// The lines that store a spilled register or load it back.
    #[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only `fit` asks"))]
    pub spill_lines: Vec<usize>,
    pub spill_load_bytes: u64,
    /// The size of the slots that spills use.
    pub spill_slot_bytes: u64,
    /// The first line that indexes local memory, and the size of all that is neither a spill nor an argument.
    pub array: Option<(usize, u64)>,
    /// Whether it can read local memory other than to undo a spill.
    pub reads_memory: bool,
}

/// A load or a store of local memory.
struct Access {
    line: usize,
    is_store: bool,
    /// Its offset from the stack pointer, if that is a constant.
    offset: Option<i64>,
    bytes: u64,
}

impl Access {
    fn new(index: usize, line: &Line<'_>) -> Option<Self> {
        let is_store = match line.name() {
            "STL" => true,
            "LDL" => false,
            _ => return None,
        };
        let address = line.operands().find_map(|operand| operand.strip_prefix("[R1"));
        let offset = address.and_then(|rest| match rest.strip_suffix(']')? {
            "" => Some(0),
            sum => integer(sum.strip_prefix('+')?),
        });
        let widths = [("128", 16), ("64", 8), ("U16", 2), ("S16", 2), ("U8", 1), ("S8", 1)];
        let width = widths.into_iter().find(|(modifier, _)| line.has(modifier));
        Some(Self { line: index, is_store, offset, bytes: width.map_or(4, |(_, bytes)| bytes) })
    }

    fn span(&self) -> impl Iterator<Item = i64> + use<> {
        let bytes = self.bytes as i64;
        self.offset.into_iter().flat_map(move |start| start..start + bytes)
    }
}

impl Frame {
    pub fn new(function: &Function<'_>, facts: &Facts) -> Self {
        let lines = &function.lines;
        let accesses = lines.iter().enumerate().filter_map(|(index, line)| Access::new(index, line));
        let accesses: Vec<_> = accesses.collect();

        // Without ptxas's marks: spills lie above all else, and only they are loaded as a "last use".
        let last_uses = accesses.iter().filter(|access| lines[access.line].has("LU"));
        let lowest = last_uses.filter_map(|access| access.offset).min();
        let marks = facts.spills.get(function.section);
        let (spills, others): (Vec<_>, Vec<_>) = accesses.iter().partition(|access| match marks {
            Some(marks) => marks.contains(&lines[access.line].offset),
            None => lowest.is_some() && access.offset >= lowest,
        });
        let slots: HashSet<i64> = spills.iter().flat_map(|access| access.span()).collect();

        let is_argument = |access: &&&Access| {
            let mut following = lines[access.line..].iter().take(ARGUMENT_LINES);
            let end = following.find(|line| matches!(line.name(), "CALL" | "BRA" | "BSYNC"));
            access.is_store && end.is_some_and(|line| line.opcode().starts_with("CALL.ABS"))
        };
        let arguments = others.iter().filter(is_argument).flat_map(|access| access.span());
        let taken = slots.len() + arguments.collect::<HashSet<_>>().len();
        let indexed = others.iter().find(|access| access.offset.is_none());

        let (stores, loads): (Vec<&Access>, Vec<_>) = spills.iter().partition(|a| a.is_store);
        Self {
            spill_stores: stores.iter().map(|store| (store.line, store.bytes)).collect(),
            spill_lines: spills.iter().map(|access| access.line).collect(),
            spill_load_bytes: loads.iter().map(|load| load.bytes).sum(),
            spill_slot_bytes: slots.len() as u64,
            array: indexed.map(|access| (access.line, size(lines).saturating_sub(taken as u64))),
            reads_memory: others.iter().any(|access| !access.is_store) || lines.iter().any(|line| line.name() == "LD"),
        }
    }
}

/// How far the function moves the stack pointer: `IADD3 R1, R1, -0x250, RZ` or `VIADD R1, R1, 0xfffffdb0`.
fn size(lines: &[Line<'_>]) -> u64 {
    let step = |line: &Line<'_>| {
        let mut operands = line.operands();
        let moves = line.name().contains("ADD") && operands.next() == Some("R1");
        let step = operands.find_map(integer).filter(|_| moves)?;
        Some(u64::from((step as i32).unsigned_abs()))
    };
    lines.iter().find_map(step).unwrap_or(0)
}
