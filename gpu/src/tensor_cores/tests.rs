use launchfit_device::cpu::Launch;
use launchfit_device::vector::Vector;

use super::order::Place;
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

/// The columns that the busiest cluster multiplies. It panics unless the tiles cover C once.
fn most_columns(m: u32, n: u32, clusters: u32) -> u32 {
    let shares = share::Shares::new(Size { m, n, k: 1 }, clusters);
    let mut places = Vec::from_iter((0..shares.tiles()).map(|number| (shares.place(number, 0), number)));
    places.sort_by_key(|(place, _)| place.left);
    let (mut ends, mut loads) = (vec![0; m.div_ceil(256) as usize], vec![0; clusters as usize]);
    for (Place { top, left, columns }, number) in places {
        let lower = shares.place(number, 1);
        assert_eq!((top % 256, top + 128, left, columns), (0, lower.top, lower.left, lower.columns));
        assert!((128..=256).contains(&columns) && columns.is_multiple_of(16) && left < n);
        assert_eq!(ends[top as usize / 256], left, "{m} x {n} for {clusters}");
        ends[top as usize / 256] += columns;
        loads[(number % clusters) as usize] += columns;
    }
    assert!(ends.iter().all(|&end| end >= n), "{m} x {n} for {clusters}");
    loads.into_iter().max().unwrap()
}

#[test]
fn shares_cover_any_size_and_never_take_longer_than_whole_tiles() {
    for clusters in [1, 3, 57, 66] {
        for m in [0, 1, 256, 257, 2304, 5000, 9000] {
            for n in (0..600).chain((600..20_000).step_by(211)) {
                let rounds = (u32::div_ceil(m, 256) * u32::div_ceil(n, 256)).div_ceil(clusters);
                assert!(most_columns(m, n, clusters) <= 256 * rounds);
            }
        }
    }
}

#[test]
fn shares_are_even() {
    for (side, clusters) in [(3072, 66), (4096, 66), (8192, 66), (4096, 57), (8192, 57)] {
        let even = side / 256 * side / clusters;
        assert!(most_columns(side, side, clusters) <= even + even / 50, "{side} for {clusters}");
    }
    // The mean is 3,972 columns, and this is the next multiple of 16.
    assert_eq!(most_columns(8192, 8192, 66), 3984);
}
