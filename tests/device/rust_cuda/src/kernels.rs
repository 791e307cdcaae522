//! A kernel for each module of `cuda_std`.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{AcqRel, Relaxed, SeqCst};

use cuda_std::atomic::{AtomicF32, BlockAtomicF64, SystemAtomicF32, intrinsics as atomics, mid};
use cuda_std::glam::{Mat3, Vec3};
use cuda_std::prelude::*;
use cuda_std::ptr::AddressSpace;
use cuda_std::warp::{self, WarpReductionOp};
use cuda_std::{FloatExt, GpuFloat, address_space, bf16, gpu_only, intrinsics, mem, misc, ptr, shared_array};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use sha2::{Digest, Sha256};

#[cfg(all(target_os = "cuda", any(not(target_feature = "compute_70"), target_feature = "compute_80")))]
compile_error!("the default architecture is compute_75");

/// The side of a block of [`product`].
pub const TILE: usize = 16;

/// The sizes of a product.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Shape {
    /// Of the result.
    pub rows: u32,
    /// Of the result.
    pub columns: u32,
    /// The length of each sum.
    pub depth: u32,
}

/// `c = a b`, through tiles in shared memory.
#[kernel]
pub unsafe fn product(a: &[f32], b: &[f32], c: *mut f32, shape: Shape) {
    #[address_space(shared)]
    static mut TILES: [[[MaybeUninit<f32>; TILE]; TILE]; 2] = [[[MaybeUninit::uninit(); TILE]; TILE]; 2];

    let (within, at) = (thread::thread_idx(), thread::index_2d());
    let element = |matrix: &[f32], row, column, rows, columns| {
        if row < rows && column < columns { matrix[(row * columns + column) as usize] } else { 0.0 }
    };
    let (x, y, mut sum) = (within.x as usize, within.y as usize, 0.0);
    for start in (0..shape.depth).step_by(TILE) {
        unsafe {
            TILES[0][y][x].write(element(a, at.y, start + within.x, shape.rows, shape.depth));
            TILES[1][y][x].write(element(b, start + within.y, at.x, shape.depth, shape.columns));
            thread::sync_threads();
            sum += (0..TILE).map(|k| TILES[0][y][k].assume_init() * TILES[1][k][x].assume_init()).sum::<f32>();
            thread::sync_threads();
        }
    }
    if at.y < shape.rows && at.x < shape.columns {
        unsafe { *c.add((at.y * shape.columns + at.x) as usize) = sum };
    }
}

/// Each thread hashes as many bytes as its index.
#[kernel]
pub unsafe fn hashes(text: &[u8], out: *mut [u8; 32]) {
    let len = thread::index() as usize;
    if let Some(text) = text.get(..len) {
        unsafe { *out.add(len) = Sha256::digest(text).into() };
    }
}

/// Integers that must be the CPU's: 128-bit arithmetic, a generator, narrow floats and the heap.
pub fn exact(seed: u64) -> [u128; 8] {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let [a, b] =
        [0, seed % 100].map(|shift| (u128::from(random.next_u64()) << 64 | u128::from(random.next_u64())) >> shift);
    let narrow = f16::from_f32(seed as f32 / 7.0) * f16::from_f32(0.3);
    let words: Vec<Box<u64>> = (0..seed % 5).map(|_| Box::new(random.next_u64())).collect();
    [
        a.wrapping_mul(b),
        a / b + a % b,
        (a as i128 / b as i128) as u128,
        (a as f64).to_bits().into(),
        (b as f32 * 0.5) as u128,
        narrow.to_bits().into(),
        bf16::from_f32(narrow.to_f32()).to_bits().into(),
        words.iter().map(|word| u128::from(**word)).sum(),
    ]
}

/// Floats that must be near the CPU's.
pub fn near(x: f32) -> [f32; 8] {
    let turned = (Mat3::from_rotation_z(x) * Vec3::new(1.0, 2.0, x)).normalize();
    [
        turned.x,
        turned.z,
        libm::expf(x),
        num_traits::Float::cosh(x),
        GpuFloat::powf(x, 1.5),
        GpuFloat::rem_euclid(-x, 0.7),
        x.error_function(),
        x.norm_cdf(),
    ]
}

/// [`exact`] and [`near`], for each thread's index.
#[kernel]
pub unsafe fn libraries(exact_out: *mut [u128; 8], near_out: *mut [f32; 8]) {
    let i = thread::index_1d() as usize;
    unsafe { (*exact_out.add(i), *near_out.add(i)) = (exact(i as u64), near(i as f32 / 64.0)) };
}

