//! Orders the accesses of a kernel that updates its outputs in place: all loads first, and then one store of each value.
//!
//! PTX cannot say that two pointers are apart, so ptxas starts no load ahead of a store that comes before it. Updating three
//! fields of two outputs, one field after another, would wait for memory six times. A store to a shared tile likewise waits until the
//! loads of its halo have started. It assumes that the optimiser is done.

use crate::llvm::{Block, Builder, Machine, Module, Opcode, Value, space};
use crate::origins;
use crate::usual::facts::Facts;

/// The most that is loaded early in one block, since it stays in registers.
const MOST_EARLY_BYTES: u64 = 64;

/// A plain load or store, at a constant offset from some pointer.
struct Access {
    start: Value,
    offset: i64,
    bytes: u64,
}

impl Access {
    fn of(module: Module, instruction: Value) -> Option<Self> {
        let value = match instruction.opcode() {
            Opcode::LOAD => instruction,
            Opcode::STORE => instruction.operand(0),
            _ => return None,
        };
        let (start, offset) = origins::without_constants(instruction.address()?);
        instruction.is_plain().then(|| Self {
            start: without_none(start),
            offset,
            bytes: module.size_bytes(value.type_of()),
        })
    }

    /// The kernel's parameter that it is in.
    fn parameter(&self) -> Option<Value> {
        let [origin] = origins::of([self.start]).try_into().ok()?;
        origin.as_argument().filter(|it| it.parameter_of().is_kernel())
    }

    fn is_in_output(&self) -> bool {
        self.parameter().is_some_and(|it| it.has("noalias") && !it.has("readonly"))
    }

    /// Whether another access is sure to miss this one, which is in an output.
    fn is_apart_from(&self, other: &Self) -> bool {
        let ends_before = |one: &Self, other: &Self| one.offset + one.bytes as i64 <= other.offset;
        if self.start == other.start {
            return ends_before(self, other) || ends_before(other, self);
        }
        other.parameter().is_some_and(|it| Some(it) != self.parameter())
    }
}

/// What is left of an `Option<&mut T>` is null or its reference. Where it is accessed, it is the reference.
fn without_none(pointer: Value) -> Value {
    let some = |value: Value| match value.opcode() {
        Opcode::SELECT if value.operand(2).is_null() => value.operand(1),
        Opcode::SELECT if value.operand(1).is_null() => value.operand(2),
        _ => value,
    };
    if pointer.opcode() != Opcode::PHI {
        return some(pointer);
    }
    let ways: Vec<(Value, Block)> = pointer.incoming().into_iter().map(|(value, from)| (some(value), from)).collect();
    pointer
        .block()
        .phis()
        .into_iter()
        .find(|phi| phi.incoming().iter().all(|way| ways.contains(way)))
        .unwrap_or(pointer)
}

pub fn reorder(machine: Machine, module: Module) {
    for kernel in module.definitions().filter(|function| function.is_kernel()) {
        kernel.blocks().into_iter().for_each(|block| load_first(module, block));
        let before = kernel.instructions();
        kernel.blocks().into_iter().for_each(|block| _ = store_once(module, block));
        if kernel.instructions() != before {
            machine.run_on(kernel, "simplifycfg");
        }
        kernel.blocks().into_iter().for_each(|block| store_together(module, block));
    }
}

fn load_first(module: Module, block: Block) {
    let mut early_bytes = 0;
    for load in block.instructions().into_iter().filter(|it| it.opcode() == Opcode::LOAD) {
        let Some(access) =
            Access::of(module, load).filter(|it| it.is_in_output() && early_bytes + it.bytes <= MOST_EARLY_BYTES)
        else {
            continue;
        };
        let can_pass = |&other: &Value| {
            let is_harmless = |it: Access| other.opcode() == Opcode::LOAD || access.is_apart_from(&it);
            other.block() == block
                && other != access.start
                && (other.only_computes() || Access::of(module, other).is_some_and(is_harmless))
        };
        if let Some(store) = load.earlier().take_while(can_pass).filter(|it| it.opcode() == Opcode::STORE).last() {
            let (builder, early) = (Builder::before(store), load.copy());
            early.set_operand(0, builder.offset(access.start, access.offset));
            builder.insert(early);
            load.replace(early);
            early_bytes += access.bytes;
        }
    }
}

