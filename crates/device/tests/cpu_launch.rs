//! What a launch on the CPU computes.

use launchfit_device::__private::{exchange, source};
use launchfit_device::cpu::Launch;
use launchfit_device::prelude::*;
use launchfit_device::warp::Lanes;

/// What `kernel` gives in each of the launch's `threads`.
fn each<T: Clone + Default + 'static>(launch: Launch, threads: usize, kernel: impl Fn() -> T) -> Vec<T> {
    let mut results = vec![T::default(); threads];
    launch.run_with(Output::new(&mut results), |out| *out.own().unwrap().1 = kernel());
    results
}

fn in_a_warp(kernel: impl Fn(u32) -> u32) -> Vec<u32> {
    each(Launch::new(32), 32, || kernel(warp::lane_id()))
}

fn lanes(expected: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..32).map(expected).collect()
}

#[test]
fn every_thread_of_any_shape_knows_its_place() {
    let places = each(Launch::new((5, 4, 3)).with_grid((2, 3, 2)), 720, || {
        let thread = [thread::thread_idx_x(), thread::thread_idx_y(), thread::thread_idx_z()];
        (thread, [thread::block_idx_x(), thread::block_idx_y(), thread::block_idx_z()], warp::lane_id())
    });
    for (i, place) in (0..).zip(places) {
        let (t, b) = (i % 60, i / 60);
        assert_eq!(place, ([t % 5, t / 5 % 4, t / 20], [b % 2, b / 2 % 3, b / 6], t % 32));
    }
}

#[test]
fn a_call_after_a_launch_is_one_thread_again() {
    assert_eq!(each(Launch::new(64), 64, || block::sum(1)), [64; 64]);
    assert_eq!((thread::count(), block::sum(1), warp::shuffle_xor(7, 1), warp::ballot(true)), (1, 1, 7, 1));
    assert_eq!(shared::dynamic::<u8>().len(), 48 * 1024);
}

#[test]
fn a_block_of_any_size_reduces_and_counts() {
    for size in [1, 2, 31, 33, 100, 1024] {
        let results = each(Launch::new(size).with_grid(2), 2 * size as usize, || {
            let me = thread::thread_idx_x();
            (block::sum(u64::from(me + 1) << 30), block::count(me.is_multiple_of(3)))
        });
        let expected = (u64::from(size * (size + 1) / 2) << 30, size.div_ceil(3));
        assert!(results.iter().all(|&result| result == expected), "{size} threads");
    }
}

#[test]
fn sums_and_scans_leave_out_the_threads_that_have_returned() {
    let patterns: [fn(usize) -> bool; 5] =
        [|t| t < 20, |t| t >= 40, |t| t % 3 == 1, |t| t == 99, |t| t * t % 7 < 2 && t / 32 != 1];
    for stays in patterns {
        let seen = [const { Cell::new(None) }; 100];
        Launch::new(100).with_early_exits().run(|| {
            let me = thread::index();
            if stays(me) {
                let up_to_me = warp::scan(me, |below, own| below + own);
                seen[me].set(Some([up_to_me, warp::sum(me), block::sum(me), block::sum(1)]));
            }
        });
        let sum = |threads: std::ops::Range<usize>| threads.filter(|&t| t < 100 && stays(t)).sum::<usize>();
        for (me, seen) in seen.iter().enumerate().filter(|&(me, _)| stays(me)) {
            let (first, running) = (me / 32 * 32, (0..100).filter(|&t| stays(t)).count());
            assert_eq!(seen.get(), Some([sum(first..me + 1), sum(first..first + 32), sum(0..100), running]));
        }
    }
}

