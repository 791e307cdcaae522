//! Chooses launches at the edges of what a kernel allows.
//!
//! If the compiler takes a check away on a condition that is too weak, it shows in the launch whose array is one element too
//! short. That length is found by running the kernel, so nothing here knows the compiler's conditions.

use fastrand::Rng;

use super::Signature;
use super::launch::{End, Launch, Place, Starts, Words};

/// For each kernel. Every one gives up to seven launches.
const SHAPES: usize = 12;
/// An array is long enough for most indices, and short enough for a usual launch.
const AMPLE: u64 = i32::MAX as u64;

pub fn launches(signature: &Signature, seed: u64, starts: Starts, run: &dyn Fn(&Words, &Place) -> End) -> Vec<Launch> {
    let (mut random, mut all) = (Rng::with_seed(seed), Vec::new());
    for round in 0..SHAPES {
        let mut ample = near(signature, &mut random);
        match round % 4 {
            2 => make_a_size_huge(&mut ample, &mut random),
            3 => move_far(&mut ample, 1 << (32 - round / 4 % 2), signature, &mut random),
            _ => {}
        }
        let (words, mut places) = (ample.words(starts), Vec::new());
        let ends = ample.places().into_iter().rev().map(|place| (place, run(&words, &place)));
        let is_too_long = ends.inspect(|it| places.extend((it.1 == End::Returns).then_some(it.0)));
        if is_too_long.into_iter().any(|it| it.1 == End::TakesTooLong) {
            continue;
        }
        let mut exact = ample.clone();
        for array in 0..4 {
            let with = |length| {
                let mut launch = ample.clone();
                launch.lengths[array] = length;
                launch
            };
            let suffices = |length, place: &Place| {
                let mut words = words;
                words[2 * array + 1] = length;
                run(&words, place) == End::Returns
            };
            let most = ample.lengths[array];
            exact.lengths[array] = places.iter().fold(0, |so_far, place| least(so_far, most, |it| suffices(it, place)));
            all.extend(exact.lengths[array].checked_sub(1).map(with));
        }
        if round % 4 == 0 {
            // Several checks of one thread fail here, and it must report the first.
            let lengths = exact.lengths.map(|length| length.saturating_sub(random.u64(..10)));
            all.push(Launch { lengths, ..exact.clone() });
        }
        all.extend([ample, exact]);
    }
    all
}

/// The least length between these that suffices, given that the greater does.
fn least(mut low: u64, mut high: u64, suffices: impl Fn(u64) -> bool) -> u64 {
    let mut step = 0;
    while low < high {
        let tried = (low + step).min(low.midpoint(high));
        (low, high) = if suffices(tried) { (low, tried) } else { (tried + 1, high) };
        step = (step * 4 + 1).min(high);
    }
    low
}

/// Small sizes, with a grid that mostly covers them.
fn near(signature: &Signature, random: &mut Rng) -> Launch {
    let sizes = [20, 6, 5].map(|most| if random.u8(..12) == 0 { random.u64(..2) } else { random.u64(1..=most) });
    let [width, height] = [0, 1].map(|axis| if random.u8(..6) == 0 { random.u64(1..9) } else { sizes[axis].max(1) });
    let (out, blocks) = match signature.is_flat() {
        true => ([if random.u8(..4) == 0 { width * height } else { width }, 1], [[8, 1, 1], [32, 1, 1], [5, 1, 1]]),
        false => ([width, height], [[8, 2, 1], [4, 4, 1], [5, 3, 1]]),
    };
    let unusual = (random.u8(..10) == 0).then_some([4, 2, 2]);
    let block = signature.required_block.or(unusual).unwrap_or(blocks[random.usize(..3)]);
    let [x, y] = [0, 1].map(|axis| (out[axis] as u32).div_ceil(block[axis]));
    let grid = [[x, y, 1], [x + 1, y, 1], [1, y, 1], [x, y + 1, 1], [x, y, 2]][random.usize(..16).saturating_sub(11)];
    Launch {
        block,
        grid,
        skipped: 0,
        sizes,
        lengths: Launch::longest(signature).map(|it| it.min(AMPLE)),
        out,
        out_skipped: 0,
    }
}

/// Sizes at which an index or a product of two passes a limit of some type.
fn make_a_size_huge(launch: &mut Launch, random: &mut Rng) {
    let (which, other) = (random.usize(..3), launch.sizes[random.usize(..3)].max(1));
    let edge = [1 << 16, 1 << 30, 1 << 31, (1 << 31) / other, 1 << 32, (1 << 32) / other, 1 << 63, 0_u64];
    launch.sizes[which] = edge[random.usize(..edge.len())].wrapping_add_signed(random.i64(-2..2));
}

/// Blocks whose threads have indices on both sides of `edge`, and a width that ends there or later.
fn move_far(launch: &mut Launch, edge: u64, signature: &Signature, random: &mut Rng) {
    let threads = u64::from(launch.block[0]);
    launch.skipped = (edge / threads) as u32 - random.u32(1..=launch.grid[0]);
    launch.sizes[0] = [edge - 1, edge - 1, edge, edge + 9][random.usize(..4)];
    if ["Output<u32>", "Plane<u32>"].contains(&&*signature.output.to_string()) && launch.block[2] == 1 {
        launch.grid = [launch.grid[0], 1, 1];
        launch.out = [u64::from(launch.grid[0]) * threads - random.u64(..2), 1];
        launch.out_skipped = u64::from(launch.skipped) * threads;
    }
    if random.u8(..4) > 0 {
        launch.lengths[0] = Launch::longest(signature)[0];
    }
}
