//! Times by device events.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cust::error::CudaResult;
use cust::event::EventStatus;
use cust::memory::AsyncCopyDestination;
use cust::prelude::*;
use launchfit_suite::measure::{LAUNCHES, median};

use crate::buffer::Buffer;
use crate::data::random;
use crate::device::{self, Device};

/// Queues one launch of something.
pub type Run<'a> = Box<dyn Fn() -> Result<()> + 'a>;

/// Timed launches of one contender before the next has its turn.
const BURST: usize = 7;

/// Waits for `stream`, and says whether it finished within `limit`.
pub fn wait(stream: &Stream, limit: Option<Duration>) -> CudaResult<bool> {
    if let Some(limit) = limit {
        let (start, end) = (Instant::now(), Event::new(EventFlags::DISABLE_TIMING)?);
        end.record(stream)?;
        while end.query()? == EventStatus::NotReady {
            if start.elapsed() > limit {
                return Ok(false);
            }
            thread::sleep(Duration::from_micros(100));
        }
    }
    stream.synchronize().map(|()| true)
}

/// The milliseconds of `launches` launches of each of `runs`. `rearm` is queued, untimed, before every launch, and
/// `limit` is the time that one may take.
///
/// Contenders take turns, so that a drifting clock affects them alike. Each turn starts with an untimed launch, which
/// pays for the writes that the contender before left in L2.
pub fn race(
    stream: &Stream,
    runs: &[Run<'_>],
    launches: usize,
    limit: Option<Duration>,
    rearm: impl Fn() -> Result<()>,
) -> Result<Vec<Vec<f64>>> {
    let event = || Event::new(EventFlags::DEFAULT);
    let events = (0..=BURST).map(|_| Ok((event()?, event()?))).collect::<Result<Vec<_>>>()?;
    let mut times = vec![Vec::new(); runs.len()];
    for done in (0..launches).step_by(BURST) {
        let events = &events[..=BURST.min(launches - done)];
        for (run, times) in runs.iter().zip(&mut times) {
            for (start, end) in events {
                rearm()?;
                start.record(stream)?;
                run()?;
                end.record(stream)?;
            }
            let in_time = wait(stream, limit.map(|limit| limit * events.len() as u32))?;
            ensure!(in_time, "it ran past the time limit");
            for (start, end) in &events[1..] {
                times.push(end.elapsed_time_f32(start)?.into());
            }
        }
    }
    Ok(times)
}

/// Bytes read and written per second by a device-to-device copy of random data: 2 GiB, or less on a small card.
pub fn copy_rate(device: &Device) -> Result<f64> {
    let len = (device::free_bytes()? / 4).min(2 << 30) / 8;
    let (source, target) = (Buffer::<u64>::new(len, false)?, Buffer::<u64>::new(len, false)?);
    source.fill(|i| random(0, i))?;
    let copy = || {
        // SAFETY: both buffers outlive the race, which waits for the stream.
        let queued = unsafe { target.slice().async_copy_from(&source.slice(), &device.stream) };
        Ok(queued?)
    };
    let milliseconds = median(race(&device.stream, &[Box::new(copy)], LAUNCHES, None, || Ok(()))?.concat());
    Ok((2 * 8 * len) as f64 / (milliseconds / 1e3))
}
