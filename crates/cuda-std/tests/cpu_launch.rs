//! Kernels in rust-cuda's style, launched on the CPU.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;
use std::panic::catch_unwind;

use cuda_std::atomic::AtomicF32;
use cuda_std::cpu::Launch;
use cuda_std::{address_space, kernel, shared, thread, warp};

const TILE: usize = 8;

/// # Safety
///
/// `out` is as long as `input`, and the launch has a block of `TILE` by `TILE` for each tile.
#[kernel]
unsafe fn transpose(input: &[u32], out: *mut u32, width: usize) {
    #[address_space(shared)]
    static mut VALUES: [MaybeUninit<u32>; TILE * TILE] = [MaybeUninit::uninit(); TILE * TILE];

    let height = input.len() / width;
    let (x, y) = (thread::thread_idx_x() as usize, thread::thread_idx_y() as usize);
    let (left, top) = (thread::block_idx_x() as usize * TILE, thread::block_idx_y() as usize * TILE);
    if left + x < width && top + y < height {
        // SAFETY: the slot is this thread's own.
        unsafe { VALUES[y * TILE + x] = MaybeUninit::new(input[(top + y) * width + left + x]) };
    }
    thread::sync_threads();
    if left + y < width && top + x < height {
        // SAFETY: the slot was written before the barrier, and the element is this thread's own.
        unsafe { *out.add((left + y) * height + top + x) = VALUES[x * TILE + y].assume_init() };
    }
}

/// # Safety
///
/// The block is whole warps, with a float of dynamic shared memory for each.
#[kernel]
unsafe fn sum(input: &[f32], total: &AtomicF32) {
    let (me, of_warps) = (thread::thread_idx_x() as usize, shared::dynamic_shared_mem::<f32>());
    let mut value = input.get(thread::index_1d() as usize).copied().unwrap_or(0.0);
    for delta in [16, 8, 4, 2, 1] {
        // SAFETY: every lane makes the call.
        value += unsafe { warp::warp_shuffle_down(u32::MAX, value, delta, 32) }.0;
    }
    if warp::lane_id() == 0 {
        // SAFETY: the slot is this warp's own.
        unsafe { *of_warps.add(me / 32) = value };
    }
    thread::sync_threads();
    if me < thread::block_dim_x() as usize / 32 {
        // SAFETY: the slot was written before the barrier.
        total.fetch_add(unsafe { *of_warps.add(me) }, Relaxed);
    }
}

#[test]
fn parallel_tests_share_a_tiled_kernels_static() {
    let check = |first: u32| {
        let (input, mut out) = (Vec::from_iter(first..first + 21 * 13), vec![0; 21 * 13]);
        let address = out.as_mut_ptr();
        // SAFETY: the lengths are equal, and the grid covers the matrix.
        Launch::new((8, 8)).with_grid((3, 2)).run(|| unsafe { transpose(&input, address, 21) });
        assert_eq!(out, Vec::from_iter((0..21 * 13).map(|i| first + i % 13 * 21 + i / 13)));
    };
    std::thread::scope(|scope| (0..8).for_each(|test| _ = scope.spawn(move || check(test * 1000))));
}

#[test]
fn a_shuffle_reduction_counts_each_value_once() {
    for len in [3, 1000] {
        let (input, total) = (Vec::from_iter((1..=len).map(|i| i as f32)), AtomicF32::new(0.0));
        // SAFETY: there are four warps and four floats.
        Launch::new(128).with_grid(8).with_dynamic_shared(16).run(|| unsafe { sum(&input, &total) });
        assert_eq!(total.load(Relaxed), (len * (len + 1) / 2) as f32);
    }
}

#[test]
fn a_call_that_some_threads_skip_names_the_kernels_line() {
    // SAFETY: on the CPU a lane that is missing only fails the launch.
    let calls: [(fn(), u32); 10] = unsafe {
        [
            (|| thread::sync_threads(), line!()),
            (|| _ = thread::sync_threads_count(1), line!()),
            (|| _ = thread::sync_threads_and(1), line!()),
            (|| _ = thread::sync_threads_or(1), line!()),
            (|| warp::sync_warp(!0), line!()),
            (|| _ = warp::warp_vote_any(!0, true), line!()),
            (|| _ = warp::warp_shuffle_xor(!0, 1.0_f64, 1, 32), line!()),
            (|| _ = warp::warp_match_any(!0, 1_u32), line!()),
            (|| _ = warp::warp_match_all(!0, 1_u32), line!()),
            (|| _ = warp::warp_reduce(!0, 1_u32, warp::WarpReductionOp::Add), line!()),
        ]
    };
    for (call, line) in calls {
        let failure = catch_unwind(|| Launch::new(32).run(|| _ = (warp::lane_id() < 8).then(call))).unwrap_err();
        let message: &String = failure.downcast_ref().unwrap();
        assert!(message.contains(&format!("{}:{line}:", file!())), "{message}");
    }
}
