use launchfit_device::cpu::Launch;
use launchfit_device::vector::Vector;

use super::*;

type Step = fn(&[bf16], &[bf16], &[Cell<bf16>], Size);

/// Rows of `value(row, column)` that are padded with NaN, and one vector more.
fn matrix(rows: u32, columns: u32, value: impl Fn(usize, usize) -> f32) -> Vec<Vector<bf16>> {
    let element = |at: usize| match (at.checked_div(pitch(columns)), at.checked_rem(pitch(columns))) {
        (Some(row), Some(column)) if row < rows as usize && column < columns as usize => value(row, column),
        _ => f32::NAN,
    };
    let vector = |first: usize| Vector(core::array::from_fn(|i| bf16::from_f32(element(first + i))));
    (0..=rows as usize * pitch(columns)).step_by(8).map(vector).collect()
}

fn elements(vectors: &mut [Vector<bf16>]) -> &mut [bf16] {
    // SAFETY: a vector is 8 elements.
    unsafe { core::slice::from_raw_parts_mut(vectors.as_mut_ptr().cast(), 8 * vectors.len()) }
}

/// A small whole number, so that every sum is exact.
fn factor(seed: u32, row: usize, term: usize) -> f32 {
    ((row as u32 * 1009 + term as u32 + seed).wrapping_mul(2_654_435_761) >> 29) as f32 - 4.0
}

fn check(step: Step, launch: Launch, (m, n, k): (u32, u32, u32)) {
    let (mut a, mut b) = (matrix(m, k, |i, term| factor(1, i, term)), matrix(n, k, |j, term| factor(77, j, term)));
    let sum = |i, j| (0..k as usize).fold(0.0, |sum, term| sum + factor(1, i, term) * factor(77, j, term));
    let (mut c, mut expected) = (matrix(m, n, |_, _| 0.5), matrix(m, n, sum));
    let (a, b, cells) = (&*elements(&mut a), &*elements(&mut b), Cell::from_mut(elements(&mut c)).as_slice_of_cells());
    launch.run(|| step(a, b, cells, Size { m, n, k }));
    let differs = |(got, expected): (&Cell<bf16>, &mut bf16)| got.get().to_bits() != expected.to_bits();
    assert_eq!(cells.iter().zip(elements(&mut expected)).position(differs), None, "{m} x {n} x {k}");
}

#[test]
fn naive_multiplies_any_size() {
    for size in [(0, 0, 0), (1, 1, 1), (3, 2, 0), (130, 131, 19)] {
        check(naive::multiply, Launch::new((64, 2)).with_grid(3), size);
    }
}

#[test]
fn pipelined_multiplies_any_size() {
    // A block takes a second tile in one of these, and uses a stage again in another.
    for size in [(0, 0, 0), (3, 2, 0), (260, 129, 3), (70, 77, 139)] {
        check(
            pipelined::multiply,
            Launch::new(stages::THREADS as u32).with_grid(3).with_dynamic_shared(96 << 10),
            size,
        );
    }
}

#[test]
fn shares_take_each_step_once_and_are_even() {
    for (clusters, steps) in [(1, 4), (3, 7), (3, 40), (57, 9), (66, 64), (66, 128)] {
        for tiles in 0..4 * clusters + 2 {
            // For each tile, how far it has got and who took it there.
            let (mut done, mut loads) = (vec![(0, 0); tiles as usize], Vec::new());
            for own in 0..clusters {
                let share = share::Share::new(tiles, steps, (own, clusters));
                let mut load = 0;
                for (tile, end) in share.started() {
                    assert!(done[tile as usize].0 == 0 && end >= 4);
                    (done[tile as usize], load) = ((end, own), load + end);
                }
                if let Some((tile, first)) = share.tail() {
                    assert!(done[tile as usize] == (first, own - 1) && steps - first >= 4);
                    (done[tile as usize], load) = ((steps, own), load + steps - first);
                }
                loads.push(load);
            }
            assert!(done.iter().all(|tile| tile.0 == steps), "{tiles} tiles of {steps} for {clusters}");
            let most = loads.into_iter().max().unwrap();
            assert!(tiles < clusters || most <= (tiles * steps).div_ceil(clusters) + 16, "{tiles} of {steps}: {most}");
        }
    }
}
