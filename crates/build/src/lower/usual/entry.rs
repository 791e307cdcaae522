//! Writes the test of whether a launch is usual.
//!
//! Every thread waits for it, so it has no chain of comparisons. It gathers the bits that must be 0, and looks at them once.

use super::ahead;
use super::polynomial::{Polynomial, Source, Symbol};
use super::sizes::{self, INDICES, Usual};
use crate::llvm::{Block, Builder, Module, Opcode, Predicate, Type, Value, space};
use crate::{origins, ptx};

/// More than any sum of a condition's other terms, each of which is below 2^31.
const LARGEST_CONSTANT: i128 = 1 << 40;

struct Test {
    module: Module,
    kernel: Value,
    builder: Builder,
    /// Words that must be 0.
    zeros: Vec<Value>,
    /// Words whose top bit must be 0.
    naturals: Vec<Value>,
}

/// Puts in the place of `marker` whether the limits hold and none of `conditions` is negative.
pub fn write(module: Module, marker: Value, usual: &Usual, conditions: &[Polynomial]) {
    let builder = Builder::before(marker);
    let mut test = Test { module, kernel: marker.function(), builder, zeros: Vec::new(), naturals: Vec::new() };
    usual.sizes.iter().for_each(|&size| _ = test.small(size));
    conditions.iter().for_each(|condition| test.not_negative(condition));

    let any = |all: Vec<Value>| all.into_iter().reduce(|one, other| builder.operate(Opcode::OR, one, other));
    let extents = usual.flat.iter().map(|index| sizes::read(module, builder, &format!("n{index}"))).collect();
    let blocks = (Some(sizes::read(module, builder, "nctaid.x")), (usual.most_blocks + 1).ilog2());
    for (word, bits) in [(any(extents), 1), blocks, (any(test.naturals), 31)] {
        test.zeros.extend(word.map(|it| builder.operate(Opcode::SHIFT_RIGHT, it, it.type_of().constant(bits.into()))));
    }
    let all = any(test.zeros).expect("the blocks are limited");
    marker.replace(builder.compare(Predicate::EQUAL, all, all.type_of().zero()));
}

impl Test {
    /// Requires that a number is below 2^31, and gives it as a word.
    fn small(&mut self, value: Value) -> Value {
        let low = self.builder.cast(Opcode::TRUNCATE, value, Type::integer(32));
        self.zeros.extend((low != value).then(|| self.high(value)));
        self.naturals.push(low);
        low
    }

    fn high(&self, pair: Value) -> Value {
        let high = self.builder.operate(Opcode::SHIFT_RIGHT, pair, pair.type_of().constant(32));
        self.builder.cast(Opcode::TRUNCATE, high, Type::integer(32))
    }

    fn symbol(&self, symbol: &Symbol) -> Value {
        match &symbol.source {
            &Source::Parameter(index) => {
                self.builder.cast(Opcode::TRUNCATE, self.kernel.parameter(index), Type::integer(32))
            }
            Source::Register(name) => sizes::read(self.module, self.builder, name),
        }
    }

    /// It also requires that each product is below 2^31, as it must be to be an index.
    fn not_negative(&mut self, condition: &Polynomial) {
        let (builder, word, pair) = (self.builder, Type::integer(32), Type::integer(64));
        let (mut constant, mut terms) = (0, Vec::new());
        for (factors, coefficient) in condition.terms() {
            let scale = (coefficient.abs() > 1).then(|| word.wide_constant(coefficient.abs().min(1 << 31)));
            let words: Vec<Value> = factors.iter().map(|it| self.symbol(it)).chain(scale).collect();
            let times = |one, other| {
                let [one, other] = [one, other].map(|it| builder.cast(Opcode::ZERO_EXTEND, it, pair));
                self.small(builder.operate(Opcode::MUL, one, other))
            };
            match words.into_iter().reduce(times).filter(|_| !factors.is_empty()) {
                Some(term) => terms.push((if coefficient < 0 { Opcode::SUB } else { Opcode::ADD }, term)),
                None => constant = coefficient.clamp(-LARGEST_CONSTANT, LARGEST_CONSTANT),
            }
        }
        let most = |sign| i128::from(i32::MAX) * terms.iter().filter(|term| term.0 == sign).count() as i128;
        let (least, most) = (constant - most(Opcode::SUB), constant + most(Opcode::ADD));
        let kind = if least >= i32::MIN.into() && most <= i32::MAX.into() { word } else { pair };
        let with = |sum, (sign, term)| builder.operate(sign, sum, builder.cast(Opcode::ZERO_EXTEND, term, kind));
        let sum = terms.into_iter().fold(kind.wide_constant(constant), with);
        self.naturals.extend((least < 0).then(|| if kind == word { sum } else { self.high(sum) }));
    }
}

