//! Finishes the operations of one warp.

use super::memory::UNSET;
use super::running::{Call, Operation, State};
use crate::warp::SIZE;

/// Gives results to the lanes of each operation that has all its lanes, and says whether there was one. `met` is
/// told the lanes that each one names, if it makes them wait for each other.
pub(super) fn release(warp: &mut [State], early_exits: bool, met: impl Fn(u32)) -> bool {
    let present = lanes_where(warp, |state| !(early_exits && matches!(state, State::Ended)));
    let is_whole = |call: &Call, lanes| call.operation != Operation::Active && lanes == call.lanes & present;
    // Lanes count as active together only when no other can still catch up with them.
    release_if(warp, is_whole, met) || release_if(warp, |call, _| call.operation == Operation::Active, |_| {})
}

fn release_if(warp: &mut [State], is_ready: impl Fn(&Call, u32) -> bool, met: impl Fn(u32)) -> bool {
    let mut left =
        lanes_where(warp, |state| matches!(state, State::Waiting(call) if call.operation != Operation::Barrier));
    let mut released = false;
    while let Some(&State::Waiting(call)) = warp.get(left.trailing_zeros() as usize) {
        let lanes = lanes_where(warp, |state| matches!(state, State::Waiting(other) if other.meets(&call)));
        left &= !lanes;
        if is_ready(&call, lanes) {
            answer(warp, lanes);
            met(call.lanes);
            released = true;
        }
    }
    released
}

fn answer(warp: &mut [State], lanes: u32) {
    let has = |lane: usize| lanes >> lane & 1 == 1;
    let (mut values, mut votes) = ([0; SIZE as usize], 0);
    for (lane, state) in warp.iter().enumerate() {
        if let State::Waiting(call) = state {
            values[lane] = call.value;
            votes |= u32::from(call.value != 0) << lane;
        }
    }
    for (lane, state) in warp.iter_mut().enumerate() {
        if let State::Waiting(call) = *state
            && has(lane)
        {
            *state = State::Ready(match call.operation {
                Operation::Ballot => lanes & votes,
                Operation::Match => lanes & lanes_where(&values, |&value| value == call.value),
                Operation::Shuffle(_) if has(call.from as usize) => values[call.from as usize] as u32,
                Operation::Shuffle(_) => u32::from_ne_bytes([UNSET; 4]),
                Operation::Active | Operation::WarpBarrier | Operation::Barrier | Operation::Tile => lanes,
            });
        }
    }
}

fn lanes_where<T>(warp: &[T], holds: impl Fn(&T) -> bool) -> u32 {
    // In a debug build, where tests run, an iterator would take several times as long.
    let (mut lanes, mut lane) = (0, 0);
    while lane < warp.len() {
        lanes |= (holds(&warp[lane]) as u32) << lane;
        lane += 1;
    }
    lanes
}
