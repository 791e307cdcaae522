//! A kernel's PTX, decoded once so that it can be walked for many blocks.

use std::collections::HashMap;
use std::rc::Rc;

use crate::ptx::{Function, Inlining, Instruction, Module, PANIC_WRITER, Position, Statement, Variable, number};

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operand {
    Register(usize),
    Number(i64),
    /// `threadIdx` along an axis.
    Thread(usize),
    /// `blockDim` along an axis.
    Block(usize),
    Lane,
    /// `blockIdx` along any axis.
    Grid,
    /// The address of a shared array of this many bytes, and a number that tells it from the others.
    Array(usize, i64),
    Unknown,
}

/// An integer type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Integer {
    pub bits: u32,
    pub is_signed: bool,
}

impl Integer {
    pub fn named(name: &str) -> Option<Self> {
        let bits = if name == "pred" { 1 } else { name.strip_prefix(['s', 'u', 'b'])?.parse().ok()? };
        (1..=64).contains(&bits).then_some(Self { bits, is_signed: name.starts_with('s') })
    }

    /// The low bits of `number`, as this type reads them.
    pub fn read(self, number: i64) -> i64 {
        let spare = 64 - self.bits;
        if self.is_signed { number << spare >> spare } else { ((number as u64) << spare >> spare) as i64 }
    }
}

#[derive(Debug)]
pub(super) enum Action<'a> {
    /// `integer` is the type of the sources, if they and the result are integers.
    Compute {
        name: &'a str,
        mode: &'a str,
        integer: Option<Integer>,
        to: Vec<usize>,
        from: Vec<Operand>,
    },
    /// A load, a store or an atomic operation at an address and an offset.
    Access {
        address: Operand,
        offset: i64,
        to: Vec<usize>,
        writes: bool,
    },
    Call {
        callee: Option<usize>,
        arguments: Vec<usize>,
        result: Option<usize>,
    },
    Branch(usize),
    Return,
    /// A trap, a failed assertion, or a panic.
    Stop,
}

#[derive(Debug)]
pub(super) struct Step<'a> {
    /// The predicate, and the value that it must have.
    pub guard: Option<(usize, bool)>,
    pub action: Action<'a>,
    /// Its line, after those at which it was inlined.
    pub lines: Rc<[Position]>,
    /// Whether every path from here stops the kernel.
    pub is_doomed: bool,
}

/// One function. Each of its parameters, and of those that it passes, counts as a register.
#[derive(Debug, Default)]
pub(super) struct Routine<'a> {
    pub steps: Vec<Step<'a>>,
    pub registers: usize,
    pub parameters: Vec<usize>,
    pub result: usize,
}

/// The kernel `symbol`, then all that it calls by name.
pub(super) fn decode<'a>(module: &Module<'a>, symbol: &str) -> Vec<Routine<'a>> {
    let is_shared = |line: &&str| line.trim_start().starts_with('.') && line.contains(".shared");
    let variables = module.text().lines().filter(is_shared).filter_map(Variable::parse);
    let sized = variables.filter(|variable| variable.bytes > 0).enumerate();
    let arrays = sized.map(|(index, it)| (it.name, Operand::Array(index, it.bytes as i64))).collect();
    let functions = module.reached_from(symbol);
    let routine = |function: &&Function<'a>| {
        Decoder { module, arrays: &arrays, functions: &functions, registers: HashMap::new() }.routine(function)
    };
    functions.iter().map(routine).collect()
}

struct Decoder<'a, 'b> {
    module: &'b Module<'a>,
    arrays: &'b HashMap<&'a str, Operand>,
    functions: &'b [&'b Function<'a>],
    registers: HashMap<&'a str, usize>,
}

