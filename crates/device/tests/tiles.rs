//! The mistakes with tiles and asynchronous copies that fail a launch on the CPU.

mod support;

use launchfit_device::cpu::Launch;
use launchfit_device::mma::{A, B, Sums};
use launchfit_device::prelude::*;
use launchfit_device::vector::Vector;
use support::{assert_fails, at};

static ONES: Vector<f32> = Vector([1.0; 4]);

shared! {
    static TILE: [Cell<Vector<f32>>; 64];
}

fn me() -> usize {
    thread::index_in_block() as usize
}

#[test]
fn a_copy_is_read_only_after_its_group_is_waited_for() {
    let started = line!() + 3;
    let read = |cell: usize| {
        for group in 0..3 {
            copy::start(&TILE[group], &ONES);
            if group < 2 {
                copy::commit();
            }
        }
        copy::wait::<1>();
        assert_eq!(*TILE[cell].get(), *ONES);
    };
    for cell in [1, 2] {
        assert_fails(Launch::new(1), || read(cell), &["a copy is still filling", &at(started), &at(started + 6)]);
    }
    // A block that ends without waiting leaves nothing to the next.
    Launch::new(1).with_grid(2).run(|| read(0));
}

#[test]
fn a_barrier_does_not_wait_for_copies() {
    let kernel = || {
        copy::start(&TILE[me()], &ONES);
        thread::sync_threads();
        A::load(|row, half| &TILE[2 * row + half]);
    };
    assert_fails(Launch::new(32), kernel, &["a copy is still filling"]);
}

#[test]
fn a_wait_does_not_show_the_copy_to_other_threads() {
    let kernel = || {
        if me() == 0 {
            copy::start(&TILE[0], &ONES);
        }
        thread::sync_threads();
        copy::wait_all();
        TILE[0].get();
    };
    assert_fails(Launch::new(64), kernel, &["two threads race on shared memory"]);
}

#[test]
fn a_copy_races_with_a_tile_that_is_still_being_loaded() {
    let kernel = || {
        A::load(|row, half| &TILE[2 * row + half]);
        if me() == 32 {
            copy::start(&TILE[0], &ONES);
        }
    };
    assert_fails(Launch::new(64), kernel, &["two threads race on shared memory"]);
}

#[test]
fn an_output_is_written_only_after_its_copy() {
    let line = line!() + 5;
    let double = |is_early: bool| {
        let mut values = [ONES; 32];
        Launch::new(32).run_with(Chunks::<_, 32>::new(&mut values), |out| {
            for (_, mine) in out.own() {
                copy::start_part(&TILE[me()], &mine[..3]);
                mine[if is_early { 2 } else { 3 }] = 5.0;
                copy::wait_all();
                mine[0] += TILE[me()].get()[2];
            }
        });
        *values[31]
    };
    assert_eq!(double(false), [2.0, 1.0, 1.0, 5.0]);
    let message = *std::panic::catch_unwind(|| double(true)).unwrap_err().downcast::<String>().unwrap();
    assert!(["source has changed", &at(line), &at(line + 2)].iter().all(|part| message.contains(part)), "{message}");

    // A GPU copies a local variable at once.
    Launch::new(1).run(|| {
        let mut local = ONES;
        copy::start(&TILE[0], &local);
        local[0] = 2.0;
        copy::wait_all();
        assert_eq!((TILE[0].get()[0], local[0]), (1.0, 2.0));
    });
}

#[test]
fn addresses_are_checked() {
    let (warp, elsewhere) = (Launch::new(32), &*Box::leak(Box::new(Cell::new(ONES))));
    assert_fails(warp, || _ = B::load(|_, _| elsewhere), &["a tile loads from shared memory"]);
    assert_fails(warp, || copy::start(elsewhere, &ONES), &["goes to shared memory"]);
    assert_fails(warp, || copy::start_part(&TILE[me()], &ONES[1..]), &["16-byte boundary"]);
    assert_fails(warp, || copy::start_part(&TILE[me()], &[1.0; 5]), &["at most 16 bytes"]);
}

#[test]
fn a_product_needs_a_whole_warp() {
    let line = line!() + 1;
    let product = || { Sums::ZERO }.add_product(A::from_fn(|_, _| 1.0), B::from_fn(|_, _| 1.0));
    assert_fails(Launch::new(48), product, &["all 32 lanes", "has 16"]);
    let in_a_branch = || (me() > 0).then(product).unwrap_or_default();
    assert_fails(Launch::new(32), in_a_branch, &["tile operation", &at(line)]);
    assert_fails(Launch::new(32).with_early_exits(), in_a_branch, &["has 31"]);
}
