//! Memory that a kernel writes, divided so that each element belongs to one thread. Writing through these cannot race.
//!
//! | Type | Launch arguments | A thread gets |
//! |---|---|---|
//! | [`Output`] | pointer, length | Every element at a stride of the whole grid |
//! | [`Rows`] | pointer, width, height | Its part of each row that its warp or its block has |
//! | [`Plane`] | pointer, width, height | The element at its x and y |
//! | [`Chunks`] | pointer, length | Its part of its block's run of consecutive elements |
//! | [`Tiles`] | pointer, width, height | Its part of its block's rectangle |
//!
//! The elements keep what they held, so a kernel can read them too. The type decides the division, and dividing uses the
//! value up, so no two threads can disagree about it.

mod tiles;

use core::marker::PhantomData;

pub use tiles::{Chunks, TileShare, Tiles};

use crate::parameter::Parameter;
use crate::sealed::Sealed;
use crate::signature::{mark_loop, mark_own};
use crate::thread::{self, Stride};
use crate::{target, warp};

/// An array whose elements are dealt to all the threads of the grid in turn. Iterating gives this thread's, with their
/// indices.
pub struct Output<'a, T> {
    start: *mut T,
    len: usize,
    elements: PhantomData<&'a mut [T]>,
}

impl<'a, T> Output<'a, T> {
    /// For calling a kernel as a function.
    pub fn new(elements: &'a mut [T]) -> Self {
        Self { start: elements.as_mut_ptr(), len: elements.len(), elements: PhantomData }
    }

    /// The length of the whole array.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the whole array is empty.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The element at [`thread::index`], for a launch with a thread for each. `launchfit-launch` refuses one that has
    /// fewer.
    #[inline(always)]
    pub fn own(self) -> Option<(usize, &'a mut T)> {
        mark_own();
        self.into_iter().next()
    }

    #[cfg(not(target_arch = "nvptx64"))]
    pub(crate) fn memory(&self) -> *const [T] {
        core::ptr::slice_from_raw_parts(self.start, self.len)
    }
}

impl<'a, T> IntoIterator for Output<'a, T> {
    type Item = (usize, &'a mut T);
    type IntoIter = Share<'a, T>;

    #[inline(always)]
    fn into_iter(self) -> Share<'a, T> {
        mark_loop();
        Share { start: self.start, indices: thread::grid_stride(self.len), elements: PhantomData }
    }
}

/// The elements of an array, a row or a chunk that belong to this thread, each with its index.
pub struct Share<'a, T> {
    start: *mut T,
    indices: Stride,
    elements: PhantomData<&'a mut [T]>,
}

impl<'a, T> Iterator for Share<'a, T> {
    type Item = (usize, &'a mut T);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.indices.next()?;
        // SAFETY: the index is in bounds, comes up once, and is in no other thread's share.
        Some((index, unsafe { element(self.start, index) }))
    }
}

/// The threads that share a row of [`Rows`].
pub trait Team: Sealed {
    /// This team's rows.
    #[doc(hidden)]
    fn rows(height: usize) -> Stride;
    /// This thread's columns.
    #[doc(hidden)]
    fn columns(width: usize) -> Stride;
}

/// A warp takes a row, and lane `k` has columns `k`, `k + 32` and so on. A block that is not whole warps panics.
pub struct PerWarp;

/// A block takes a row, and its threads have the columns of [`thread::block_stride`].
pub struct PerBlock;

impl Team for PerWarp {
    #[inline(always)]
    fn rows(height: usize) -> Stride {
        let lanes = target::warp_width();
        assert!(thread::block_size().is_multiple_of(lanes), "a row for each warp needs a block of whole warps");
        let warp = target::same_in_warp(thread::index_in_block() / lanes) as usize;
        let warps = (thread::block_size() / lanes) as usize;
        thread::stride(thread::block_index() * warps + warp, thread::block_count() * warps, height)
    }

    #[inline(always)]
    fn columns(width: usize) -> Stride {
        thread::stride(warp::lane_id() as usize, target::warp_width() as usize, width)
    }
}

impl Team for PerBlock {
    #[inline(always)]
    fn rows(height: usize) -> Stride {
        thread::stride_by_block(height)
    }

    #[inline(always)]
    fn columns(width: usize) -> Stride {
        thread::block_stride(width)
    }
}

/// A matrix, stored row after row, whose rows are dealt to warps or to blocks. Iterating gives this team's rows, each as
/// its index and this thread's [`Share`] of it. A team's threads all make the same number of turns, so the loop may hold
/// the team's own barriers and reductions.
///
/// ```
/// use launchfit_device::prelude::*;
///
/// #[kernel]
/// pub fn centre(x: &[f32], out: Rows<f32, PerWarp>) {
///     let width = out.width();
///     for (row, mine) in out {
///         let x = &x[row * width..][..width];
///         let mean = warp::sum(mine.indices().map(|column| x[column]).sum::<f32>()) / width as f32;
///         mine.for_each(|(column, out)| *out = x[column] - mean);
///     }
/// }
///
/// let mut out = [0.0; 4];
/// centre(&[1.0, 3.0, 0.0, 8.0], Rows::new(&mut out, 2));
/// assert_eq!(out, [-1.0, 1.0, -4.0, 4.0]);
/// ```
pub struct Rows<'a, T, Team> {
    plane: Plane<'a, T>,
    team: PhantomData<Team>,
}

