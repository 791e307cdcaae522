//! How close the tuner and the occupancy API come to the best of a full sweep, on a kernel that streams 512 MiB.

use std::cell::Cell;

use cust::prelude::*;
use launchfit_launch::{Cust, Launch, Launcher, timer};

/// Adds 1 to four words per thread.
const INCREMENT: &str = "
.version 7.0
.target sm_75
.address_size 64
.visible .entry increment(.param .u64 data, .param .u32 vectors) {
  .reg .pred %past; .reg .u32 %i, %n, %block, %size, %thread, %v<4>; .reg .u64 %at;
  mov.u32 %block, %ctaid.x; mov.u32 %size, %ntid.x; mov.u32 %thread, %tid.x;
  mad.lo.u32 %i, %block, %size, %thread;
  ld.param.u32 %n, [vectors]; setp.ge.u32 %past, %i, %n; @%past ret;
  ld.param.u64 %at, [data]; mad.wide.u32 %at, %i, 16, %at;
  ld.global.v4.u32 {%v0, %v1, %v2, %v3}, [%at];
  add.u32 %v0, %v0, 1; add.u32 %v1, %v1, 1; add.u32 %v2, %v2, 1; add.u32 %v3, %v3, 1;
  st.global.v4.u32 [%at], {%v0, %v1, %v2, %v3};
  ret;
}";

fn main() {
    let Ok(_context) = cust::quick_init() else {
        return println!("not run: CUDA finds no device");
    };
    let stream = &Stream::new(StreamFlags::DEFAULT, None).unwrap();
    let module = Module::from_ptx(INCREMENT, &[]).unwrap();
    let increment = Launcher::new(&module, "increment").unwrap();
    let words: Vec<_> = (0..1u32 << 27).map(|index| index.wrapping_mul(0x9e37_79b9)).collect();
    let data = DeviceBuffer::from_slice(&words).unwrap();
    let (pointer, vectors) = (data.as_device_ptr(), words.len() as u32 / 4);
    let covering = |threads| Launch::new(threads).with_grid(vectors.div_ceil(threads));
    let shapes: Vec<_> = increment.block_sizes().map(covering).collect();
    // SAFETY: the kernel stays within `vectors` in any shape.
    let tuning = unsafe { increment.tune(stream, shapes.clone(), &[&pointer, &vectors], || Ok(())) }.unwrap();

    const RUNS: usize = 42;
    let launches = Cell::new(0);
    let run = |launch: &Launch| {
        launches.set(launches.get() + 1);
        // SAFETY: as above.
        unsafe { increment.launch(stream, launch, &[&pointer, &vectors]) }
    };
    let times = timer::race::<Cust, _, _>(stream, &shapes, RUNS, None, |_| Ok(()), run).unwrap().unwrap();
    let median = |mut times: Vec<f64>| *times.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1;
    let sweep: Vec<_> = times.into_iter().map(median).collect();
    let fastest = sweep.iter().copied().fold(f64::INFINITY, f64::min);
    let ratio = |launch: Launch| sweep[shapes.iter().position(|shape| shape.block == launch.block).unwrap()] / fastest;
    let (tuned, suggested) = (ratio(tuning.best.launch), ratio(increment.suggest(|_| 0).unwrap()));

    let runs = tuning.timings.iter().map(|timing| 1 + timing.runs).sum::<usize>() as u32 + launches.get();
    let after = data.as_host_vec().unwrap();
    assert!(words.iter().zip(after).all(|(before, after)| before.wrapping_add(runs) == after));
    println!(
        "{}: the best of {} blocks takes {fastest:.4} ms; the tuner's takes {tuned:.4} times that, and the occupancy API's {suggested:.4}",
        increment.gpu(),
        shapes.len(),
    );
}
