//! Puts a capture's memory and variables back, and finds what a launch has changed. It runs in a process of its own.

mod binding;
mod memory;

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::ptr;
use std::rc::Rc;

use anyhow::Result;
use cudarc::driver::sys;

use self::binding::Binding;
pub use self::memory::ADDRESSES_TAKEN;
use super::layout::BLOCK_BYTES;
use super::{Capture, PARAMETERS, written};

/// How much goes to or from the GPU at once.
const CHUNK_BYTES: u64 = 128 * BLOCK_BYTES;
/// Changed blocks that are no further apart than this are put back with one copy.
const NEAR_BYTES: u64 = 1 << 20;

/// A loaded module, and the cubin or the PTX that it was loaded from.
#[derive(Clone, Copy)]
pub struct Module<'a> {
    pub handle: sys::CUmodule,
    pub code: &'a [u8],
}

/// A capture's memory in the current context. It is never freed: the addresses serve one capture.
pub struct Replay {
    capture: Capture,
    /// The places of the mapped memory, and of each variable.
    extents: Vec<Range<u64>>,
    /// For each of those, the address of a copy of what it holds before a launch, if the GPU has room for one.
    copies: Vec<Option<u64>>,
    bindings: RefCell<HashMap<sys::CUmodule, Rc<Binding>>>,
    undo: RefCell<Undo>,
}

/// What is known of how to undo a timed launch.
enum Undo {
    Nothing,
    /// One launch of this module has been made since a reset.
    Watching(Rc<Binding>),
    /// The places that a launch changes.
    Changes(Vec<Range<u64>>),
}

impl Replay {
    pub fn new(path: &Path) -> Result<Self> {
        let capture = Capture::reopen(path)?;
        let spans = capture.spans();
        memory::map(&spans)?;
        let extents: Vec<_> = spans.into_iter().map(|span| span.addresses).chain(capture.variable_places()).collect();
        let mut copies = Vec::new();
        for places in &extents {
            let copy = memory::allocate(places.end - places.start).ok();
            copy.map(|address| upload(&capture, places, address)).transpose()?;
            copies.push(copy);
        }
        memory::finish()?;
        Ok(Self { capture, extents, copies, bindings: RefCell::default(), undo: RefCell::new(Undo::Nothing) })
    }

    /// The bytes of each parameter.
    pub fn arguments(&self, module: Module<'_>) -> Result<Vec<Vec<u8>>> {
        let mut all = self.capture.data(self.capture.index.arguments).to_vec();
        self.binding(module)?.relocate(PARAMETERS, &mut all);
        let parameters = self.capture.header.parameters.iter();
        Ok(parameters.map(|parameter| all[parameter.offset as usize..][..parameter.bytes as usize].to_vec()).collect())
    }

    /// Puts back all memory, and the module's variables.
    pub fn reset(&self, module: Module<'_>) -> Result<()> {
        let binding = self.binding(module)?;
        memory::finish()?;
        self.restore(&binding, &self.extents, ptr::null_mut())?;
        memory::finish()
    }

    /// What has changed since the reset, for a [`Judge`](super::Judge).
    pub fn written(&self, module: Module<'_>) -> Result<Vec<u8>> {
        let (binding, mut written) = (self.binding(module)?, Vec::new());
        self.changes(&binding, |place, block| {
            binding.restore(block);
            written::push(&mut written, place, block);
        })?;
        Ok(written)
    }

    /// Queues in `stream` what undoes the launch before. The first launch shows what that is, so that the rest of
    /// memory, and the GPU's cache of it, is left alone.
    pub fn rearm(&self, module: Module<'_>, stream: sys::CUstream) -> Result<()> {
        let (binding, mut undo) = (self.binding(module)?, self.undo.borrow_mut());
        if let Undo::Watching(watched) = &*undo {
            *undo = Undo::Changes(self.changed_places(watched)?);
        }
        if let Undo::Changes(changes) = &*undo {
            return self.restore(&binding, changes, stream);
        }
        *undo = Undo::Watching(binding);
        self.reset(module)
    }