#[test]
fn a_block_of_any_size_scans_its_running_threads_in_order() {
    // Composing functions `a * x + b` is associative, and shows any change of order.
    let compose = |[a, b]: [u32; 2], [c, d]: [u32; 2]| [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)];
    let value = |t: usize| [2 * t as u32 + 3, t as u32];
    let patterns: [fn(usize) -> bool; 4] = [|_| true, |t| t < 20, |t| t >= 40, |t| t * t % 7 < 2 && t / 32 != 1];
    let blocks = [(1, 1), (31, 1), (11, 3), (100, 1)].into_iter().flat_map(|block| patterns.map(|it| (block, it)));
    for (block, stays) in blocks.chain([((32, 32), patterns[0])]) {
        let size = (block.0 * block.1) as usize;
        let results = each(Launch::new(block).with_early_exits(), size, || {
            // The calls share their memory, and no barrier comes between them.
            let me = thread::index();
            stays(me).then(|| (block::scan(value(me), compose), block::scan(1, u32::strict_add), block::sum(1_u32)))
        });
        let running = |end: usize| (0..end).filter(|&t| stays(t));
        for me in running(size) {
            let [so_far, all] = [me + 1, size].map(|end| running(end).count() as u32);
            let expected = (running(me + 1).map(value).reduce(compose).unwrap(), so_far, all);
            assert_eq!(results[me], Some(expected), "thread {me} of {block:?}");
        }
    }
}

#[test]
fn a_cell_and_an_atomic_never_have_the_same_memory() {
    fn address<T: shared::Cells>() -> *const () {
        std::ptr::from_ref(shared!(T)).cast()
    }
    assert_eq!(address::<[Cell<u32>; 2]>(), address::<[Cell<u32>; 2]>());
    assert_ne!(address::<[Cell<u32>; 2]>(), address::<[std::sync::atomic::AtomicU32; 2]>());
}

#[test]
fn each_block_has_fresh_shared_memory() {
    shared!(
        static FIXED: [Cell<f32>; 40];
    );
    let results = each(Launch::new(40).with_grid(3).with_dynamic_shared(163), 120, || {
        let (me, dynamic) = (thread::thread_idx_x() as usize, shared::dynamic::<f32>());
        assert!(FIXED[me].get().is_nan() && dynamic[me].get().is_nan());
        assert_eq!(dynamic.len(), 40);
        FIXED[me].set(thread::index() as f32);
        dynamic[me].set(0.5);
        thread::sync_threads();
        FIXED[39 - me].get() + dynamic[39 - me].get()
    });
    assert_eq!(results, (0..120).map(|i| (i / 40 * 40 + 39 - i % 40) as f32 + 0.5).collect::<Vec<_>>());
}

#[test]
fn shuffles_stay_within_their_width() {
    for width in [1, 4, 16, 32] {
        let read = in_a_warp(|lane| exchange::<_, { source::LANE }>(!0, lane, 35, width));
        assert_eq!(read, lanes(|lane| lane / width * width + 35 % width));
        let up = in_a_warp(|lane| exchange::<_, { source::BELOW }>(!0, lane, 3, width));
        assert_eq!(up, lanes(|lane| if lane % width >= 3 { lane - 3 } else { lane }));
        let down = in_a_warp(|lane| exchange::<_, { source::ABOVE }>(!0, lane, 3, width));
        assert_eq!(down, lanes(|lane| if lane % width + 3 < width { lane + 3 } else { lane }));
        // An earlier group can be read, and a later one cannot.
        let crossed = in_a_warp(|lane| exchange::<_, { source::XOR }>(!0, lane, 5, width));
        assert_eq!(crossed, lanes(|lane| if (lane ^ 5) / width <= lane / width { lane ^ 5 } else { lane }));
    }
}

#[test]
fn parts_of_a_warp_work_apart() {
    let half = |lane| Lanes::from_mask(if lane < 16 { 0xFFFF } else { 0xFFFF_0000 });
    assert_eq!(in_a_warp(|lane| half(lane).ballot(lane % 2 == 1)), lanes(|lane| half(lane).mask() & 0xAAAA_AAAA));
    assert_eq!(in_a_warp(|lane| half(lane).shuffle(lane, 2)), lanes(|lane| if lane < 16 { 2 } else { !0 }));
    let matching = in_a_warp(|lane| half(lane).matching(u64::from(lane % 4) << 40).mask());
    assert_eq!(matching, lanes(|lane| half(lane).mask() & 0x1111_1111 << (lane % 4)));
}

