//! `ldmatrix` and `mma.sync`, with each lane holding the same part of a tile as on a GPU.

use core::array::from_fn;
use core::cell::RefCell;

use bytemuck::cast;

use super::cell::Cell;
use super::running::{Operation, meet};
use crate::mma::Factor;
use crate::thread::index_in_block;
use crate::vector::{Element, Vector};
use crate::warp::{SIZE, lane_id};

const LANES: usize = SIZE as usize;

/// What a lane shows the others. That is at most its 8 numbers of each of two tiles.
type Shown = [u32; 16];

std::thread_local! {
    static WARPS: RefCell<[[Shown; LANES]; 32]> = const { RefCell::new([[[0; 16]; LANES]; 32]) };
}

/// What every lane of the warp shows. Shuffles could do this, but would stop each thread dozens of times.
#[track_caller]
fn gather(own: Shown) -> [Shown; LANES] {
    let warp = index_in_block() as usize / LANES;
    WARPS.with_borrow_mut(|warps| warps[warp][lane_id() as usize] = own);
    let lanes = meet(Operation::Tile, u32::MAX, 0, 0).expect("a tile needs a warp: run the kernel with `cpu::Launch`");
    assert!(lanes == u32::MAX, "a tile needs all 32 lanes of a warp, and this warp has {}", lanes.count_ones());
    let all = WARPS.with_borrow(|warps| warps[warp]);
    // No lane may show its next values before all have read these.
    meet(Operation::Tile, u32::MAX, 0, 0);
    all
}

/// Each 8 lanes name the rows of a square, and each lane gets one word of every square.
///
/// # Safety
///
/// None is needed here. The GPU's `row` must be in shared memory.
#[track_caller]
pub(crate) unsafe fn load<T: Element, const TRANSPOSED: bool>(row: &Cell<Vector<T>>) -> [u32; 4] {
    let rows = gather(cast([row.get(); 4]));
    let (group, place) = (lane_id() as usize / 4, lane_id() as usize % 4);
    let half = |row: usize| rows[row][group / 2] >> (group % 2 * 16) & 0xFFFF;
    from_fn(|square| match TRANSPOSED {
        false => rows[8 * square + group][place],
        true => half(8 * square + 2 * place) | half(8 * square + 2 * place + 1) << 16,
    })
}

/// It adds in `f64` and rounds once.
#[track_caller]
pub(crate) fn add_product<T: Factor>(sums: &mut [f32; 8], a: [u32; 4], b: [u32; 4]) {
    let lanes: [[f32; 16]; LANES] = cast(gather(cast([a.map(T::widen), b.map(T::widen)])));
    let (group, place) = (lane_id() as usize / 4, lane_id() as usize % 4);
    for (index, sum) in sums.iter_mut().enumerate() {
        let (in_a, in_b) = (index / 2 % 2 * 2, 8 + index / 4 * 4);
        let (mut total, mut lane) = (f64::from(*sum), 0);
        // In a debug build, where tests run, iterators would take several times as long.
        while lane < 4 {
            let (a, b) = (&lanes[4 * group + lane], &lanes[4 * (2 * place + index % 2) + lane]);
            total += a[in_a] as f64 * b[in_b] as f64 + a[in_a + 1] as f64 * b[in_b + 1] as f64;
            total += a[in_a + 4] as f64 * b[in_b + 2] as f64 + a[in_a + 5] as f64 * b[in_b + 3] as f64;
            lane += 1;
        }
        *sum = total as f32;
    }
}
