//! The thread that is running now: where it is, and how it waits for others.

use core::cell::Cell;
use core::panic::Location;
use core::ptr::NonNull;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};

use super::shape::{Position, Shape};
use crate::warp::SIZE;

/// How many atomic operations that change nothing pass before a thread is taken to be polling.
const POLLS_PER_TURN: u32 = 64;

/// Where a thread is.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub thread_idx: Position,
    pub block_idx: Position,
    pub block_dim: Shape,
    pub grid_dim: Shape,
    pub lane: u32,
    pub warp_width: u32,
    pub dynamic_shared_bytes: usize,
    /// It lets the others run after each atomic load.
    pub shares_turns: bool,
}

/// A kernel that is called as a function. It has as much dynamic shared memory as a launch can without opting in.
const ALONE: Place = Place {
    thread_idx: Position([0; 3]),
    block_idx: Position([0; 3]),
    block_dim: Shape::ONE,
    grid_dim: Shape::ONE,
    lane: 0,
    warp_width: 1,
    dynamic_shared_bytes: 48 * 1024,
    shares_turns: false,
};

/// What threads do together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    /// The block's barrier, which counts the values that are not 0.
    Barrier,
    WarpBarrier,
    Ballot,
    Match,
    /// With its `source`.
    Shuffle(u8),
    Active,
    /// An instruction for tiles, which all 32 lanes run.
    Tile,
}

/// A thread's part in an operation.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub operation: Operation,
    pub line: &'static Location<'static>,
    /// The lanes that a warp operation names.
    pub lanes: u32,
    pub value: u64,
    /// The lane that a shuffle reads.
    pub from: u32,
}

impl Call {
    pub fn meets(&self, other: &Self) -> bool {
        let same_line = core::ptr::eq(self.line, other.line) || self.line == other.line;
        same_line && self.lanes == other.lanes && self.operation == other.operation
    }
}

/// What a thread does when it is not running.
#[derive(Clone, Copy)]
pub(super) enum State {
    /// It can go on, with this as the result of its call.
    Ready(u32),
    /// It can go on once the others have had a turn.
    Polling,
    Waiting(Call),
    /// A replay has stopped it for good.
    Held,
    Ended,
}

pub(super) type Body = Coroutine<u32, State, ()>;

std::thread_local! {
    static PLACE: Cell<Place> = const { Cell::new(ALONE) };
    /// It is set only while its own coroutine runs.
    static YIELDER: Cell<Option<NonNull<Yielder<u32, State>>>> = const { Cell::new(None) };
    static POLLS: Cell<u32> = const { Cell::new(0) };
}

#[inline(always)]
pub(crate) fn place() -> Place {
    let place = PLACE.get();
    if place.warp_width != SIZE {
        super::plain_calls::enter();
    }
    place
}

pub(super) fn in_launch() -> bool {
    PLACE.get().warp_width == SIZE
}

/// Makes `place` that of the code that runs next. `None` is outside any launch.
pub(super) fn switch_to(place: Option<Place>) {
    PLACE.set(place.unwrap_or(ALONE));
    YIELDER.set(None);
}

/// A thread that will run `kernel`.
///
/// # Safety
///
/// It is dropped before `kernel` is, and [`switch_to`] is called before it runs or unwinds, and after it has ended.
pub(super) unsafe fn spawn(stack: DefaultStack, kernel: &dyn Fn()) -> Body {
    let body = move |yielder: &Yielder<u32, State>, _| {
        YIELDER.set(Some(yielder.into()));
        POLLS.set(0);
        kernel();
    };
    // SAFETY: the caller keeps the borrow alive.
    unsafe { Coroutine::with_stack_unchecked(stack, body) }
}

/// Stops this thread until it is ready again. There is nothing to wait for outside a launch, or in one that has failed.
fn pause(state: State) -> Option<u32> {
    let yielder = YIELDER.take().filter(|_| !std::thread::panicking())?;
    // SAFETY: it is the running coroutine's, so it is still on that stack.
    let result = unsafe { yielder.as_ref() }.suspend(state);
    YIELDER.set(Some(yielder));
    POLLS.set(0);
    Some(result)
}

/// Waits for the others that take part, and gives this thread's result, or `None` if it is alone.
#[track_caller]
pub(crate) fn meet(operation: Operation, lanes: u32, value: u64, from: u32) -> Option<u32> {
    if lanes != u32::MAX && in_launch() {
        let lane = place().lane;
        assert!(lanes >> lane & 1 == 1, "lane {lane} is not among the lanes {lanes:#010x} that its call names");
    }
    pause(State::Waiting(Call { operation, line: Location::caller(), lanes, value, from }))
}

/// Stops this thread for good.
pub(super) fn hold() {
    pause(State::Held);
}

/// Lets the others run, in the orders that do so, between an atomic load and a store that depends on it.
pub(crate) fn share_turn() {
    if place().shares_turns {
        pause(State::Polling);
    }
}

/// Notes an atomic operation that changed nothing. A thread that makes many may be waiting for another to run.
pub(crate) fn poll() {
    if POLLS.replace(POLLS.get().wrapping_add(1)) == POLLS_PER_TURN {
        pause(State::Polling);
    }
}
