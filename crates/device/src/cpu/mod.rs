//! Launches a kernel on the CPU, with real blocks and warps, so that `cargo test` checks how its threads work together.
//!
//! ```
//! use launchfit_device::cpu::Launch;
//! use launchfit_device::prelude::*;
//!
//! #[kernel]
//! pub fn shares(x: &[f32], out: Output<f32>) {
//!     let mine = x[thread::index()];
//!     let total = block::sum(mine);
//!     if let Some((_, out)) = out.own() {
//!         *out = mine / total;
//!     }
//! }
//!
//! let (x, mut out) = ([3.0; 256], [0.0; 256]);
//! Launch::new(64).with_grid(4).run_with(Output::new(&mut out), |out| shares(&x, out));
//! assert_eq!(out, [1.0 / 64.0; 256]);
//! ```
//!
//! # The order of threads
//!
//! It is the same every time. Blocks run one after another. A thread runs until it must wait for others, and a warp goes
//! as far as it can before the next one starts. They go by rising index, unless the launch has another
//! [order](Launch::orders). In the other orders a thread also gives way after each atomic load.
//!
//! Shared memory starts with every bit set, which as a float is NaN. A shuffle from a lane that takes no part gives the
//! same. A thread may poll for another of its block through [`atomic`](crate::atomic). Polling in any other way, or for a
//! later block, never ends.
//!
//! A process runs one launch at a time, so launches in parallel tests can use the same `static mut`.
//!
//! # What fails a test
//!
//! - Two threads [race](#races). The message names both, the memory and the lines.
//! - A thread touches memory that an asynchronous [`copy`](crate::copy) is still filling, or changes an output that one is
//!   still reading.
//! - A thread panics. The message names the thread and its block.
//! - Threads wait for each other at different calls. The message names each call's line, and who waits there.
//! - A thread ends while others wait for it, unless the launch [allows that](Launch::with_early_exits).
//!
//! # Races
//!
//! Two threads race if they touch the same byte, at least one writes it, at least one is not atomic, and nothing orders
//! them. Barriers order threads, and so do warp operations for the lanes that they name, locks, and flags.
//!
//! | The kernel uses | The launch finds |
//! |---|---|
//! | The prelude's [`Cell`](crate::cell::Cell), with the atomics of this crate or of `cuda_std` | Races in any memory, whichever thread ran first |
//! | Shared memory as `core`'s `Cell`, a `static mut` or a raw pointer, or a [`Pointer`] | Two writes. A read after another thread's write gets all bits set |
//! | Any other raw pointer or `Cell` of `core`, or `core::sync::atomic` | Nothing: check the results in several [orders](Launch::orders) |
//!
//! Before it reports two recorded accesses, the launch replays itself in a forked process with the first thread held, and
//! sees whether another comes to the same bytes. So a lock is respected whatever it is made of.
//!
//! It also reports a write that only relaxed atomics announce, with no fence. That finding, and the watch on shared
//! memory, are left out where the kernel's source has `core`'s atomic types or fences, or volatile accesses, which could
//! make the code sound.

mod block;
pub(crate) mod cell;
pub(crate) mod copies;
pub(crate) mod memory;
mod order;
mod outputs;
mod plain_calls;
pub(crate) mod races;
pub(crate) mod running;
mod shape;
mod stall;
pub(crate) mod tiles;
mod warp;

use std::sync::{Mutex, PoisonError};
use std::vec::Vec;

use corosensei::stack::DefaultStack;
pub use order::Order;
pub use outputs::{Outputs, Pointer};
pub use shape::Shape;

/// Stacks that no thread is using. A launch holds the lock from start to end.
static STACKS: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());

/// The shape of a launch on the CPU.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is launched until `run` or `run_with`"]
pub struct Launch {
    block: Shape,
    grid: Shape,
    dynamic_shared_bytes: usize,
    early_exits: bool,
    race_checks: bool,
    order: Order,
    blocks_in_order: bool,
}

impl Launch {
    /// One block of this many threads, such as `256` or `(16, 16)`, with no dynamic shared memory.
    pub fn new(block: impl Into<Shape>) -> Self {
        Self {
            block: block.into(),
            grid: Shape::ONE,
            dynamic_shared_bytes: 0,
            early_exits: false,
            race_checks: true,
            order: Order::Forward,
            blocks_in_order: false,
        }
    }

    /// Sets the number of blocks.
    pub fn with_grid(self, grid: impl Into<Shape>) -> Self {
        Self { grid: grid.into(), ..self }
    }

    /// Sets each block's dynamic shared memory.
    pub fn with_dynamic_shared(self, bytes: usize) -> Self {
        Self { dynamic_shared_bytes: bytes, ..self }
    }

    /// Lets barriers and warp operations go on without the threads that have returned, as a GPU does.
    ///
    /// Without it they fail the test, because a barrier in a branch that only some threads take looks just the same.
    pub fn with_early_exits(self) -> Self {
        Self { early_exits: true, ..self }
    }

    /// Does not look for [races](self#races), which saves a large launch time and memory.
    pub fn without_race_checks(self) -> Self {
        Self { race_checks: false, ..self }
    }