#[test]
fn the_active_lanes_are_those_on_the_same_path() {
    let masks = in_a_warp(|lane| if lane < 5 { Lanes::active().ballot(true) } else { !Lanes::active().mask() });
    assert_eq!(masks, [0b11111; 32]);
    assert_eq!(each(Launch::new(35), 35, || Lanes::active().mask())[31..], [!0, 7, 7, 7]);
}

#[test]
fn a_warp_barrier_orders_its_lanes() {
    shared!(
        static SLOTS: [Cell<u32>; 32];
    );
    let next = in_a_warp(|lane| {
        SLOTS[lane as usize].set(lane);
        warp::sync_warp();
        SLOTS[(lane as usize + 1) % 32].get()
    });
    assert_eq!(next, lanes(|lane| (lane + 1) % 32));
}

#[test]
fn threads_that_may_return_early_take_no_part() {
    let results = each(Launch::new(96).with_early_exits(), 96, || {
        (thread::index() < 36).then(|| (block::count(true), warp::ballot(true), warp::shuffle_down(1, 1)))
    });
    assert_eq!(
        results[31..37],
        [Some((36, !0, 1)), Some((36, 15, 1)), Some((36, 15, 1)), Some((36, 15, 1)), Some((36, 15, -1)), None]
    );
}

#[test]
fn every_element_of_every_output_goes_to_one_thread() {
    let [mut a, mut b, mut c, mut d] = [[0; 7 * 45]; 4];
    let (per_warp, per_block) = (Rows::<_, PerWarp>::new(&mut b, 45), Rows::<_, PerBlock>::new(&mut c, 45));
    let outputs = (Output::new(&mut a), per_warp, per_block, Plane::new(&mut d, 45));
    Launch::new((16, 4)).with_grid((3, 2)).run_with(outputs, |(a, b, c, d)| {
        let shares = b.into_iter().chain(c).flat_map(|(_, mine)| mine);
        a.into_iter().chain(shares).map(|(_, element)| element).chain(d.own()).for_each(|element| *element += 1);
    });
    assert_eq!([a, b, c, d], [[1; 7 * 45]; 4]);
}

#[test]
fn every_element_of_a_chunk_or_a_tile_goes_to_one_thread_of_its_block() {
    for block in [(1, 1, 1), (10, 3, 1), (4, 2, 2), (12, 5, 1)] {
        let [mut a, mut b] = [[0; 7 * 45]; 2];
        let outputs = (Chunks::<_, 50>::new(&mut a), Tiles::<_, 10, 3>::new(&mut b, 45));
        Launch::new(block).with_grid((6, 4, 2)).run_with(outputs, |(a, b)| {
            let (start, (left, top)) = (a.start(), b.corner());
            a.own().for_each(|(i, element)| *element += 1 + start + i);
            b.own().for_each(|((x, y), element)| *element += 1 + (top + y) * 45 + left + x);
        });
        assert_eq!([a, b], [std::array::from_fn(|i| 1 + i); 2], "{block:?}");
    }
}

#[test]
fn a_thread_can_poll_for_a_later_one() {
    let turn = Cell::new(39_u32);
    let order = each(Launch::new(40), 40, || {
        while turn.fetch_add(0) != thread::thread_idx_x() {}
        turn.fetch_add(u32::MAX)
    });
    assert_eq!(order, (0..40).collect::<Vec<_>>());
}

#[test]
fn launches_on_several_os_threads_agree_and_never_overlap() {
    static INSIDE: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let tickets = || {
        let next = Cell::new(0_u32);
        each(Launch::new(70).with_grid(3), 210, || {
            let _alone = (thread::thread_idx_x() == 0).then(|| INSIDE.try_lock().unwrap());
            std::thread::yield_now();
            block::sum(1);
            next.fetch_add(1)
        })
    };
    let others = [(); 3].map(|()| std::thread::spawn(tickets));
    let mine = tickets();
    assert!(others.into_iter().all(|other| other.join().unwrap() == mine));
}