/// Gives each body its own reading of the thread's place.
///
/// The usual body's comes ahead of the test, which then hides the time that it takes. The other is one that LLVM cannot see through.
/// Its back end would otherwise work out before the test all that the two make of the same index, and keep it in registers.
pub fn read_places(module: Module, kernel: Value, other: &[Block]) {
    let word = Type::integer(32);
    for name in INDICES.into_iter().chain(["ntid.x", "ntid.y", "laneid"]) {
        let mut reads = kernel.instructions();
        reads.retain(|&it| sizes::register(it).as_deref() == Some(name));
        let mut hidden = None;
        for user in other.iter().flat_map(|block| block.instructions()).filter(|it| it.opcode() != Opcode::PHI) {
            for (index, _) in (0..).zip(user.arguments()).filter(|it| reads.contains(&it.1)) {
                let read = word.taking(&[]).assembly(&format!("mov.u32 $0, %{name};"), "=r");
                user.set_operand(
                    index,
                    *hidden.get_or_insert_with(|| Builder::before(other[0].after_phis()).call(word, read, &[])),
                );
            }
        }
        let first = sizes::read(module, Builder::before(kernel.first_instruction()), name);
        reads.into_iter().for_each(|read| read.replace(first));
    }
}

/// Works out before the test the address of the usual body's first load, and the conditions on the way to it. The thread then waits for
/// its place and for the parameters at once.
///
/// ptxas moves back into a body whatever only that body uses. So the other has a use for each of them too, which never runs.
pub fn start_early(kernel: Value, usual: &[Block], other: &[Block]) {
    let (start, all) = (kernel.blocks()[0], Vec::from_iter(usual.iter().flat_map(|block| block.instructions())));
    let Some(load) = all.iter().position(|it| it.opcode() == Opcode::LOAD) else {
        return;
    };
    let (address, _) = origins::without_constants(all[load].operand(0));
    let conditions = all[..load].iter().filter_map(|branch| branch.condition());
    // Every architecture has `prefetch`.
    let on_condition = ptx::opaquely(false, &["selp.u64 %lf_at, 1, 2, $0", "prefetch.global.L2 [%lf_at]"]);
    let on_condition = format!("{{ .reg .u64 %lf_at; {on_condition} }}");
    let on_address = ptx::opaquely(false, &["prefetch.global.L2 [$0]"]);
    // To give the address of a parameter to an `asm!` takes a later PTX, or before sm_70 a copy on the stack.
    let address = (origins::space([address]) != space::PARAMETER).then_some((address, &on_address, "l"));
    for (value, text, register) in conditions.map(|it| (it, &on_condition, "b")).chain(address) {
        if value.as_instruction().is_some() && hoist(value, start).is_some() {
            let unused = Type::void().taking(&[value]).assembly(text, register);
            Builder::before(other[0].after_phis()).call(Type::void(), unused, &[value]);
        }
    }
}

/// Moves a value to the kernel's first block, if it is only arithmetic on what is there.
fn hoist(value: Value, start: Block) -> Option<()> {
    if value.as_instruction().is_some_and(|it| it.block() != start) {
        (ahead::is_total(value) || value.calls_one_of(sizes::BETWEEN) || sizes::register(value).is_some())
            .then_some(())?;
        value.arguments().into_iter().try_for_each(|it| hoist(it, start))?;
        value.move_before(start.terminator());
    }
    Some(())
}
