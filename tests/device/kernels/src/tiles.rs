//! Tensor-core tiles and asynchronous copies.

use core::hint::black_box;

use launchfit_device::mma::{A, B, Factor, Sums};
use launchfit_device::prelude::*;
use launchfit_device::vector::{Vector, split};

/// A tile's 16 rows of two vectors, copied to shared memory.
fn staged<T: Factor>(values: &[T], memory: &'static [Cell<Vector<T>>; 32]) -> &'static [Cell<Vector<T>>; 32] {
    let lane = warp::lane_id() as usize;
    copy::start(&memory[lane], &split(values).0[lane]);
    copy::wait_all();
    warp::sync_warp();
    memory
}

/// `a * transpose(b)` four times over, with each tile made in both ways, and then marked with each sum's place.
#[kernel(instances(products_f16 = <f16>, products_bf16 = <bf16>, products_tf32 = <f32>))]
pub fn products<T: Factor>(a: &[T], b: &[T], out: &[Cell<f32>]) {
    let [of_a, of_b] = shared!([[Cell<Vector<T>>; 32]; 2]);
    let (of_a, of_b) = (staged(a, of_a), staged(b, of_b));
    let mut sums = Sums::ZERO;
    for a in [A::load(|row, half| &of_a[2 * row + half]), A::from_fn(|row, term| a[row * T::TERMS + term])] {
        for b in [B::load(|row, half| &of_b[2 * row + half]), B::from_fn(|row, term| b[row * T::TERMS + term])] {
            sums.add_product(a, b);
        }
    }
    let marked = sums.map(|row, column, sum| sum + (row * 32 + column) as f32);
    marked.for_each(|row, column, sum| out[row * 16 + column].set(sum));
}

/// `transpose(a) * b`, stored as vectors.
#[kernel]
pub fn transposed(a: &[f16], b: &[f16], out: &[Cell<f32>]) {
    let [of_a, of_b] = shared!([[Cell<Vector<f16>>; 32]; 2]);
    let (of_a, of_b) = (staged(a, of_a), staged(b, of_b));
    let mut sums = Sums::ZERO;
    let a = A::load_transposed(|term, half| &of_a[2 * term + half]);
    sums.add_product(a, B::load_transposed(|term, half| &of_b[2 * term + half]));
    let (row, column, vector) = sums.to_vector(f16::from_f32);
    for (cell, value) in out[row * 16 + column..].iter().zip(*vector) {
        cell.set(value.into());
    }
}

constant! {
    static IN_CONSTANT_MEMORY: Vector<u8> = Vector([7; 16]);
}

/// Each thread copies as many bytes as its index, up to 16, over ones. The last three have sources in other memories.
#[kernel]
pub fn parts(bytes: &[u8], _: &[u8], out: &[Cell<f32>]) {
    let (me, local) = (thread::index_in_block() as usize, Vector::<u8>([5; 16]));
    let cell = &shared!([Cell<Vector<u8>>; 32])[me];
    cell.set(Vector([1; 16]));
    match me {
        29 => copy::start_part(cell, &black_box(&local)[..3]),
        30 => copy::start(cell, &local),
        31 => copy::start(black_box(cell), black_box(&IN_CONSTANT_MEMORY)),
        _ => copy::start_part(cell, &bytes[16 * me..][..me.min(16)]),
    }
    copy::commit();
    copy::commit();
    copy::wait::<1>();
    for (out, byte) in out[16 * me..].iter().zip(*cell.get()) {
        out.set(byte.into());
    }
}