impl<'a, T, Team> Rows<'a, T, Team> {
    /// For calling a kernel as a function. It panics unless the elements are whole rows.
    pub fn new(elements: &'a mut [T], width: usize) -> Self {
        Self { plane: Plane::new(elements, width), team: PhantomData }
    }

    /// The elements in a row.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.plane.width
    }

    /// The number of rows.
    #[inline(always)]
    pub fn height(&self) -> usize {
        self.plane.height
    }

    #[cfg(not(target_arch = "nvptx64"))]
    pub(crate) fn memory(&self) -> *const [T] {
        self.plane.memory()
    }
}

impl<'a, T, U: Team> IntoIterator for Rows<'a, T, U> {
    type Item = (usize, Share<'a, T>);
    type IntoIter = TeamRows<'a, T, U>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        TeamRows { indices: U::rows(self.height()), rows: self }
    }
}

/// The rows that belong to this thread's team.
pub struct TeamRows<'a, T, Team> {
    rows: Rows<'a, T, Team>,
    indices: Stride,
}

impl<'a, T, U: Team> Iterator for TeamRows<'a, T, U> {
    type Item = (usize, Share<'a, T>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (row, Plane { start, width, .. }) = (self.indices.next()?, &self.rows.plane);
        // SAFETY: the row is below the height.
        let start = unsafe { start.add(row * width) };
        Some((row, Share { start, indices: U::columns(*width), elements: PhantomData }))
    }
}

impl<T> Share<'_, T> {
    /// The indices of the elements that are still to come, for reading other arrays in step with this one.
    #[inline(always)]
    pub fn indices(&self) -> Stride {
        self.indices.clone()
    }
}

/// A matrix or an image, stored row after row, for a two-dimensional launch with a thread for each element.
pub struct Plane<'a, T> {
    start: *mut T,
    width: usize,
    height: usize,
    elements: PhantomData<&'a mut [T]>,
}

impl<'a, T> Plane<'a, T> {
    /// For calling a kernel as a function. It panics unless the elements are whole rows.
    pub fn new(elements: &'a mut [T], width: usize) -> Self {
        assert!(elements.len().is_multiple_of(width), "the elements are not whole rows");
        let height = elements.len().checked_div(width).unwrap_or(0);
        Self { start: elements.as_mut_ptr(), width, height, elements: PhantomData }
    }

    /// The elements in a row.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    #[inline(always)]
    pub fn height(&self) -> usize {
        self.height
    }

    /// The element at [`thread::index_2d`]. A thread that is past an edge, or whose z is not 0, has none.
    #[inline(always)]
    pub fn own(self) -> Option<&'a mut T> {
        let (x, y) = thread::index_2d();
        let has_one = x < self.width && y < self.height && thread::is_in_first_layer();
        // SAFETY: the element is in bounds, and no other thread with a z of 0 has this x and y.
        has_one.then(|| unsafe { element(self.start, y * self.width + x) })
    }

    #[cfg(not(target_arch = "nvptx64"))]
    pub(crate) fn memory(&self) -> *const [T] {
        core::ptr::slice_from_raw_parts(self.start, self.width * self.height)
    }
}

/// # Safety
///
/// The element is in bounds, and is handed out once.
#[inline(always)]
unsafe fn element<'a, T>(start: *mut T, index: usize) -> &'a mut T {
    let start = if size_of::<T>() == 0 { core::ptr::dangling_mut() } else { start };
    // SAFETY: only a buffer of no bytes is null. Saying so saves a test in each `Option` that holds the result.
    unsafe {
        let element = start.add(index);
        core::hint::assert_unchecked(!element.is_null());
        &mut *element
    }
}

impl<T> Parameter<true> for Output<'_, T> {
    type First = *mut T;
    type Second = usize;
    type Third = ();

    #[inline(always)]
    unsafe fn join(start: *mut T, len: usize, (): ()) -> Self {
        target::mark_output(start.cast(), const { align_of::<T>() });
        Self { start, len, elements: PhantomData }
    }
}

impl<T> Parameter<true> for Plane<'_, T> {
    type First = *mut T;
    type Second = usize;
    type Third = usize;

    #[inline(always)]
    unsafe fn join(start: *mut T, width: usize, height: usize) -> Self {
        target::mark_output(start.cast(), const { align_of::<T>() });
        Self { start, width, height, elements: PhantomData }
    }
}

impl<T, Team> Parameter<true> for Rows<'_, T, Team> {
    type First = *mut T;
    type Second = usize;
    type Third = usize;

    #[inline(always)]
    unsafe fn join(start: *mut T, width: usize, height: usize) -> Self {
        // SAFETY: the caller's promise.
        Self { plane: unsafe { Parameter::<true>::join(start, width, height) }, team: PhantomData }
    }
}
