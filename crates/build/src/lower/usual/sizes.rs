//! Chooses the limits of a usual launch: on its sizes, its blocks along x, and the axes that it has.

use std::collections::HashSet;

use super::polynomial::Polynomial;
use super::{bounds, facts};
use crate::kernels::PREFIX;
use crate::llvm::{Block, Builder, Machine, Module, Opcode, Type, Value};
use crate::signatures;

/// `(value, least, most)` gives the 32-bit value, which is between those constants. The optimiser cannot see through it, so the limit
/// is still there for `narrow`.
pub const BETWEEN: &str = "launchfit.between";
/// The device crate's functions call this if they read y and z only to suit a launch of any shape.
const ANY_SHAPE: &str = "launchfit.any_shape";
const REGISTER: &str = "llvm.nvvm.read.ptx.sreg.";
const LARGEST_SIZE: i64 = i32::MAX as i64;
/// The most elements that a block is taken to have. A larger factor of its index leaves that product with 64 bits.
const LARGEST_SCALE: u64 = 1 << 15;
/// The registers of indices. Each one's extent has the same name after an `n`.
pub const INDICES: [&str; 6] = ["tid.x", "tid.y", "tid.z", "ctaid.x", "ctaid.y", "ctaid.z"];

/// For each kernel by its name, the indices that it reads only to suit a launch of any shape.
pub struct Axes(HashSet<(String, &'static str)>);

impl Axes {
    /// It assumes unoptimised code, in which the kernels have not got their own names yet.
    pub fn take(module: Module) -> Self {
        let markers: Vec<Value> = module.symbol(ANY_SHAPE).into_iter().flat_map(Value::calls).collect();
        let mut unnamed = HashSet::new();
        for index in INDICES.into_iter().filter(|index| !index.ends_with('x')) {
            let is_read =
                |it: &Value| ["sreg.", "sreg.n"].iter().any(|start| it.name().ends_with(&format!("{start}{index}")));
            let naming = signatures::reaching(module.functions().into_iter().filter(is_read).collect(), &markers);
            let kernels = module.definitions().filter(|kernel| kernel.is_kernel() && !naming.contains(kernel));
            unnamed.extend(kernels.map(|kernel| (kernel.name().replace(PREFIX, ""), index)));
        }
        markers.into_iter().for_each(Value::erase);
        Self(unnamed)
    }
}

/// The name of the special register that this instruction reads, such as `tid.x`.
pub fn register(call: Value) -> Option<String> {
    Some(call.callee()?.name().strip_prefix(REGISTER)?.to_owned())
}

pub fn read(module: Module, builder: Builder, register: &str) -> Value {
    let word = Type::integer(32);
    builder.call(word, module.declare(&format!("{REGISTER}{register}"), word.taking(&[])), &[])
}

/// The same value, of which the optimiser knows these limits.
pub fn between(module: Module, builder: Builder, value: Value, least: i64, most: i64) -> Value {
    let word = Type::integer(32);
    let arguments = [builder.cast(Opcode::TRUNCATE, value, word), word.constant(least), word.constant(most)];
    let marker = module.declare(BETWEEN, word.taking(&arguments));
    marker.promise_no_effects();
    let call = builder.call(word, marker, &arguments);
    call.promise_range(least as u64, most as u64 + 1);
    builder.cast(Opcode::ZERO_EXTEND, call, value.type_of())
}

/// Tells the optimiser of the sizes that `conditions` keep above 0, so that an index can be clamped to one less.
pub fn note_positive(module: Module, kernel: Value, conditions: &[Polynomial]) {
    for call in kernel.instructions().into_iter().filter(|call| call.calls_one_of(BETWEEN) && call.operand(1).is_null())
    {
        if bounds::symbol(call).and_then(|it| Polynomial::of(it).offset(-1)).is_some_and(|it| conditions.contains(&it))
        {
            call.replace(between(
                module,
                Builder::before(call),
                call.operand(0),
                1,
                call.operand(2).to_integer() as i64,
            ));
        }
    }
}

fn required_block(kernel: Value) -> Vec<(&'static str, i64)> {
    let extents = kernel.setting("nvvm.reqntid").unwrap_or_default();
    INDICES.into_iter().zip(extents.split(',').filter_map(|extent| extent.parse().ok())).collect()
}

/// Puts constants for the block's extents in each kernel that takes one block.
pub fn use_required_blocks(machine: Machine, module: Module) {
    for kernel in module.definitions().filter(|&kernel| !required_block(kernel).is_empty()) {
        required_block(kernel).into_iter().for_each(|(index, extent)| fix(&kernel.instructions(), index, extent));
        machine.run_on(kernel, "instsimplify");
    }
}

fn fix(instructions: &[Value], index: &str, extent: i64) {
    for &call in instructions {
        match register(call) {
            Some(name) if name.strip_prefix('n') == Some(index) => call.replace_uses(call.type_of().constant(extent)),
            Some(name) if name == index && extent == 1 => call.replace_uses(call.type_of().zero()),
            _ => {}
        }
    }
}

/// The limits. They are guesses at what is usual, and a wrong one costs only speed.
pub struct Usual {
    /// The parameters that are below 2^31.
    pub sizes: Vec<Value>,
    /// Along x. It is one less than a power of two.
    pub most_blocks: i64,
    /// The indices whose extent is 1.
    pub flat: Vec<&'static str>,
    block: Vec<(&'static str, i64)>,
}

impl Usual {
    pub fn of(kernel: Value, axes: &Axes) -> Self {
        let (instructions, block) = (kernel.instructions(), required_block(kernel));
        let reads = |name: &str| {
            let is_read = |it: &Value| register(*it).as_deref() == Some(name) && !it.users().is_empty();
            instructions.iter().copied().filter(is_read).collect::<Vec<_>>()
        };
        let data = computed_from(instructions.iter().copied().filter(|it| it.opcode() == Opcode::LOAD), |it| {
            it.opcode() != Opcode::COMPARE
        });
        let scale = reads("ctaid.x").into_iter().map(largest_factor).max();
        let is_flat = |index: &&'static str| {
            axes.0.contains(&(kernel.name(), index))
                && !block.iter().any(|&(required, extent)| required == *index && extent > 1)
                && !(reads(index).is_empty() && reads(&format!("n{index}")).is_empty())
        };
        Self {
            sizes: kernel.parameters().into_iter().filter(|&parameter| is_size(parameter, &data)).collect(),
            most_blocks: (LARGEST_SIZE + 1) / scale.unwrap_or(1).max(2).next_power_of_two() as i64 - 1,
            flat: INDICES.into_iter().filter(is_flat).collect(),
            block,
        }
    }

    /// Tells the code in these blocks, the first of which comes before the others, that the limits hold.
    pub fn assume(&self, module: Module, blocks: &[Block]) {
        let instructions = Vec::from_iter(blocks.iter().flat_map(|it| it.instructions()));
        self.flat.iter().for_each(|index| fix(&instructions, index, 1));
        let builder = Builder::before(instructions[0]);
        let at_most = |value, least, most| between(module, builder, value, least, most);
        for &size in &self.sizes {
            let small = at_most(size, 0, LARGEST_SIZE);
            instructions.iter().for_each(|user| user.replace_argument(size, small));
        }
        let grid = [("ctaid.x", 0, self.most_blocks - 1), ("nctaid.x", 1, self.most_blocks)];
        for (name, least, most) in self.block.iter().map(|&(index, extent)| (index, 0, extent - 1)).chain(grid) {
            let small = at_most(read(module, builder, name), least, most);
            instructions
                .iter()
                .filter(|&&it| register(it).as_deref() == Some(name))
                .for_each(|it| it.replace_uses(small));
        }
    }
}

/// These values, and what integer arithmetic of the kinds that `follows` makes of them.
pub fn computed_from(values: impl Iterator<Item = Value>, follows: impl Fn(Value) -> bool) -> HashSet<Value> {
    let mut pending: Vec<Value> = values.collect();
    let mut all: HashSet<Value> = pending.iter().copied().collect();
    while let Some(value) = pending.pop() {
        let is_next = |user: &Value| user.type_of().integer_bits().is_some() && follows(*user);
        pending.extend(value.users().into_iter().filter(is_next).filter(|&user| all.insert(user)));
    }
    all
}

/// Whether a parameter goes into an address or a check. One that is compared with an index also counts, unless it looks like a seed.
fn is_size(parameter: Value, data: &HashSet<Value>) -> bool {
    let scrambles = |it: Value| match it.opcode() {
        Opcode::MUL => it.operand(1).signed_integer().is_some_and(|factor| factor.unsigned_abs() > 1 << 20),
        opcode => opcode == Opcode::XOR && it.operand(1).signed_integer() != Some(-1),
    };
    let follows = |it: Value| {
        it.opcode() != Opcode::COMPARE && !scrambles(it) && ![Opcode::AND, Opcode::UNSIGNED_REM].contains(&it.opcode())
    };
    let users: Vec<Value> = computed_from([parameter].into_iter(), follows).iter().flat_map(|it| it.users()).collect();
    let is_checked = |test: Value| test.users().into_iter().any(|branch| facts::passing_side(branch).is_some());
    let indexes =
        |&user: &Value| user.opcode() == Opcode::OFFSET || user.opcode() == Opcode::COMPARE && is_checked(user);
    let counts =
        |user: &Value| user.opcode() == Opcode::COMPARE && !user.arguments().iter().any(|it| data.contains(it));
    matches!(parameter.type_of().integer_bits(), Some(32 | 64))
        && (users.iter().any(indexes) || users.iter().any(counts) && !users.into_iter().any(scrambles))
}

/// The most that a block's index is multiplied by, in constants and in the block's width.
fn largest_factor(index: Value) -> u64 {
    let (mut pending, mut seen, mut largest) = (vec![(index, 1_u64)], HashSet::new(), 1);
    while let Some((value, scale)) = pending.pop() {
        largest = largest.max(scale);
        let factor = |user: Value| {
            let other = user.arguments().into_iter().find(|&operand| operand != value);
            match (user.opcode(), other.and_then(Value::signed_integer)) {
                (Opcode::ZERO_EXTEND | Opcode::ADD | Opcode::OR, _) => Some(1),
                (Opcode::MUL, Some(factor)) => u64::try_from(factor).ok(),
                (Opcode::SHIFT_LEFT, Some(bits @ 0..32)) => Some(1 << bits),
                (Opcode::MUL, None) => {
                    let other = other.map(|it| if it.opcode() == Opcode::ZERO_EXTEND { it.operand(0) } else { it });
                    register(other?).filter(|name| name == "ntid.x").map(|_| 1024)
                }
                _ => None,
            }
        };
        let scaled = value.users().into_iter().filter_map(|user| Some((user, scale.saturating_mul(factor(user)?))));
        pending.extend(scaled.filter(|&(user, scale)| scale <= LARGEST_SCALE && seen.insert(user)));
    }
    largest
}