/// Each of 32 lanes writes what the warp and the block give it.
#[kernel]
pub unsafe fn lanes(out: *mut [u32; 14]) {
    let (lane, all) = (warp::lane_id(), u32::MAX);
    let pack = |(value, is_valid): (u32, bool)| value + 100 * u32::from(is_valid);
    unsafe {
        warp::sync_warp(all);
        *out.add(lane as usize) = [
            pack(warp::warp_shuffle_up(all, lane, 3, 8)),
            pack(warp::warp_shuffle_down(all, lane, 3, 8)),
            pack(warp::warp_shuffle_xor(all, lane, 8, 8)),
            pack(warp::warp_shuffle_idx(all, lane, 5, 16)),
            (warp::warp_shuffle_xor(all, u128::from(lane) << 100, 1, 32).0 >> 100) as u32,
            warp::warp_vote_ballot(all, lane < 3),
            u32::from(warp::warp_vote_any(all, lane == 9)) + 2 * u32::from(warp::warp_vote_all(all, lane < 31)),
            warp::warp_match_any(all, (lane / 16) as f32 / 4.0),
            warp::warp_match_all(all, 7_i64).unwrap_or(0) ^ warp::warp_match_all(all, lane).unwrap_or(1),
            warp::warp_reduce(0xFFFF << (lane & 16), lane, WarpReductionOp::Add),
            warp::warp_reduce(all, 5 - lane as i32, WarpReductionOp::Min) as u32,
            thread::sync_threads_count(lane % 4),
            thread::sync_threads_and(lane) + 2 * thread::sync_threads_or(lane),
            u32::from(thread::first()) + thread::warp_size(),
        ];
    }
}

/// The host sets this.
#[address_space(constant)]
#[unsafe(no_mangle)]
pub static mut STEP: f32 = 1.0;
/// The host reads this.
#[address_space(global)]
#[unsafe(no_mangle)]
pub static TOTAL: AtomicF32 = AtomicF32::new(0.0);

/// One block uses each kind of memory and of atomic.
#[kernel]
pub unsafe fn memories(system: &SystemAtomicF32, words: *mut u32, out: *mut [f64; 12]) {
    unsafe {
        let (sum, dynamic) = (shared_array![BlockAtomicF64; 1], cuda_std::shared::dynamic_shared_mem::<u32>());
        if thread::first() {
            sum.write(BlockAtomicF64::new(0.0));
            *dynamic = 41;
        }
        thread::sync_threads();
        (*sum).fetch_sub(0.5, AcqRel);
        TOTAL.fetch_add(STEP, Relaxed);
        system.fetch_add(1.0, SeqCst);
        mid::atomic_fetch_max_u32_device(words, AcqRel, thread::index());
        atomics::atomic_fetch_inc_release_u32_system(words.add(1));
        mid::atomic_compare_and_swap_u32_block(words.add(2), 0, 9, SeqCst);
        thread::device_fence();
        thread::sync_threads();
        if thread::first() {
            *out = only_here((*sum).load(SeqCst), dynamic, words);
        }
    }
}

#[gpu_only]
unsafe fn only_here(sum: f64, dynamic: *const u32, words: *const u32) -> [f64; 12] {
    let started = misc::clock();
    thread::nanosleep(100);
    misc::profiler_counter(3);
    unsafe {
        let in_shared = ptr::convert_generic_to_specific_address_space(dynamic, AddressSpace::Shared);
        [
            sum,
            (*ptr::convert_specific_address_space_to_generic(in_shared, AddressSpace::Shared)).into(),
            u8::from(ptr::is_in_address_space(dynamic, AddressSpace::Shared)).into(),
            u8::from(ptr::is_in_address_space(words, AddressSpace::Shared)).into(),
            u8::from(ptr::is_in_address_space(&raw const STEP, AddressSpace::Constant)).into(),
            mem::dynamic_smem_size().into(),
            u8::from(mem::total_smem_size() > mem::dynamic_smem_size() && misc::clock() > started).into(),
            intrinsics::popc(255).into(),
            intrinsics::fadd_ru(STEP, 1e-9).into(),
            (sum / 8.0).cospi(),
            GpuFloat::round((STEP + 2.0).gamma()).into(),
            sum.frexp().0 + f64::from(sum.frexp().1),
        ]
    }
}

/// Prints a line, and then fails unless `expected` is 2.
#[kernel]
pub unsafe fn speaks(expected: u32) {
    let name = format!("{:>4}", "é");
    cuda_std::println!("{name} is 100%s {:?}", (1.5, [expected]));
    cuda_std::assert_ne!(name, "");
    cuda_std::assert_eq!(1 + 1, expected, "in {}", "speaks");
}
