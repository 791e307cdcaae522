//! The part that runs inside the watched program. It prints nothing, starts no thread and keeps no file open.

mod calls;
mod capture;
mod cupti;
mod driver;
mod graph;
mod link;
mod search;
mod system;

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::c_int;
use std::panic::{self, UnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Once, OnceLock, PoisonError, RwLock};

use self::calls::{Api, CudaCall, Launch};
use self::capture::Capturer;
use self::cupti::Event;
use self::driver::{Driver, INVALID_CONFIGURATION};
use self::link::Link;
use crate::{COUNTERS, Message};

/// The results with which the driver refuses a launch.
const REFUSALS: [u32; 5] = [1, 2, 701, 720, 912];

static WATCHER: OnceLock<Watcher> = OnceLock::new();

thread_local! {
    /// The correlation number of the last launch that the driver refused on this thread.
    static LAST_REFUSED: Cell<Option<u32>> = const { Cell::new(None) };
}

struct Watcher {
    driver: Driver,
    link: Link,
    capturer: Option<Capturer>,
    /// The launches described so far, each with its counter if it was given one.
    described: RwLock<HashMap<Key, Option<&'static AtomicU64>>>,
    /// The graphs inside each conditional node.
    bodies: RwLock<HashMap<usize, Vec<usize>>>,
}

/// What makes two launches the same.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    context: u32,
    result: u32,
    launch: Launch,
    /// The kernel, where the runtime refused it before it had a handle.
    symbol: Option<String>,
}

/// CUDA calls this from `cuInit`. It always reports success, so that the program runs whatever happens here.
#[cfg_attr(injected, unsafe(export_name = "InitializeInjection"))]
extern "C" fn initialize_injection() -> c_int {
    static START: Once = Once::new();
    contained(|| {
        START.call_once(|| {
            // This library has its own copy of std, so a Rust program's hook stays as it is.
            panic::set_hook(Box::new(|_| {}));
            start();
        });
    });
    1
}

fn start() {
    let Some(link) = Link::open() else { return };
    let Some(driver) = Driver::find() else {
        link.send(&Message::CannotWatch("its CUDA driver is not libcuda.so.1".into()));
        return;
    };
    let capturer = link.capture_socket().map(Capturer::new);
    let watcher = WATCHER.get_or_init(|| Watcher {
        driver,
        link,
        capturer,
        described: RwLock::default(),
        bodies: RwLock::default(),
    });
    let message = match cupti::subscribe(
        watcher.driver.major_version(),
        |event| contained(|| on_event(event)),
        watcher.capturer.is_some(),
    ) {
        Ok(()) => Message::Watching,
        Err(reason) => Message::CannotWatch(reason),
    };
    watcher.link.send(&message);
}

/// Runs `work` so that neither a panic nor a changed `errno` reaches the program.
fn contained(work: impl FnOnce() + UnwindSafe) {
    let errno = system::errno();
    let _ = panic::catch_unwind(work);
    system::set_errno(errno);
}

fn on_event(event: Event<'_>) {
    let Some(watcher) = WATCHER.get() else { return };
    if let Event::Returned(call) = event {
        on_return(watcher, call);
    }
    let Some(capturer) = &watcher.capturer else { return };
    let is_launch = |call: &CudaCall| matches!(call.api, Api::Plain | Api::Cooperative | Api::Extended);
    let call = match event {
        Event::Module(id, cubin) => return capturer.on_module(id, cubin),
        Event::Calling(call) if is_launch(call) => call,
        // A kernel that is refused has not touched its memory.
        Event::Returned(call) if is_launch(call) && REFUSALS.contains(&call.result) => call,
        Event::Returned(call) if call.api == Api::Instantiate && call.result == 0 => call,
        _ => return,
    };
    watcher.launches(call).for_each(|launch| capturer.offer(&watcher.driver, call, launch));
}

/// Takes note of a call that has just returned.
fn on_return(watcher: &Watcher, call: &CudaCall) {
    let wanted = match call.api {
        Api::Plain | Api::Cooperative | Api::Extended if call.result == 0 => watcher.link.wants_every_launch(),
        Api::Plain | Api::Cooperative | Api::Extended => {
            LAST_REFUSED.set(Some(call.correlation));
            true
        }
        Api::RuntimePlain | Api::RuntimeExtended => {
            call.result == INVALID_CONFIGURATION && LAST_REFUSED.get() != Some(call.correlation)
        }
        Api::Instantiate => REFUSALS.contains(&call.result),
        Api::AddNode(_) => {
            if let Some((node, bodies)) = (call.result == 0).then(|| graph::conditional(call)).flatten() {
                watcher.bodies.write().unwrap_or_else(PoisonError::into_inner).insert(node, bodies);
            }
            false
        }
        Api::Unload => {
            // The next module's kernels may be given the same handles.
            let described = watcher.described.write();
            described.unwrap_or_else(PoisonError::into_inner).clear();
            false
        }
    };
    if wanted {
        watcher.launches(call).for_each(|launch| watcher.count(call, launch));
    }
}

impl Watcher {
    /// The launch that `call` is, or those in the graph that it instantiates.
    fn launches(&self, call: &CudaCall) -> impl Iterator<Item = Launch> {
        let bodies = |node| self.bodies.read().ok().and_then(|all| all.get(&node).cloned()).unwrap_or_default();
        let nodes = graph::graph(call).and_then(|graph| self.driver.launches_in(graph, bodies));
        calls::read(call).into_iter().chain(nodes.into_iter().flatten())
    }

    fn count(&self, call: &CudaCall, launch: Launch) {
        // SAFETY: only a launch has this result.
        let symbol = (call.result == INVALID_CONFIGURATION).then(|| unsafe { call.symbol() });
        let mut key = Key { context: call.context, result: call.result, launch: launch.clone(), symbol };
        if call.result == 0 && !launch.call.cooperative {
            // Grids follow the size of the data, and only a cooperative one could be too large for another GPU.
            key.launch.call.grid = [0; 3];
        }
        let described = self.described.read();
        let known = described.ok().and_then(|map| map.get(&key).copied());
        let counter = known.unwrap_or_else(|| {
            let observation = self.driver.observe(call, launch);
            let counter = self.link.send(&Message::Launch(Box::new(observation)));
            if let Ok(mut described) = self.described.write() {
                if described.len() == COUNTERS {
                    described.clear();
                }
                described.insert(key, counter);
            }
            counter
        });
        if let Some(counter) = counter {
            counter.fetch_add(1, Ordering::Relaxed);
        }
    }
}
