//! Times by device events. The tuner, the suite's ladders and the benchmarks all measure with this.

use std::thread;
use std::time::{Duration, Instant};

use crate::driver::{Event, Handle};
use crate::{Error, Library};

/// Timed launches of one contender before the next has its turn.
const BURST: usize = 7;

/// Two events, for the time of what is queued between them.
pub(crate) struct Span([Event; 2]);

impl Span {
    pub fn new() -> Result<Self, Error> {
        Ok(Self([Event::new()?, Event::new()?]))
    }

    /// `stream` is live.
    pub fn around<E: From<Error>>(&self, stream: Handle, queue: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        self.0[0].record(stream)?;
        queue()?;
        Ok(self.0[1].record(stream)?)
    }

    /// The stream has passed both events.
    pub fn time(&self) -> Result<Duration, Error> {
        let milliseconds = self.0[1].milliseconds_since(&self.0[0])?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

/// Waits for `stream`, and says whether it finished within `limit`.
pub fn wait<L: Library>(stream: &L::Stream, limit: Option<Duration>) -> Result<bool, Error> {
    if let Some(limit) = limit {
        let (handle, start, end) = (L::enter_stream(stream, None)?, Instant::now(), Event::new()?);
        end.record(handle)?;
        while !end.has_passed()? {
            if start.elapsed() > limit {
                return Ok(false);
            }
            thread::sleep(Duration::from_micros(100));
        }
    }
    L::synchronize(stream).map(|()| true)
}

/// The milliseconds of `launches` launches of each of the `contenders`, or `None` if they take more than `limit` each.
/// `run` queues one launch of a contender, and `rearm` is called, untimed, before it.
///
/// Contenders take turns, and each round starts with the next one, so that a drifting clock affects them alike. Each turn
/// starts with an untimed launch, which pays for the writes that the contender before left in L2, and keeps the GPU busy
/// while the next is queued.
pub fn race<L: Library, T, E: From<Error>>(
    stream: &L::Stream,
    contenders: &[T],
    launches: usize,
    limit: Option<Duration>,
    rearm: impl Fn(&T) -> Result<(), E>,
    run: impl Fn(&T) -> Result<(), E>,
) -> Result<Option<Vec<Vec<f64>>>, E> {
    let handle = L::enter_stream(stream, None)?;
    let spans = (0..=BURST).map(|_| Span::new()).collect::<Result<Vec<_>, _>>()?;
    let mut times = vec![Vec::new(); contenders.len()];
    for done in (0..launches).step_by(BURST) {
        let spans = &spans[..=BURST.min(launches - done)];
        for turn in (done / BURST..).take(contenders.len()) {
            let (contender, times) = (&contenders[turn % contenders.len()], &mut times[turn % contenders.len()]);
            for span in spans {
                rearm(contender)?;
                span.around(handle, || run(contender))?;
            }
            if !wait::<L>(stream, limit.map(|limit| limit * spans.len() as u32))? {
                return Ok(None);
            }
            for span in &spans[1..] {
                times.push(span.time()?.as_secs_f64() * 1e3);
            }
        }
    }
    Ok(Some(times))
}
