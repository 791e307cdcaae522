//! Asynchronous copies. Each writes its cell both when it starts and when its thread waits, so the search for races sees
//! the earliest and the latest that a GPU could. Between the two, nothing may touch the cell.

use core::cell::RefCell;
use core::panic::Location;
use std::collections::{BTreeMap, VecDeque};
use std::vec::Vec;

use super::cell::Cell;
use super::memory::UNSET;
use super::running::in_launch;
use crate::thread::index_in_block;
use crate::vector::Vector;

type Group = Vec<(&'static Cell<Vector<u8>>, Vector<u8>)>;

#[derive(Default)]
struct OfThread {
    /// From the oldest.
    committed: VecDeque<Group>,
    open: Group,
}

std::thread_local! {
    static THREADS: RefCell<BTreeMap<u32, OfThread>> = const { RefCell::new(BTreeMap::new()) };
    /// The address of each cell that is being filled, with the thread and the line that started its copy.
    static FILLING: RefCell<BTreeMap<usize, (u32, &'static Location<'static>)>> = const { RefCell::new(BTreeMap::new()) };
}

fn own<T>(action: impl FnOnce(&mut OfThread) -> T) -> Option<T> {
    in_launch().then(|| THREADS.with_borrow_mut(|threads| action(threads.entry(index_in_block()).or_default())))
}

/// Drops the copies that the last block did not wait for.
pub(super) fn forget() {
    THREADS.take();
    FILLING.take();
}

/// Outside a launch it copies at once.
#[track_caller]
pub(crate) fn start(to: &'static Cell<Vector<u8>>, value: Vector<u8>) {
    if own(|thread| thread.open.push((to, value))).is_none() {
        return to.set(value);
    }
    to.set(Vector([UNSET; 16]));
    let starter = (index_in_block(), Location::caller());
    FILLING.with_borrow_mut(|filling| filling.insert(to.as_ptr().addr(), starter));
}

pub(crate) fn commit() {
    own(|thread| thread.committed.push_back(core::mem::take(&mut thread.open)));
}

#[track_caller]
pub(crate) fn wait<const PENDING: usize>() {
    while let Some(Some(group)) = own(|it| if it.committed.len() > PENDING { it.committed.pop_front() } else { None }) {
        for (to, value) in group {
            FILLING.with_borrow_mut(|filling| filling.remove(&to.as_ptr().addr()));
            to.set(value);
        }
    }
}

/// Panics if a copy is filling any of these bytes.
#[inline]
#[track_caller]
pub(super) fn check(address: usize, bytes: usize) {
    if !in_launch() || bytes == 0 {
        return;
    }
    let first = address - address % size_of::<Vector<u8>>();
    let starter = FILLING.with_borrow(|filling| {
        if filling.is_empty() {
            None
        } else {
            filling.range(first..address + bytes).next().map(|(_, starter)| *starter)
        }
    });
    if let Some((thread, line)) = starter {
        panic!(
            "at {}, it touches shared memory that a copy is still filling. Thread {thread} started that copy at {line}, \
             and must first wait for it with `copy::wait` or `copy::wait_all`",
            Location::caller()
        );
    }
}
