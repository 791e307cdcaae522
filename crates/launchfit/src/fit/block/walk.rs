//! Follows one thread through a kernel, with its index and its block known and all else unknown.
//!
//! A branch that those decide is followed one way, and any other both ways. So a guard such as `threadIdx.x < 128` is
//! seen for what it is, however it was written.

use std::rc::Rc;

use super::Evidence;
use super::code::{Action, Operand, Routine, Step};
use super::value::{BLOCK, GRID, THREAD, Value};
use crate::ptx::Position;

/// How often a branch is taken each way, if it is decided and if it is not. Two turns show both halves of a double buffer.
const MOST_TURNS: [u8; 2] = [40, 2];
const MOST_STEPS: usize = 200_000;
const MOST_CALLS_DEEP: usize = 8;

/// A step at which the thread goes wrong.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub evidence: Evidence,
    /// The routine, and the step in it.
    pub at: (usize, usize),
    pub lines: Rc<[Position]>,
    /// Whether an argument may keep the thread from it, as in `if (threadIdx.x < n)`.
    pub is_doubtful: bool,
}

/// The faults of `thread` in a block of this shape, in the order that it meets them.
pub(super) fn faults(routines: &[Routine<'_>], block: [u32; 3], thread: [u32; 3]) -> Vec<Fault> {
    let mut walk = Walk { routines, block, thread, faults: Vec::new(), steps: 0, has_written: false, turned: None };
    walk.routine(0, &[], false, 0);
    // The first thread did nothing, and the block's size is why.
    let is_idle = thread == [0; 3] && !walk.has_written && walk.steps < MOST_STEPS;
    walk.faults.extend(walk.turned.filter(|_| is_idle));
    walk.faults
}

struct Walk<'a> {
    routines: &'a [Routine<'a>],
    block: [u32; 3],
    thread: [u32; 3],
    faults: Vec<Fault>,
    steps: usize,
    has_written: bool,
    /// The last branch that the block's size alone decided.
    turned: Option<Fault>,
}

/// The registers of one call, with what they held before each write, so that a path can be taken back.
struct Frame {
    values: Vec<Value>,
    trail: Vec<(usize, Value)>,
}

impl Frame {
    fn set(&mut self, register: usize, value: Value) {
        self.trail.push((register, std::mem::replace(&mut self.values[register], value)));
    }
}

