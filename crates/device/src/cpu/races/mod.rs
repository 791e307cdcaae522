//! Finds the races of a launch.
//!
//! Cells and atomics [`record`] each access. The `history` gives the earlier ones that conflict with it and that the
//! `barriers` have not ordered, whichever thread happened to run first. The `judge` then has a `replay` prove the race.
//! Memory that records nothing gets a `watch`.

mod access;
mod barriers;
mod history;
mod judge;
#[cfg_attr(not(unix), allow(dead_code, reason = "there are no replays without `fork`"))]
mod replay;
mod report;
mod source;
mod watch;

use core::cell::RefCell;
use core::ops::Range;
use core::panic::Location;
use std::string::String;
use std::sync::MutexGuard;
use std::vec::Vec;

pub(crate) use access::Kind;
use access::{Access, Line, Pair};
use barriers::Barriers;
use history::History;
use judge::Judge;
use replay::{Event, Replay, Side, Snapshot};
use report::Fault;
use watch::{Reach, Watch};

use super::memory::{self, Area, UNSET};
use super::{Launch, copies, plain_calls, running};

std::thread_local! {
    static FINDER: RefCell<Option<Finder>> = const { RefCell::new(None) };
}

pub(super) struct Finder {
    launch: Launch,
    /// The running thread, the latest tick, and a write with no line.
    turn: Access,
    /// The running thread's local variables, whose addresses a later thread will have.
    stack: Range<usize>,
    barriers: Barriers,
    history: History,
    judge: Judge,
    /// What the running block has used.
    shared: Vec<Area>,
    pointers: Vec<Area>,
    watches: Vec<Watch>,
    /// While this is held, no other test is using a `static mut` in shared memory.
    statics: Option<MutexGuard<'static, plain_calls::Callers>>,
    role: Role,
    failure: Option<String>,
}

enum Role {
    /// There has been no access yet.
    Starting,
    Searching,
    /// This is a copy of the process. `held` is the pair's first access and its bytes, once its thread has come to it.
    Replaying {
        replay: Replay,
        pair: Pair,
        held: Option<(Access, Range<usize>)>,
        second_arrived: bool,
    },
}

/// Looks for races on this OS thread until it is dropped.
pub(super) struct Search(());

impl Search {
    /// It must be dropped while the memory of `pointers` is still lent.
    pub fn start(launch: Launch, pointers: Vec<Area>) -> Self {
        // SAFETY: the memory is lent to the launch, and any bytes make its elements.
        let watches = pointers.iter().map(|area| unsafe { Watch::new(area, Reach::Grid) }).collect();
        FINDER.set(Some(Finder {
            launch,
            turn: Access { tick: 0, block: 0, thread: 0, kind: Kind::Write, line: None },
            stack: 0..0,
            barriers: Barriers::new(),
            history: History::new(),
            judge: Judge::default(),
            shared: Vec::new(),
            pointers,
            watches,
            statics: plain_calls::exclude(),
            role: Role::Starting,
            failure: None,
        }));
        Self(())
    }
}

impl Drop for Search {
    fn drop(&mut self) {
        stop();
    }
}

/// Ends the search, so that the threads of a launch that has failed unwind in peace.
pub(super) fn stop() {
    FINDER.take();
}

/// Does nothing unless a launch on this OS thread is looking for races.
pub(super) fn with<T>(action: impl FnOnce(&mut Finder) -> T) -> Option<T> {
    // A cell may be used while the OS thread's locals are being destroyed.
    FINDER.try_with(|finder| (*finder.borrow_mut()).as_mut().map(action)).unwrap_or(None)
}

/// Notes an access that the running thread is about to make.
#[track_caller]
pub(crate) fn record(address: usize, bytes: usize, kind: Kind) {
    let line = Location::caller();
    copies::check(address, bytes);
    if let Some(true) = with(|finder| finder.record(address, bytes, kind, line)) {
        running::hold();
    }
}

/// Notes a fence, or an atomic that releases the thread's earlier writes.
pub(crate) fn release() {
    with(|finder| {
        finder.judge.releases.insert(finder.turn.block, finder.turn.tick);
        finder.check_watches();
        finder.watches.iter_mut().for_each(|watch| watch.release(&finder.turn, &finder.barriers));
    });
}

impl Finder {
    pub fn begin_block(&mut self, block: u64) {
        self.turn.block = block;
        for area in memory::statics() {
            let needs_watching = area.needs_watching && self.statics.is_some();
            if needs_watching {
                // SAFETY: it is a `static mut` that no other test is using, and a kernel must expect any bytes in it.
                unsafe { area.start.write_bytes(UNSET, area.bytes) };
            }
            self.share(&Area { needs_watching, ..*area });
        }
    }

