//! Runs one block: a coroutine for each thread, in a fixed order.

use core::any::Any;
use core::panic::AssertUnwindSafe;
use std::string::String;
use std::vec::Vec;
use std::{format, panic, vec};

use corosensei::CoroutineResult;
use corosensei::stack::DefaultStack;

use super::running::{self, Body, Operation, Place, State};
use super::shape::Position;
use super::{Launch, memory, stall, warp};
use crate::warp::SIZE;

/// Twice what a GPU allows a thread, as a debug build needs more. Only the pages that are touched take memory.
const STACK_BYTES: usize = 1 << 20;

struct Block<'a> {
    launch: &'a Launch,
    position: Position,
    kernel: &'a dyn Fn(),
    stacks: &'a mut Vec<DefaultStack>,
    states: Vec<State>,
    /// Of the threads that have started and not ended.
    bodies: Vec<Option<Body>>,
}

/// Runs the block at `position` to its end, or says why it failed.
pub(super) fn run(
    launch: &Launch,
    position: Position,
    kernel: &dyn Fn(),
    stacks: &mut Vec<DefaultStack>,
) -> Result<(), String> {
    let threads = launch.block.count() as usize;
    let (states, bodies) = (vec![State::Ready(0); threads], (0..threads).map(|_| None).collect());
    let mut block = Block { launch, position, kernel, stacks, states, bodies };
    memory::renew();
    panic::catch_unwind(AssertUnwindSafe(|| block.finish())).unwrap_or_else(|payload| {
        Err(format!("thread {} of block {position} panicked: {}", running::place().thread_idx, message(&*payload)))
    })
}

fn message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("its payload is not text")
}

impl Block<'_> {
    fn finish(&mut self) -> Result<(), String> {
        loop {
            for first in (0..self.states.len()).step_by(SIZE as usize) {
                self.run_warp(first);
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
    fn run_warp(&mut self, first: usize) {
        let end = self.states.len().min(first + SIZE as usize);
        loop {
            for thread in first..end {
                if let State::Ready(result) = self.states[thread] {
                    self.states[thread] = self.resume(thread, result);
                }
            }
            if !warp::release(&mut self.states[first..end], self.launch.early_exits) {
                return;
            }
        }
    }

    fn resume(&mut self, thread: usize, result: u32) -> State {
        running::switch_to(Some(self.place(thread)));
        let body = self.bodies[thread].get_or_insert_with(|| {
            let stack = self.stacks.pop().map_or_else(|| DefaultStack::new(STACK_BYTES), Ok);
            // SAFETY: the block drops its bodies while it still borrows the kernel, and it switches to each thread that
            // it resumes or drops, and out of the launch at its end.
            unsafe { running::spawn(stack.expect("there is no memory for the thread's stack"), self.kernel) }
        });
        match body.resume(result) {
            CoroutineResult::Yield(state) => state,
            CoroutineResult::Return(()) => {
                self.stacks.extend(self.bodies[thread].take().map(Body::into_stack));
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
            if let Some(body) = self.bodies[thread].take() {
                running::switch_to(Some(self.place(thread)));
                // A thread that panics again has nothing to add to the first failure, and must not keep the rest alive.
                core::mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(body))));
            }
        }
        running::switch_to(None);
    }
}