impl Walk<'_> {
    fn read(&self, operand: Operand, frame: &Frame) -> Value {
        let ([x, y, z], [width, height, _]) = (self.thread, self.block);
        match operand {
            Operand::Register(register) => frame.values[register],
            Operand::Number(number) => Value::known(number, 0),
            Operand::Thread(axis) => Value::known(self.thread[axis].into(), THREAD),
            Operand::Block(axis) => Value::known(self.block[axis].into(), BLOCK),
            Operand::Lane => Value::known(((x + width * (y + height * z)) % 32).into(), THREAD),
            Operand::Grid => Value { origin: GRID, ..Value::default() },
            Operand::Array(index, bytes) => Value { array: Some((index, bytes)), ..Value::known(0, 0) },
            Operand::Unknown => Value::default(),
        }
    }

    fn note(&mut self, evidence: Evidence, at: (usize, usize), origin: u8, is_doubtful: bool) {
        // A loop that strides by the block up to an argument is right for any block.
        let strides = is_doubtful && origin & BLOCK != 0 && origin & THREAD != 0;
        if !strides && self.faults.iter().all(|known| known.at != at) {
            self.faults.push(Fault { evidence, at, lines: self.routines[at.0].steps[at.1].lines.clone(), is_doubtful });
        }
    }

    /// Walks every path of a routine, and gives its result if they agree on it.
    fn routine(&mut self, index: usize, arguments: &[Value], is_doubtful: bool, depth: usize) -> Value {
        let routine = &self.routines[index];
        let mut frame = Frame { values: vec![Value::default(); routine.registers], trail: Vec::new() };
        routine.parameters.iter().zip(arguments).for_each(|(&register, &value)| frame.values[register] = value);
        let (mut turns, mut result) = (vec![[0_u8; 2]; routine.steps.len()], None);
        let mut paths = vec![(0, 0, is_doubtful)];
        while let Some((mut at, written, is_doubtful)) = paths.pop() {
            frame.trail.drain(written..).rev().for_each(|(register, value)| frame.values[register] = value);
            while let Some(step) = routine.steps.get(at).filter(|_| self.steps < MOST_STEPS) {
                self.steps += 1;
                let test = step.guard.map_or(Value::known(1, 0), |(register, _)| frame.values[register]);
                let runs = test.number.map(|number| (number & 1 == 1) == step.guard.is_none_or(|guard| guard.1));
                let is_doubtful = is_doubtful || runs.is_none() && test.origin & (THREAD | GRID) == THREAD;
                let target = match step.action {
                    Action::Branch(target) => Some(target),
                    Action::Return | Action::Stop => None,
                    _ => {
                        if runs != Some(false) {
                            self.act(step, (index, at), &mut frame, runs.is_some(), is_doubtful, depth);
                        }
                        at += 1;
                        continue;
                    }
                };
                if matches!(step.action, Action::Return) && runs != Some(false) {
                    let value = frame.values[routine.result];
                    result = Some(if result.is_none_or(|known| known == value) { value } else { Value::default() });
                }
                if runs.is_some() && test.origin == BLOCK {
                    let (evidence, lines) = (Evidence::Check, step.lines.clone());
                    self.turned = Some(Fault { evidence, at: (index, at), lines, is_doubtful });
                }
                let is_doomed = |next: Option<usize>| {
                    next.map_or(matches!(step.action, Action::Stop), |it| {
                        routine.steps.get(it).is_some_and(|it| it.is_doomed)
                    })
                };
                for (side, next) in [(false, Some(at + 1)), (true, target)] {
                    let count = &mut turns[at][usize::from(side)];
                    if runs == Some(!side) {
                        continue;
                    }
                    if is_doomed(next) {
                        if runs.is_some() && test.origin & (THREAD | BLOCK) != 0 {
                            self.note(Evidence::Check, (index, at), test.origin, is_doubtful);
                        }
                    } else if *count < MOST_TURNS[usize::from(runs.is_none())] {
                        *count += 1;
                        paths.extend(next.map(|next| (next, frame.trail.len(), is_doubtful)));
                    } else if runs.is_some() && step.guard.is_some() && *count == MOST_TURNS[0] {
                        // What follows a long loop is reached too, but with the counter where it stands.
                        *count += 1;
                        let other = if side { Some(at + 1) } else { target };
                        let is_loop = target.is_some_and(|target| target <= at) || !side;
                        let other = other
                            .filter(|&other| is_loop && turns[at][usize::from(!side)] == 0 && !is_doomed(Some(other)));
                        paths.extend(other.map(|other| (other, frame.trail.len(), true)));
                    }
                }
                break;
            }
        }
        result.unwrap_or_default()
    }

    fn act(
        &mut self,
        step: &Step<'_>,
        at: (usize, usize),
        frame: &mut Frame,
        is_sure: bool,
        is_doubtful: bool,
        depth: usize,
    ) {
        let (to, value) = match &step.action {
            Action::Compute { name, mode, integer, to, from } => {
                let from: Vec<_> = from.iter().map(|&operand| self.read(operand, frame)).collect();
                (&to[..], Value::compute(name, mode, integer.filter(|_| is_sure && to.len() == 1), &from))
            }
            Action::Access { address, offset, to, writes } => {
                let Value { number, array, origin } = self.read(*address, frame);
                let is_past =
                    number.zip(array).is_some_and(|(number, (_, bytes))| number.wrapping_add(*offset) >= bytes);
                if is_past && origin & THREAD != 0 {
                    self.note(Evidence::SharedArray, at, origin, is_doubtful);
                }
                self.has_written |= writes;
                (&to[..], Value::default())
            }
            Action::Call { callee, arguments, result } => {
                let arguments: Vec<_> = arguments.iter().map(|&register| frame.values[register]).collect();
                let callee = callee.filter(|_| depth < MOST_CALLS_DEEP);
                self.has_written |= callee.is_none();
                let value = callee.map(|callee| self.routine(callee, &arguments, is_doubtful, depth + 1));
                (result.as_slice(), value.filter(|_| is_sure).unwrap_or_default())
            }
            _ => return,
        };
        to.iter().for_each(|&register| frame.set(register, value));
    }
}
