//! Shared memory. A kernel can keep a `'static` reference to it, so it is never freed: the next block uses it again.

use core::alloc::Layout;
use core::cell::Cell;
use core::ops::Range;
use core::panic::Location;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::boxed::Box;

use super::{races, running};
use crate::shared::Cells;
use crate::vector::Vector;

/// What memory with arbitrary contents holds. Like the real thing, it is not zeros.
pub(crate) const GARBAGE: u8 = 0xA5;
/// The same in a launch. Floats of it are NaN, which no sum hides.
pub(super) const UNSET: u8 = 0xFF;
/// The most that any GPU gives a block.
pub(super) const MOST_DYNAMIC_BYTES: usize = 227 * 1024;

/// Memory that a launch knows by name: shared memory, an output, or a [`Pointer`](super::Pointer)'s elements.
#[derive(Clone, Copy)]
pub struct Area {
    pub(super) start: *mut u8,
    pub(super) bytes: usize,
    pub(super) name: &'static str,
    pub(super) line: &'static Location<'static>,
    /// Its plain accesses are not recorded.
    pub(super) needs_watching: bool,
}

// SAFETY: only a launch follows the pointer, and a process runs one at a time.
unsafe impl Sync for Area {}

// Every static with `#[address_space(shared)]`, as nothing runs when a kernel uses one.
inventory::collect!(Area);

pub(super) fn statics() -> impl Iterator<Item = &'static Area> {
    inventory::iter::<Area>()
}

impl Area {
    /// # Safety
    ///
    /// `start` is a static, and a `static mut` if it needs watching.
    #[track_caller]
    pub const unsafe fn of_static<T>(start: *const T, name: &'static str, needs_watching: bool) -> Self {
        Self { start: start.cast_mut().cast(), bytes: size_of::<T>(), name, line: Location::caller(), needs_watching }
    }

    pub(super) fn addresses(&self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.bytes
    }
}

/// The memory of one declaration, in a list of all that this OS thread has used.
struct Region {
    key: &'static AtomicU8,
    /// In a generic function, one key serves every type.
    layout: Layout,
    start: *mut u8,
    /// The value of `BLOCKS` when it was last used.
    block: Cell<u64>,
    /// The same, for a use that needs watching.
    watched_block: Cell<u64>,
    next: Option<&'static Region>,
}

std::thread_local! {
    static REGIONS: Cell<Option<&'static Region>> = const { Cell::new(None) };
    static BLOCKS: Cell<u64> = const { Cell::new(0) };
}

/// Starts a block, which finds nothing that an earlier one wrote.
pub(super) fn renew() {
    BLOCKS.set(BLOCKS.get() + 1);
}

/// Stands in for one declaration's shared memory, which `key` is unique to.
#[track_caller]
pub fn static_shared<T: Cells>(key: &'static AtomicU8, name: &'static str) -> *const u8 {
    for_this_block(key, const { Layout::new::<T>() }, size_of::<T>(), name, T::NEEDS_WATCHING)
}

/// The block's dynamic shared memory and its size in bytes. `RAW` says that it will not be used as cells.
#[track_caller]
pub fn dynamic_shared<const RAW: bool>() -> (*const u8, usize) {
    static KEY: AtomicU8 = AtomicU8::new(0);
    let bytes = running::place().dynamic_shared_bytes;
    (
        for_this_block(&KEY, Layout::new::<[Vector<u8>; MOST_DYNAMIC_BYTES / 16]>(), bytes, "the dynamic array", RAW),
        bytes,
    )
}

/// Whether an address is in shared memory.
pub fn is_shared(address: *const u8) -> bool {
    let holds = |region: &Region| address.addr().wrapping_sub(region.start.addr()) < region.layout.size();
    core::iter::successors(REGIONS.get(), |region| region.next).any(holds)
        || statics().any(|area| area.addresses().contains(&address.addr()))
}

#[track_caller]
fn for_this_block(
    key: &'static AtomicU8,
    layout: Layout,
    bytes: usize,
    name: &'static str,
    needs_watching: bool,
) -> *const u8 {
    let (region, block) = (region(key, layout), BLOCKS.get());
    let is_new = region.block.replace(block) != block && running::in_launch();
    if is_new {
        // SAFETY: the region has this layout, holds only cells or atomics, and the bytes are within it.
        unsafe { unset(region.start, bytes, layout.align()) };
    }
    if is_new | (needs_watching && region.watched_block.replace(block) != block) {
        let shared = Area { start: region.start, bytes, name, line: Location::caller(), needs_watching };
        races::with(|finder| finder.share(&shared));
    }
    region.start
}

fn region(key: &'static AtomicU8, layout: Layout) -> &'static Region {
    let mut next = REGIONS.get();
    while let Some(region) = next {
        if core::ptr::eq(region.key, key) && region.layout == layout {
            return region;
        }
        next = region.next;
    }
    let memory = std::vec![GARBAGE; layout.size() + layout.align()].leak().as_mut_ptr();
    let start = memory.wrapping_add(memory.align_offset(layout.align()));
    let region = Box::leak(Box::new(Region {
        key,
        layout,
        start,
        block: Cell::new(0),
        watched_block: Cell::new(0),
        next: REGIONS.get(),
    }));
    REGIONS.set(Some(region));
    region
}

/// # Safety
///
/// The bytes are an array of cells or of atomic integers, with this alignment.
unsafe fn unset(start: *mut u8, bytes: usize, align: usize) {
    use core::slice::from_raw_parts;
    // SAFETY: only this OS thread can reach cells. Another may hold an atomic, which is as wide as its alignment.
    unsafe {
        match align {
            4 => from_raw_parts(start.cast::<AtomicU32>(), bytes / 4).iter().for_each(|word| word.store(!0, Relaxed)),
            8 => from_raw_parts(start.cast::<AtomicU64>(), bytes / 8).iter().for_each(|word| word.store(!0, Relaxed)),
            _ => start.write_bytes(UNSET, bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_has_memory_for_each_layout() {
        static KEY: AtomicU8 = AtomicU8::new(0);
        let (small, large) = (Layout::new::<u8>(), Layout::new::<[u64; 9]>());
        let [first, other, again] = [small, large, small].map(|layout| region(&KEY, layout).start);
        assert!(first == again && first != other);
    }
}
