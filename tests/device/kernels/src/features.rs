//! Outputs, reductions, memories, parameters and the heap.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::hint::black_box;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use bytemuck::{Pod, Zeroable};
use launchfit_device::prelude::*;
use launchfit_device::warp::Lanes;

/// Adds 1 to every element of each, so that a second visit shows.
#[kernel]
pub fn visit(all: Output<u32>, cells: &[Cell<u32>], rows: Rows<u32, PerBlock>, plane: Plane<u32>) {
    all.into_iter().for_each(|(_, element)| *element += 1);
    thread::grid_stride(cells.len()).for_each(|i| _ = cells[i].fetch_add(1));
    rows.into_iter().flat_map(|row| row.1).for_each(|(_, element)| *element += 1);
    plane.own().into_iter().for_each(|element| *element += 1);
}

/// Adds to each element its own index.
#[kernel]
pub fn visit_by_warp(rows: Rows<u32, PerWarp>) {
    let width = rows.width();
    for (row, mine) in rows {
        mine.for_each(|(column, element)| *element += (row * width + column) as u32);
    }
}

/// Ten bytes, so that its last word is not whole.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Best {
    score: u16,
    thread: u16,
    rest: [u16; 3],
}

/// Each thread writes what reductions over its warp, its block and some lanes give it.
#[kernel]
pub fn reductions(out: Output<[u32; 8]>) {
    let me = thread::index_in_block();
    let mine = Best { score: (me * 37 % 1031) as u16, thread: me as u16, rest: [1, 2, me as u16] };
    let best = block::reduce(mine, |a, b| if a.score > b.score { a } else { b });
    let odd = Lanes::from_mask(warp::ballot(me % 2 == 1));
    let results = [
        warp::sum(me),
        block::sum(me),
        block::sum(f64::from(me) * 2.0) as u32,
        u32::from(best.thread) + u32::from(best.rest[2]),
        block::count(me.is_multiple_of(3)),
        u32::from(block::any(me == 40)) + 2 * u32::from(block::all(me < 40)),
        if me % 2 == 1 { odd.shuffle(me, 1) } else { 0 },
        Lanes::ALL.matching(u64::from(me / 4) << 40).mask(),
    ];
    *out.own().unwrap().1 = results;
}

/// One thread in every `gone` returns. Each other one writes two scans, the second of which is not commutative.
#[kernel(max_threads = 1024)]
pub fn scans(out: Output<[u32; 2]>, gone: u32) {
    let me = thread::index_in_block();
    if !(me + 1).is_multiple_of(gone) {
        *out.own().unwrap().1 = [block::scan(me, |a, b| a + b), block::scan(me + 1, |first, _| first)];
    }
}

/// Adds up a column of `x`, in steps of the block's width, and the element to the right. It has a body for usual launches.
#[kernel]
pub fn columns(x: &[u32], out: Plane<u32>) {
    let ((column, row), width, height) = (thread::index_2d(), out.width(), out.height());
    if let Some(out) = out.own() {
        let below = (row..height).step_by(thread::block_dim_x() as usize).map(|row| x[row * width + column]);
        *out = below.sum::<u32>() + x[row * width + (column + 1).min(width - 1)];
    }
}

/// Does not know which memory its cell is in.
#[inline(never)]
fn count_anywhere(cell: &Cell<usize>, atomic: &AtomicU32) {
    cell.fetch_add(2);
    atomic.fetch_add(3, AcqRel);
    let _ = atomic.compare_exchange(u32::MAX, 0, SeqCst, Acquire);
}

/// Atomics on the stack, in shared memory and in global memory, from one block.
#[kernel]
pub fn atomics_anywhere(cells: &[Cell<usize>; 3], words: &[AtomicU32; 4], bytes: &[AtomicU8; 4], wide: &AtomicU64) {
    shared! {
        static CELL: Cell<usize>;
        static ATOMIC: AtomicU32;
    }
    let me = thread::index_in_block();
    if me == 0 {
        CELL.set(0);
        ATOMIC.store(0, Relaxed);
    }
    thread::sync_threads();
    let (own_cell, own_atomic) = (Cell::new(0), AtomicU32::new(0));
    own_cell.fetch_add(1);
    own_atomic.store(1, Release);
    for (cell, atomic) in [(&own_cell, &own_atomic), (&*CELL, &*ATOMIC), (&cells[0], &words[0])] {
        count_anywhere(black_box(cell), black_box(atomic));
    }
    cells[1].fetch_add(own_cell.get());
    words[1].fetch_add(own_atomic.load(SeqCst), Release);
    words[3].fetch_sub(1, SeqCst);
    bytes[1].fetch_add(1, AcqRel);
    bytes[2].fetch_or(1 << (me % 8), Acquire);
    wide.fetch_max(u64::from(me) << 40, Relaxed);
    thread::sync_threads();
    if me == 0 {
        cells[2].set(CELL.get());
        words[2].store(ATOMIC.load(Acquire), SeqCst);
    }
}

/// The largest and the smallest of `values`.
#[kernel(max_threads = 128, instances(extremes_f32 = <f32>, extremes_f64 = <f64>))]
pub fn extremes<T: Float>(values: &[T], largest: &Cell<T>, smallest: &Cell<T>) {
    for i in thread::grid_stride(values.len()) {
        largest.fetch_max(values[i]);
        smallest.fetch_min(values[i]);
    }
}

constant! {
    /// The host changes these.
    static WEIGHTS: [f32; 4] = [1.0, 2.0, 3.0, 4.0];
}

/// A parameter with a pointer and padding in it.
#[repr(C)]
pub struct Settings<'a> {
    /// Narrow, before something wide.
    pub small: i8,
    /// In global memory.
    pub first: &'a f32,
    /// Last.
    pub scale: f32,
}

type Values<'a> = &'a [f32];

/// Writes its arguments, and what it makes of an empty slice.
#[kernel]
#[allow(clippy::too_many_arguments)]
pub fn parameters<'a>(
    (narrow, yes): (i16, i16),
    settings: Settings<'a>,
    tiny: i8,
    flag: bool,
    values: Values<'a>,
    wide: u128,
    empty: &[f32],
    out: &Cell<[f32; 9]>,
) {
    out.set([
        f32::from(narrow) + f32::from(yes),
        f32::from(settings.small) + *settings.first * settings.scale,
        tiny.into(),
        f32::from(u8::from(flag)),
        values.iter().sum(),
        (wide >> 100) as f32,
        f32::from(u8::from(black_box(empty.get(0..)).is_some())),
        WEIGHTS[values.len()],
        math::fast::exp(WEIGHTS[0]),
    ]);
}

/// Copies and fills that are too long to be unrolled, and one whose length is not known.
#[kernel]
pub fn copies(rows: &[[u32; 301]], len: usize, out: Output<[u32; 301]>) {
    for (i, out) in out {
        let mut row = [0x0707_0707; 301];
        row[..len].copy_from_slice(&rows[i][..len]);
        row[i] += 1;
        *out = row;
    }
}

/// Builds collections on the heap.
#[kernel]
pub fn collections(out: Output<[usize; 3]>) {
    #[repr(align(256))]
    struct Aligned(usize);

    for (i, out) in out {
        let mut squares = Vec::new();
        (0..i).for_each(|k| squares.push(k * k));
        let boxed = black_box(Box::new(Aligned(i)));
        *out = [squares.iter().sum(), squares.len(), boxed.0 + (&raw const *boxed).addr() % 256];
    }
}