impl<'a> Decoder<'a, '_> {
    fn routine(mut self, function: &Function<'a>) -> Routine<'a> {
        let (mut steps, mut labels, mut jumps) = (Vec::new(), HashMap::<&str, Vec<usize>>::new(), Vec::new());
        let (mut inlining, mut lines) = (Inlining::default(), Rc::<[Position]>::from([]));
        for statement in self.module.statements(function) {
            match statement {
                Statement::Loc { position, inlined_at } if position.line > 0 => {
                    let within = |callers: Rc<[Position]>, at| callers.iter().copied().chain([at]).collect();
                    lines = inlining.next(position, inlined_at, within);
                }
                Statement::Label(label) => labels.entry(label).or_default().push(steps.len()),
                Statement::Instruction(instruction) => {
                    jumps.extend((instruction.name() == "bra").then(|| (steps.len(), instruction.operands.trim())));
                    let (guard, action) = (self.guard(&instruction), self.action(&instruction));
                    steps.push(Step { guard, action, lines: lines.clone(), is_doomed: true });
                }
                _ => {}
            }
        }
        steps.push(Step { guard: None, action: Action::Return, lines, is_doomed: true });
        for (at, label) in jumps {
            // Inline assembly can have the same label in many scopes.
            let target = labels.get(label).into_iter().flatten().min_by_key(|target| target.abs_diff(at));
            steps[at].action = target.map_or(Action::Return, |&target| Action::Branch(target));
        }
        spare_those_that_return(&mut steps);
        let names = function.parameters.iter().map(|it| Variable::parse(it).map_or("", |it| it.name));
        let parameters = names.map(|name| self.register(name)).collect();
        let result = self.register("func_retval0");
        Routine { steps, registers: self.registers.len(), parameters, result }
    }

    fn register(&mut self, name: &'a str) -> usize {
        let next = self.registers.len();
        *self.registers.entry(name).or_insert(next)
    }

    fn guard(&mut self, instruction: &Instruction<'a>) -> Option<(usize, bool)> {
        let before = Some(&self.module.text()[..instruction.span.start]).filter(|_| instruction.guarded)?;
        let predicate = before.rsplit('@').next()?.trim();
        Some((self.register(predicate.trim_start_matches('!').trim()), !predicate.starts_with('!')))
    }

    fn operand(&mut self, text: &'a str) -> Operand {
        let axis = |name: &str| ["x", "y", "z"].iter().position(|&axis| axis == name);
        match text.split_once('.') {
            Some(("%tid", name)) => axis(name).map_or(Operand::Unknown, Operand::Thread),
            Some(("%ntid", name)) => axis(name).map_or(Operand::Unknown, Operand::Block),
            Some(("%ctaid", _)) => Operand::Grid,
            _ if text == "%laneid" => Operand::Lane,
            _ if text == "WARP_SZ" => Operand::Number(32),
            _ if text.starts_with(['{', '!']) => Operand::Unknown,
            _ => match (signed(text), self.arrays.get(text)) {
                (Some(number), _) => Operand::Number(number),
                (_, Some(&array)) => array,
                _ => Operand::Register(self.register(text)),
            },
        }
    }

    fn action(&mut self, instruction: &Instruction<'a>) -> Action<'a> {
        let (name, operands) = (instruction.name(), split(instruction.operands));
        let first = operands.first().copied().unwrap_or_default();
        let mut to = Vec::new();
        if !first.starts_with(['[', '(']) && !["bar", "barrier"].contains(&name) || instruction.has("red") {
            let names = first.split(['{', '}', ',', '|']).map(str::trim).filter(|name| !name.is_empty());
            to.extend(names.map(|name| self.register(name)));
        }
        let address = operands.iter().find_map(|operand| operand.strip_prefix('[')?.strip_suffix(']')).map(|text| {
            let (base, offset) = text.split_once('+').unwrap_or((text, "0"));
            (base.trim(), signed(offset.trim()).unwrap_or(0))
        });
        let mut parts = instruction.opcode.rsplit('.');
        let integer = parts.next().and_then(Integer::named);
        let copy = |to, from| Action::Compute { name: "mov", mode: "", integer, to, from: vec![from] };
        match (name, address) {
            ("ret" | "exit" | "bra" | "brx", _) => Action::Return,
            ("trap", _) => Action::Stop,
            ("call", _) => self.call(instruction, &operands),
            ("ld", Some((base, 0))) if instruction.has("param") => copy(to, self.operand(base)),
            ("st", Some((base, offset))) if instruction.has("param") => {
                let to = Vec::from_iter((offset == 0).then(|| self.register(base)));
                copy(to, self.operand(operands.last().copied().unwrap_or_default()))
            }
            (_, Some((base, offset))) => {
                Action::Access { address: self.operand(base), offset, to, writes: !name.starts_with("ld") }
            }
            _ => {
                let mode = instruction.opcode.split('.').nth(1).unwrap_or_default();
                let is_to_float = name == "cvt" && parts.next().and_then(Integer::named).is_none();
                let from = operands.iter().skip(1).map(|operand| self.operand(operand)).collect();
                Action::Compute { name, mode, integer: integer.filter(|_| !is_to_float), to, from }
            }
        }
    }

    fn call(&mut self, instruction: &Instruction<'a>, operands: &[&'a str]) -> Action<'a> {
        let name = instruction.callee().unwrap_or_default();
        if name == "__assertfail" || name.starts_with(PANIC_WRITER) {
            return Action::Stop;
        }
        let at = operands.iter().position(|&operand| operand == name).unwrap_or(0);
        let mut list = |text: Option<&&'a str>| -> Vec<usize> {
            let names = text.copied().unwrap_or_default().split(['(', ')', ',']).map(str::trim);
            names.filter(|name| !name.is_empty()).map(|name| self.register(name)).collect()
        };
        let (result, arguments) = (list(operands[..at].first()).pop(), list(operands.get(at + 1)));
        Action::Call { callee: self.functions.iter().position(|function| function.symbol == name), arguments, result }
    }
}

fn signed(text: &str) -> Option<i64> {
    let (digits, sign) = text.strip_prefix('-').map_or((text, 1), |digits| (digits, -1));
    Some((number(digits)? as i64).wrapping_mul(sign))
}

/// The operands, between the commas that are in no brackets.
fn split(operands: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_between = |c: char| {
        depth += i32::from("{[(".contains(c)) - i32::from(")]}".contains(c));
        c == ',' && depth == 0
    };
    operands.split(is_between).map(str::trim).collect()
}

/// Clears `is_doomed` on each step from which some path returns.
fn spare_those_that_return(steps: &mut [Step<'_>]) {
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for at in (0..steps.len()).rev() {
            let goes_on = steps.get(at + 1).is_some_and(|next| !next.is_doomed);
            let returns = match steps[at].action {
                Action::Return => true,
                Action::Stop => false,
                Action::Branch(target) => !steps[target].is_doomed,
                _ => goes_on,
            };
            if steps[at].is_doomed && (returns || steps[at].guard.is_some() && goes_on) {
                (steps[at].is_doomed, has_changed) = (false, true);
            }
        }
    }
}
