//! Runs one block: a coroutine for each thread, in the launch's order.

use core::any::Any;
use core::ops::Range;
use core::panic::AssertUnwindSafe;
use std::string::String;
use std::vec::Vec;
use std::{format, panic, vec};

use corosensei::CoroutineResult;
use corosensei::stack::{DefaultStack, Stack};

use super::running::{self, Body, Operation, Place, State};
use super::shape::Position;
use super::{Launch, Order, copies, memory, races, stall, warp};
use crate::warp::SIZE;

/// Twice what a GPU allows a thread, as a debug build needs more. Only the pages that are touched take memory.
const STACK_BYTES: usize = 1 << 20;

struct Block<'a> {
    launch: &'a Launch,
    position: Position,
    kernel: &'a dyn Fn(),
    stacks: &'a mut Vec<DefaultStack>,
    states: Vec<State>,
    /// Of the threads that have started and not ended, each with the addresses of its stack.
    bodies: Vec<Option<(Body, Range<usize>)>>,
    /// Counts the times that every warp has had a turn, from a start that differs between blocks.
    round: u64,
}

/// Runs the block numbered `index` to its end, or says why it failed.
pub(super) fn run(
    launch: &Launch,
    index: u64,
    kernel: &dyn Fn(),
    stacks: &mut Vec<DefaultStack>,
) -> Result<(), String> {
    let threads = launch.block.count() as usize;
    let (states, bodies) = (vec![State::Ready(0); threads], (0..threads).map(|_| None).collect());
    let position = launch.grid.position(index);
    let mut block = Block { launch, position, kernel, stacks, states, bodies, round: index << 20 };
    races::with(|finder| finder.begin_block(index));
    memory::renew();
    copies::forget();
    let result = panic::catch_unwind(AssertUnwindSafe(|| block.finish())).unwrap_or_else(|payload| {
        let thread = running::place().thread_idx;
        // A race explains the panic that follows it.
        end_turn().and(Err(format!("thread {thread} of block {position} panicked: {}", message(&*payload))))
    });
    if races::with(races::Finder::end_block) == Some(true) {
        // Unwinding would make the held thread give up its locks and its memory.
        core::mem::forget(block);
        return Ok(());
    }
    if result.is_err() {
        races::stop();
    }
    result
}

fn end_turn() -> Result<(), String> {
    match races::with(races::Finder::end_turn) {
        Some(Some(race)) => Err(race),
        _ => Ok(()),
    }
}

fn message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("its payload is not text")
}

impl Block<'_> {
    fn finish(&mut self) -> Result<(), String> {
        loop {
            self.round += 1;
            for warp in self.launch.order.turns(self.states.len().div_ceil(SIZE as usize) as u64, self.round) {
                self.run_warp(warp as usize)?;
            }
            if self.wake_pollers() || self.release_barrier() {
                continue;
            }
            if self.states.iter().all(|state| matches!(state, State::Ended)) {
                return Ok(());
            }
            return Err(stall::describe(self.launch, self.position, &self.states));
        }
    }

    /// Takes a warp as far as it can go without the others.
    fn run_warp(&mut self, warp: usize) -> Result<(), String> {
        let first = warp * SIZE as usize;
        let end = self.states.len().min(first + SIZE as usize);
        let lanes = self.launch.order.turns((end - first) as u64, self.round << 5 | warp as u64);
        let met = |lanes| _ = races::with(|finder| finder.pass_warp(warp, lanes));
        loop {
            for lane in lanes {
                let thread = first + lane as usize;
                if let State::Ready(result) = self.states[thread] {
                    self.states[thread] = self.resume(thread, result);
                    end_turn()?;
                }
            }
            if !warp::release(&mut self.states[first..end], self.launch.early_exits, met) {
                return Ok(());
            }
        }
    }

    fn resume(&mut self, thread: usize, result: u32) -> State {
        running::switch_to(Some(self.place(thread)));
        let (body, stack) = self.bodies[thread].get_or_insert_with(|| {
            let stack = self.stacks.pop().map_or_else(|| DefaultStack::new(STACK_BYTES), Ok);
            let stack = stack.expect("there is no memory for the thread's stack");
            let addresses = stack.limit().get()..stack.base().get();
            // SAFETY: the block drops its bodies while it still borrows the kernel, and it switches to each thread that
            // it resumes or drops, and out of the launch at its end.
            (unsafe { running::spawn(stack, self.kernel) }, addresses)
        });
        races::with(|finder| finder.begin_turn(thread, stack.start..stack.end));
        match body.resume(result) {
            CoroutineResult::Yield(state) => state,
            CoroutineResult::Return(()) => {
                self.stacks.extend(self.bodies[thread].take().map(|(body, _)| body.into_stack()));
                State::Ended
            }
        }
    }

    fn place(&self, thread: usize) -> Place {
        Place {
            thread_idx: self.launch.block.position(thread as u64),
            block_idx: self.position,
            block_dim: self.launch.block,
            grid_dim: self.launch.grid,
            lane: thread as u32 % SIZE,
            warp_width: SIZE,
            dynamic_shared_bytes: self.launch.dynamic_shared_bytes,
            shares_turns: !matches!(self.launch.order, Order::Forward),
        }
    }

    fn wake_pollers(&mut self) -> bool {
        let mut woke = false;
        for state in &mut self.states {
            if let State::Polling = state {
                (*state, woke) = (State::Ready(0), true);
            }
        }
        woke
    }

    /// Lets the threads past a barrier, if they are all at the same one.
    fn release_barrier(&mut self) -> bool {
        let (mut barrier, mut votes) = (None, 0);
        for state in &self.states {
            match state {
                State::Waiting(call)
                    if call.operation == Operation::Barrier && barrier.get_or_insert(call).meets(call) =>
                {
                    votes += u32::from(call.value != 0);
                }
                State::Ended if self.launch.early_exits => {}
                _ => return false,
            }
        }
        let is_reached = barrier.is_some();
        races::with(races::Finder::pass_barrier);
        for state in &mut self.states {
            if let State::Waiting(_) = state {
                *state = State::Ready(votes);
            }
        }
        is_reached
    }
}

impl Drop for Block<'_> {
    /// Unwinds the threads that a failure left waiting, each as itself, since its destructors may use its outputs.
    fn drop(&mut self) {
        for thread in 0..self.bodies.len() {
            if let Some((body, _)) = self.bodies[thread].take() {
                running::switch_to(Some(self.place(thread)));
                // A thread that panics again has nothing to add to the first failure, and must not keep the rest alive.
                core::mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(body))));
            }
        }
        running::switch_to(None);
    }
}