/// Moves each store to an output down to the next one to the same element, so that the two can share a transaction.
fn store_together(module: Module, block: Block) {
    for store in block.instructions().into_iter().rev().filter(|it| it.opcode() == Opcode::STORE) {
        let Some(access) = Access::of(module, store).filter(Access::is_in_output) else {
            continue;
        };
        let later = std::iter::successors(store.next_instruction(), |it| it.next_instruction())
            .filter(|&it| !it.only_computes());
        let passed =
            later.map_while(|it| Some((it, Access::of(module, it).filter(|other| access.is_apart_from(other))?)));
        let mut stores = passed.filter(|it| it.0.opcode() == Opcode::STORE).enumerate();
        if let Some((1.., (next, _))) = stores.find(|(_, it)| it.1.start == access.start) {
            Builder::before(next).insert(store.copy());
            store.erase();
        }
    }
}

/// Where one side of the block's branch only stores again to what the block has stored to, one store follows them both.
fn store_once(module: Module, block: Block) -> Option<()> {
    let sides: [Block; 2] = block.terminator().condition().and_then(|_| block.successors().try_into().ok())?;
    let [again, join] =
        [sides, [sides[1], sides[0]]].into_iter().find(|[again, join]| again.successors() == [*join])?;
    (again.ways_in() == 1 && join.ways_in() == 2 && join != block).then_some(())?;
    let stores: Vec<Value> = again.instructions().into_iter().filter(|&it| !it.only_computes()).collect();
    for &second in &stores {
        let access = Access::of(module, second).filter(|it| second.opcode() == Opcode::STORE && it.is_in_output())?;
        let misses = |other: Value| {
            other.only_computes() || Access::of(module, other).is_some_and(|it| access.is_apart_from(&it))
        };
        let first =
            block.instructions().into_iter().rfind(|&it| !misses(it)).filter(|it| it.opcode() == Opcode::STORE)?;
        let is_same = Access::of(module, first).is_some()
            && first.operand(1) == second.operand(1)
            && first.operand(0).type_of() == second.operand(0).type_of();
        (is_same && again.instructions().into_iter().all(|it| it == second || misses(it))).then_some(())?;

        let value = Builder::before(join.instructions()[0]).phi(first.operand(0).type_of());
        [(first, block), (second, again)]
            .into_iter()
            .for_each(|(store, from)| value.add_incoming(store.operand(0), from));
        let store = Builder::before(join.after_phis()).store(value, first.operand(1));
        store.set_alignment(first.alignment());
        [first, second].into_iter().for_each(Value::erase);
    }
    Some(())
}

/// Moves a store to shared memory that ends a block past a branch whose one side loads more, as a few threads do for a halo. The store
/// waits for its value, and those loads would not start until then. It assumes that constant offsets have been split off.
pub fn store_after_halo(module: Module, facts: &Facts, block: Block) -> Option<()> {
    let is_shared = |access: &Access| origins::space([access.start]) == space::SHARED;
    let store =
        block.instructions().into_iter().rfind(|it| !it.only_computes()).filter(|it| it.opcode() == Opcode::STORE)?;
    let access = Access::of(module, store).filter(|it| is_shared(it) && [4, 8].contains(&it.bytes))?;
    let sides: [Block; 2] = block.terminator().condition().and_then(|_| block.successors().try_into().ok())?;
    let [side, join] = if sides[0].ways_in() == 1 { sides } else { [sides[1], sides[0]] };
    let halo = facts.only_after(block, side);
    let mut leaving = halo.iter().flat_map(|it| it.successors()).filter(|it| !halo.contains(it));
    let rejoins = leaving.clone().count() + 1 == join.ways_in() && leaving.all(|it| it == join) && join != block;
    let accesses = Vec::from_iter(halo.iter().flat_map(|it| it.instructions()).filter(|it| !it.only_computes()));
    let misses = |other: Access| {
        if other.start == access.start {
            access.is_apart_from(&other)
        } else {
            origins::space([other.start]) == space::GLOBAL
        }
    };
    let can_pass = accesses.iter().all(|&it| Access::of(module, it).is_some_and(misses))
        && halo.iter().all(|it| !it.successors().is_empty());
    // ptxas itself starts a load that is only conditional.
    let has = |opcode, at, space| {
        accesses.iter().any(|it| it.opcode() == opcode && origins::space([it.operand(at)]) == space)
    };
    let is_halo = has(Opcode::LOAD, 0, space::GLOBAL) && has(Opcode::STORE, 1, space::SHARED);
    (rejoins && can_pass && is_halo).then(|| store.move_before(join.after_phis()))?;
    // Otherwise ptxas moves it back.
    store.set_volatile(1);
    Some(())
}