    /// The running block uses this memory, perhaps not for the first time.
    pub fn share(&mut self, shared: &Area) {
        if !self.shared.iter().any(|known| known.start == shared.start) {
            self.history.forget(shared.addresses());
            self.shared.push(*shared);
        }
        let is_watched = self.watches.iter().any(|watch| watch.starts_at(shared.start));
        if shared.needs_watching && !is_watched {
            // SAFETY: shared memory is never freed, and a process runs one launch at a time.
            self.watches.push(unsafe { Watch::new(shared, Reach::Block) });
        }
    }

    pub fn begin_turn(&mut self, thread: usize, stack: Range<usize>) {
        (self.turn.thread, self.stack) = (thread as u16, stack);
        self.turn.tick += 1;
        if !self.watches.is_empty() {
            self.watches.iter_mut().for_each(|watch| watch.begin_turn(&self.turn, &self.barriers));
        }
    }

    /// Gives the first race, if there has been one.
    pub fn end_turn(&mut self) -> Option<String> {
        if !self.watches.is_empty() {
            self.check_watches();
        }
        self.failure.clone()
    }

    pub fn pass_warp(&mut self, warp: usize, lanes: u32) {
        self.barriers.pass_warp(warp, lanes, self.turn.tick);
    }

    pub fn pass_barrier(&mut self) {
        self.barriers.pass_block(self.turn.tick);
        self.watches.iter_mut().for_each(Watch::publish);
    }

    /// Says whether this is a replay, which goes on past a block that cannot finish.
    pub fn end_block(&mut self) -> bool {
        self.shared.clear();
        self.watches.retain_mut(Watch::end_block);
        let Role::Replaying { pair, .. } = &self.role else { return false };
        if pair.second.block == self.turn.block {
            self.end_replay();
        }
        true
    }

    fn end_replay(&mut self) {
        // Dropping the `Replay` ends the process.
        self.role = Role::Searching;
    }

    fn check_watches(&mut self) {
        if let Some(pair) = self.watches.iter_mut().fold(None, |race, watch| race.or(watch.end_turn(&self.turn))) {
            self.fail(pair, Fault::Unordered);
        }
    }

    /// Says whether the thread must be held.
    fn record(&mut self, address: usize, bytes: usize, kind: Kind, line: Line) -> bool {
        if self.stack.start <= address && address < self.stack.end || bytes == 0 || self.failure.is_some() {
            return false;
        }
        self.turn.tick += 1;
        self.judge.has_seen_atomics |= kind.is_atomic();
        let access = Access { kind, line: Some(line), ..self.turn };
        if !self.watches.is_empty()
            && let Some(pair) = self.watches.iter_mut().find_map(|it| it.record(address, bytes, &access, &self.turn))
        {
            self.fail(pair, Fault::Unordered);
        }
        if let Role::Starting = self.role {
            self.take_snapshot();
        }
        if let Role::Replaying { .. } = self.role {
            return self.replay(address..address + bytes, access);
        }

        let unordered = self.history.add(address, bytes, &access, &self.barriers);
        if !unordered.is_empty() {
            let start = self.shared_at(address).map(|shared| shared.start.addr());
            if let Some((pair, fault)) = unordered.into_iter().find_map(|pair| self.judge.decide(pair, start)) {
                self.fail(pair, fault);
            }
        }
        false
    }

    fn take_snapshot(&mut self) {
        self.role = Role::Searching;
        match Snapshot::take() {
            Some(Side::Launch(snapshot)) => self.judge.snapshot = Some(snapshot),
            Some(Side::Replay(replay, pair)) => {
                self.role = Role::Replaying { replay, pair, held: None, second_arrived: false };
            }
            None => {}
        }
    }

    fn replay(&mut self, bytes: Range<usize>, access: Access) -> bool {
        let Role::Replaying { replay, pair, held, second_arrived } = &mut self.role else { return false };
        let Some((first, its_bytes)) = held else {
            if access.tick == pair.first.tick && access.is_like(&pair.first) {
                replay.tell(Event::Held);
                *held = Some((access, bytes));
            }
            return held.is_some();
        };
        if bytes.start < its_bytes.end && its_bytes.start < bytes.end && first.conflicts_with(&access) {
            replay.tell(Event::Met(access));
            self.end_replay();
        } else if !*second_arrived && access.line == pair.second.line {
            replay.tell(Event::SecondArrived);
            *second_arrived = true;
        }
        false
    }

    fn shared_at(&self, address: usize) -> Option<&Area> {
        self.shared.iter().find(|shared| shared.addresses().contains(&address))
    }

    fn fail(&mut self, pair: Pair, fault: Fault) {
        if self.failure.is_none() && !matches!(self.role, Role::Replaying { .. }) {
            let pointer = self.pointers.iter().find(|area| area.addresses().contains(&pair.address));
            self.failure = Some(report::describe(&self.launch, &pair, fault, self.shared_at(pair.address), pointer));
        }
    }
}
