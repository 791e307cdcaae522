//! Threads, warps, atomics and shared cells.

use core::cell::Cell;

use launchfit_device::atomic::{self, AtomicAdd, AtomicInteger};
use launchfit_device::math::Float;
use launchfit_device::vector::{self, Vector};
use launchfit_device::{kernel, shared, thread, warp};

/// What each thread of [`lanes`] writes.
pub const LANE_RESULTS: usize = 9;

/// Each thread writes what the warp operations give it.
#[kernel]
pub fn lanes(out: &[[Cell<i64>; LANE_RESULTS]]) {
    let me = thread::thread_idx_x();
    let results = [
        warp::ballot(me.is_multiple_of(3)).into(),
        i64::from(warp::any(me == 33)) + 2 * i64::from(warp::all(me >= 32)),
        warp::shuffle(i64::from(me) << 33, 1),
        warp::shuffle_up(me as f32, 2) as i64,
        warp::shuffle_down(f64::from(me), 3) as i64,
        warp::shuffle_xor(-(me as i32), 1).into(),
        warp::scan(me, |a, b| a + b).into(),
        warp::last_lane().into(),
        warp::lanes_below().into(),
    ];
    warp::sync_warp();
    for (cell, result) in out[me as usize].iter().zip(results) {
        cell.set(result);
    }
}

/// Each thread writes its twelve coordinates into the row of its place in the grid.
#[kernel]
pub fn coordinates(out: &[[Cell<u32>; 12]], next: &Cell<u32>) {
    use thread::*;
    let values = [
        thread_idx_x(),
        thread_idx_y(),
        thread_idx_z(),
        block_idx_x(),
        block_idx_y(),
        block_idx_z(),
        block_dim_x(),
        block_dim_y(),
        block_dim_z(),
        grid_dim_x(),
        grid_dim_y(),
        grid_dim_z(),
    ];
    for (cell, value) in out[next.fetch_add(1) as usize].iter().zip(values) {
        cell.set(value);
    }
}

shared! {
    static NARROW: [Cell<i32>; 8];
    static WIDE: [Cell<i64>; 8];
    static SINGLE: Cell<f32>;
    static DOUBLE: Cell<f64>;
}

fn every_atomic<T: From<i32> + Copy>(cells: &[impl AtomicAdd<T> + AtomicInteger<T>]) {
    let me = thread::thread_idx_x() as i32;
    cells[0].fetch_add((-me).into());
    cells[1].fetch_max((me - 5).into());
    cells[2].fetch_min((me - 5).into());
    cells[3].fetch_and((!(1 << (me % 2))).into());
    cells[4].fetch_or((me << 4).into());
    cells[5].fetch_xor(me.into());
    cells[6].exchange((-9).into());
    if cells[7].compare_exchange(7.into(), 8.into()).is_ok() {
        cells[0].fetch_add(1_000_000.into());
    }
}

/// One block applies every atomic to cells that start as 7: the first half in global memory, the second through shared.
#[kernel]
pub fn atomics(narrow: &[Cell<i32>], wide: &[Cell<i64>], singles: &[Cell<f32>], doubles: &[Cell<f64>]) {
    for i in thread::block_stride(8) {
        NARROW[i].set(7);
        WIDE[i].set(7);
    }
    if thread::thread_idx_x() == 0 {
        SINGLE.set(7.0);
        DOUBLE.set(7.0);
    }
    thread::sync_threads();
    every_atomic(narrow);
    every_atomic(wide);
    every_atomic(&*NARROW);
    every_atomic(&*WIDE);
    singles[0].fetch_add(Float::sqrt(0.25_f32));
    doubles[0].fetch_add(Float::sqrt(0.25_f64));
    SINGLE.fetch_add(0.5);
    DOUBLE.fetch_add(0.5);
    atomic::fence();
    thread::sync_threads();
    for i in thread::block_stride(8) {
        narrow[8 + i].set(NARROW[i].get());
        wide[8 + i].set(WIDE[i].get());
    }
    if thread::thread_idx_x() == 0 {
        singles[1].set(SINGLE.get());
        doubles[1].set(DOUBLE.get());
    }
}

/// Reverses 64 bytes through dynamic shared memory: in as vectors, out as bytes. The last element of `out` is that
/// memory's size.
#[kernel]
pub fn reverse(input: &[u8], out: &[Cell<u8>]) {
    let (vectors, _) = vector::split(input);
    for i in thread::block_stride(vectors.len()) {
        // SAFETY: the input is in global memory, and nothing writes it.
        shared::dynamic::<Vector<u8>>()[i].set(unsafe { vectors[i].load_once() });
    }
    thread::sync_threads();
    let bytes = shared::dynamic::<u8>();
    for i in thread::block_stride(input.len()) {
        out[i].set(bytes[input.len() - 1 - i].get());
    }
    if thread::thread_idx_x() == 0 {
        out[input.len()].set(bytes.len() as u8);
    }
}
