//! Asynchronous copies. Each writes its cell both when it starts and when its thread waits, so the search for races sees
//! the earliest and the latest that a GPU could. Between the two, nothing may touch the cell or change the source.

use core::cell::RefCell;
use core::panic::Location;
use std::collections::{BTreeMap, VecDeque};
use std::vec::Vec;

use super::cell::Cell;
use super::memory::{Area, UNSET};
use super::running::in_launch;
use crate::thread::index_in_block;
use crate::vector::Vector;

struct Pending {
    to: &'static Cell<Vector<u8>>,
    value: Vector<u8>,
    /// Its source, if that is in an output. An input cannot change, a GPU copies a local variable at once, and memory on the
    /// heap may have been freed by the time of the wait.
    from: Option<*const [u8]>,
    line: &'static Location<'static>,
}

type Group = Vec<Pending>;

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
    /// Those of the running launch.
    static OUTPUTS: RefCell<Vec<Area>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn set_outputs(outputs: &[Area]) {
    OUTPUTS.set(outputs.to_vec());
}

/// The same bytes by way of their output, which outlasts the loan of `bytes`.
fn in_output(bytes: &[u8]) -> Option<*const [u8]> {
    let address = bytes.as_ptr().addr();
    let output = OUTPUTS.with_borrow(|all| all.iter().copied().find(|area| area.addresses().contains(&address)))?;
    Some(core::ptr::slice_from_raw_parts(output.start.with_addr(address), bytes.len()))
}

fn own<T>(action: impl FnOnce(&mut OfThread) -> T) -> Option<T> {
    in_launch().then(|| THREADS.with_borrow_mut(|threads| action(threads.entry(index_in_block()).or_default())))
}

fn still_holds(source: *const [u8], value: &Vector<u8>) -> bool {
    // SAFETY: the launch holds its outputs until it ends, and no other thread runs. The kernel may have a `&mut` to these
    // bytes, so no reference to them is made.
    (0..source.len()).all(|index| unsafe { source.cast::<u8>().add(index).read_volatile() } == value[index])
}

/// Drops the copies that the last block did not wait for.
pub(super) fn forget() {
    THREADS.take();
    FILLING.take();
}

/// Outside a launch it copies at once.
#[track_caller]
pub(crate) fn start(to: &'static Cell<Vector<u8>>, from: &[u8]) {
    let (value, line) = (crate::copy::padded(from), Location::caller());
    if own(|thread| thread.open.push(Pending { to, value, from: in_output(from), line })).is_none() {
        return to.set(value);
    }
    to.set(Vector([UNSET; 16]));
    FILLING.with_borrow_mut(|filling| filling.insert(to.as_ptr().addr(), (index_in_block(), line)));
}

pub(crate) fn commit() {
    own(|thread| thread.committed.push_back(core::mem::take(&mut thread.open)));
}

#[track_caller]
pub(crate) fn wait<const PENDING: usize>() {
    while let Some(Some(group)) = own(|it| if it.committed.len() > PENDING { it.committed.pop_front() } else { None }) {
        for Pending { to, value, from, line } in group {
            assert!(
                from.is_none_or(|from| still_holds(from, &value)),
                "at {}, it waits for a copy whose source has changed since the copy started at {line}. A GPU may copy the \
                 old values or the new, so write the source only after the wait",
                Location::caller()
            );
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