    /// The module's binding. The first call for a module sets its variables.
    fn binding(&self, module: Module<'_>) -> Result<Rc<Binding>> {
        if let Some(binding) = self.bindings.borrow().get(&module.handle) {
            return Ok(Rc::clone(binding));
        }
        let binding = Rc::new(Binding::new(&self.capture, module)?);
        self.restore(&binding, &self.capture.variable_places().collect::<Vec<_>>(), ptr::null_mut())?;
        memory::finish()?;
        self.bindings.borrow_mut().insert(module.handle, Rc::clone(&binding));
        Ok(binding)
    }

    /// The index of the extent that `place` is in.
    fn extent(&self, place: u64) -> usize {
        self.extents.partition_point(|extent| extent.start <= place) - 1
    }

    /// Queues what puts back each of `ranges`, which lies in one extent, and points every link at the module's variables.
    fn restore(&self, binding: &Binding, ranges: &[Range<u64>], stream: sys::CUstream) -> Result<()> {
        for places in ranges {
            let (extent, address) = (self.extent(places.start), binding.address(places.start));
            match self.copies[extent].map(|copy| copy + (places.start - self.extents[extent].start)) {
                Some(copy) => memory::queue_copy(address, copy, places.end - places.start, stream)?,
                None => memory::finish()
                    .and_then(|()| upload(&self.capture, places, address))
                    .and_then(|()| memory::finish())?,
            }
        }
        let mut links = binding.links.iter().filter(|link| !(PARAMETERS..2 * PARAMETERS).contains(&link.0));
        links.try_for_each(|&(place, value)| memory::queue_word(binding.address(place), value, stream))
    }

    /// Gives `visit` each block that has changed.
    fn changes(&self, binding: &Binding, mut visit: impl FnMut(u64, &mut [u8])) -> Result<()> {
        memory::finish()?;
        let mut now = vec![0; CHUNK_BYTES as usize];
        self.extents.iter().try_for_each(|places| {
            images(&self.capture, places, |place, before| {
                let now = &mut now[..before.len()];
                binding.relocate(place, before);
                memory::download(binding.address(place), now)?;
                let pairs = now.chunks_mut(BLOCK_BYTES as usize).zip(before.chunks(BLOCK_BYTES as usize));
                for ((now, before), place) in pairs.zip((place..).step_by(BLOCK_BYTES as usize)) {
                    if now != before {
                        visit(place, now);
                    }
                }
                Ok(())
            })
        })
    }

    fn changed_places(&self, binding: &Binding) -> Result<Vec<Range<u64>>> {
        let mut changed: Vec<Range<u64>> = Vec::new();
        self.changes(binding, |place, block| {
            let is_near = |last: &&mut Range<u64>| {
                place - last.end <= NEAR_BYTES && self.extent(place) == self.extent(last.start)
            };
            match changed.last_mut().filter(is_near) {
                Some(last) => last.end = place + block.len() as u64,
                None => changed.push(place..place + block.len() as u64),
            }
        })?;
        Ok(changed)
    }
}

/// Gives `visit` each chunk of `places`, with what it held in the program.
fn images(capture: &Capture, places: &Range<u64>, mut visit: impl FnMut(u64, &mut [u8]) -> Result<()>) -> Result<()> {
    let mut image = vec![0; CHUNK_BYTES.min(places.end - places.start) as usize];
    for place in places.clone().step_by(CHUNK_BYTES as usize) {
        let image = &mut image[..CHUNK_BYTES.min(places.end - place) as usize];
        capture.image(place, image);
        visit(place, image)?;
    }
    Ok(())
}

fn upload(capture: &Capture, places: &Range<u64>, address: u64) -> Result<()> {
    images(capture, places, |place, image| memory::upload(address + (place - places.start), image))
}