    /// Sets [the order](self#the-order-of-threads) of the blocks, of a block's warps, and of a warp's lanes.
    pub fn with_order(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// Runs the blocks by rising index whatever the threads' order is, for a kernel whose blocks wait for earlier ones.
    pub fn with_blocks_in_order(self) -> Self {
        Self { blocks_in_order: true, ..self }
    }

    /// This launch forward, backward and shuffled. A test that checks its results after each does not rest on one order.
    pub fn orders(self) -> [Self; 3] {
        [Order::Forward, Order::Backward, Order::Shuffled(0)].map(|order| self.with_order(order))
    }

    /// Calls `kernel` once in every thread. The closure captures the arguments: values, slices, cells or raw pointers.
    ///
    /// # Panics
    ///
    /// If the kernel [fails](self#what-fails-a-test), if no GPU takes a launch of this shape, or inside another launch.
    #[track_caller]
    pub fn run(self, kernel: impl Fn()) {
        self.run_watching(&[], &kernel);
    }

    #[track_caller]
    fn run_watching(self, outputs: &[memory::Area], kernel: &dyn Fn()) {
        self.check();
        plain_calls::leave();
        let mut stacks = STACKS.lock().unwrap_or_else(PoisonError::into_inner);
        let has_rivals = self.grid.count() * self.block.count() > 1;
        let pointers = outputs.iter().copied().filter(|area| area.needs_watching).collect();
        copies::set_outputs(outputs);
        let _search = (self.race_checks && has_rivals).then(|| races::Search::start(self, pointers));
        let order = if self.blocks_in_order { Order::Forward } else { self.order };
        for index in order.turns(self.grid.count(), 0) {
            if let Err(failure) = block::run(&self, index, kernel, &mut stacks) {
                panic!("{failure}");
            }
        }
    }

    /// [`run`](Self::run) for a kernel that takes an [output](crate::output) or a [`Pointer`]. Give one, or a tuple of them,
    /// and each thread gets a handle of its own.
    ///
    /// A handle cannot leave its thread, where it could meet another:
    ///
    /// ```compile_fail,E0521
    /// use launchfit_device::{cpu::Launch, prelude::*};
    ///
    /// let (mut out, kept) = ([0; 2], Cell::new(None));
    /// Launch::new(2).run_with(Output::new(&mut out), |out| kept.set(Some(out)));
    /// ```
    #[track_caller]
    pub fn run_with<O: Outputs>(self, outputs: O, kernel: impl for<'thread> Fn(O::Handle<'thread>)) {
        let mut areas = Vec::new();
        outputs.written(&mut areas);
        // SAFETY: this owns the outputs, and each thread runs the closure once. The kernel takes any lifetime, so it cannot
        // put the handle where another thread would find it, and it cannot start a launch that divides it another way.
        self.run_watching(&areas, &|| kernel(unsafe { outputs.handle() }));
    }

    /// Calls `kernel` as one thread of this launch, and catches its panic. It is for the tests of the compiler.
    ///
    /// # Safety
    ///
    /// The indices are within the block and the grid. The kernel has no shared memory, and waits for no other thread.
    #[doc(hidden)]
    pub unsafe fn run_alone(self, thread: [u32; 3], block: [u32; 3], kernel: &dyn Fn()) -> std::thread::Result<()> {
        let ([x, y, z], [width, height, _]) = (thread, self.block.0);
        running::switch_to(Some(running::Place {
            thread_idx: shape::Position(thread),
            block_idx: shape::Position(block),
            block_dim: self.block,
            grid_dim: self.grid,
            lane: ((z * height + y) * width + x) % crate::warp::SIZE,
            warp_width: crate::warp::SIZE,
            dynamic_shared_bytes: 0,
            shares_turns: false,
        }));
        let result = std::panic::catch_unwind(core::panic::AssertUnwindSafe(kernel));
        running::switch_to(None);
        result
    }

    /// Safe code relies on these: `thread` assumes the limits, and an output on each thread having one index.
    #[track_caller]
    fn check(&self) {
        let Self { block, grid, dynamic_shared_bytes: bytes, .. } = *self;
        assert!(!running::in_launch(), "a kernel cannot start a launch");
        assert!(
            block.is_within([1024, 1024, 64]) && block.count() <= 1024,
            "no GPU launches a block of {block}: it has 1 to 1024 threads, and at most 64 along z"
        );
        assert!(
            grid.is_within([i32::MAX.cast_unsigned(), 65_535, 65_535]),
            "no GPU launches a grid of {grid}: it has 1 to 2147483647 blocks along x, and 1 to 65535 along y and z"
        );
        assert!(
            grid.count().checked_mul(block.count()).is_some_and(|threads| isize::try_from(threads).is_ok()),
            "a grid of {grid} with blocks of {block} has more threads than can be numbered"
        );
        let most = memory::MOST_DYNAMIC_BYTES;
        assert!(bytes <= most, "no GPU gives a block {bytes} bytes of dynamic shared memory: the most is {most}");
    }
}
