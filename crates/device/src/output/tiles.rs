//! Outputs that hand each block one piece of a fixed size.

use core::marker::PhantomData;

use super::{Output, Plane, Share, element};
use crate::parameter::Parameter;
use crate::thread;

/// A kernel's signature has 24 bits for each side of a piece.
const fn side(elements: usize) -> usize {
    assert!(elements > 0 && elements < 1 << 24, "a side of a tile or a chunk must have from 1 to 16,777,215 elements");
    elements
}

/// An array in chunks of `LEN` elements, for a launch with a block for each chunk. `launchfit-launch` refuses one that has
/// fewer. The last chunk may be short, and a block past the end has an empty one.
///
/// ```
/// use launchfit_device::prelude::*;
///
/// #[kernel]
/// pub fn reverse_each(x: &[u32], out: Chunks<u32, 4>) {
///     let chunk = x.chunks(4).nth(thread::block_index()).unwrap_or_default();
///     for (i, out) in out.own() {
///         *out = chunk[chunk.len() - 1 - i];
///     }
/// }
///
/// let mut out = [0; 6];
/// let launch = launchfit_device::cpu::Launch::new(2).with_grid(2);
/// launch.run_with(Chunks::new(&mut out), |out| reverse_each(&[1, 2, 3, 4, 5, 6], out));
/// assert_eq!(out, [4, 3, 2, 1, 6, 5]);
/// ```
pub struct Chunks<'a, T, const LEN: usize>(Output<'a, T>);

impl<'a, T, const LEN: usize> Chunks<'a, T, LEN> {
    /// For calling a kernel as a function.
    pub fn new(elements: &'a mut [T]) -> Self {
        Self(Output::new(elements))
    }

    /// The length of the whole array.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether the whole array is empty.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The index at which this block's chunk starts: `LEN` times [`thread::block_index`], or the array's length if that is less.
    #[inline(always)]
    pub fn start(&self) -> usize {
        thread::block_index().saturating_mul(const { side(LEN) }).min(self.len())
    }

    /// This thread's elements of its block's chunk, each with its index in the chunk. They are those of
    /// [`thread::block_stride`].
    #[inline(always)]
    pub fn own(self) -> Share<'a, T> {
        let first = self.start();
        // SAFETY: it is at most the length.
        let start = unsafe { self.0.start.add(first) };
        Share { start, indices: thread::block_stride(LEN.min(self.len() - first)), elements: PhantomData }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    pub(crate) fn memory(&self) -> *const [T] {
        self.0.memory()
    }
}

/// A matrix or an image, stored row after row, in tiles of `WIDTH` by `HEIGHT` elements. It is for a two-dimensional launch
/// with a block for each tile, and `launchfit-launch` refuses one that has fewer. A tile is cut short at an edge. A block that
/// is past an edge, or whose z is not 0, has an empty tile.
///
/// The block need not have the tile's shape. In a smaller one each thread has several elements. In a larger one some threads
/// have none, and can load a halo.
///
/// ```
/// use launchfit_device::prelude::*;
///
/// #[kernel]
/// pub fn transpose(from: &[u32], to: Tiles<u32, 2, 2>) {
///     let ((left, top), from_width) = (to.corner(), to.height());
///     for ((x, y), to) in to.own() {
///         *to = from[(left + x) * from_width + top + y];
///     }
/// }
///
/// let mut to = [0; 6];
/// let launch = launchfit_device::cpu::Launch::new((2, 1)).with_grid((2, 1));
/// launch.run_with(Tiles::new(&mut to, 3), |to| transpose(&[1, 2, 3, 4, 5, 6], to));
/// assert_eq!(to, [1, 3, 5, 2, 4, 6]);
/// ```
pub struct Tiles<'a, T, const WIDTH: usize, const HEIGHT: usize>(Plane<'a, T>);

impl<'a, T, const WIDTH: usize, const HEIGHT: usize> Tiles<'a, T, WIDTH, HEIGHT> {
    /// For calling a kernel as a function. It panics unless the elements are whole rows.
    pub fn new(elements: &'a mut [T], width: usize) -> Self {
        Self(Plane::new(elements, width))
    }

    /// The elements in a row of the whole matrix.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.0.width
    }

    /// The number of rows in the whole matrix.
    #[inline(always)]
    pub fn height(&self) -> usize {
        self.0.height
    }

    /// The column and the row at which this block's tile starts.
    #[inline(always)]
    pub fn corner(&self) -> (usize, usize) {
        let (x, y) = (thread::block_idx_x() as usize, thread::block_idx_y() as usize);
        (x * const { side(WIDTH) }, y * const { side(HEIGHT) })
    }

    /// This thread's elements of its block's tile, each with its x and y in the tile. The first is at the thread's own x and y,
    /// and the others are whole blocks to the right of that and below it. A thread whose z is not 0 has none.
    #[inline(always)]
    pub fn own(self) -> TileShare<'a, T, WIDTH, HEIGHT> {
        TileShare { corner: self.corner(), plane: self.0, right: 0, down: 0 }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    pub(crate) fn memory(&self) -> *const [T] {
        self.0.memory()
    }
}

/// The elements of a tile that belong to this thread, each with its x and y in the tile.
pub struct TileShare<'a, T, const WIDTH: usize, const HEIGHT: usize> {
    plane: Plane<'a, T>,
    corner: (usize, usize),
    /// How far the next element is from the thread's first. All threads count alike, so a known block gives a known number
    /// of turns.
    right: usize,
    down: usize,
}

impl<'a, T, const WIDTH: usize, const HEIGHT: usize> Iterator for TileShare<'a, T, WIDTH, HEIGHT> {
    type Item = ((usize, usize), &'a mut T);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (&Plane { start, width, height, .. }, (left, top)) = (&self.plane, self.corner);
        let (x, y) = (thread::thread_idx_x() as usize + self.right, thread::thread_idx_y() as usize + self.down);
        let has_column = |x: usize| x < WIDTH && left + x < width;
        let has_row = self.down < HEIGHT && y < HEIGHT && top + y < height;
        if !has_row || !has_column(x) || !thread::is_in_first_layer() {
            return None;
        }
        let step = thread::block_dim_x() as usize;
        if step < WIDTH && has_column(x + step) {
            self.right += step;
        } else {
            (self.right, self.down) = (0, self.down + thread::block_dim_y() as usize);
        }
        // SAFETY: the element is in bounds and in this block's tile, and comes up once. No other thread with a z of 0 is a whole
        // number of blocks away from it.
        Some(((x, y), unsafe { element(start, (top + y) * width + left + x) }))
    }
}

impl<T, const LEN: usize> Parameter<true> for Chunks<'_, T, LEN> {
    type First = *mut T;
    type Second = usize;
    type Third = ();

    #[inline(always)]
    unsafe fn join(start: *mut T, len: usize, (): ()) -> Self {
        const { side(LEN) };
        // SAFETY: the caller's promise.
        Self(unsafe { Parameter::<true>::join(start, len, ()) })
    }
}

impl<T, const WIDTH: usize, const HEIGHT: usize> Parameter<true> for Tiles<'_, T, WIDTH, HEIGHT> {
    type First = *mut T;
    type Second = usize;
    type Third = usize;

    #[inline(always)]
    unsafe fn join(start: *mut T, width: usize, height: usize) -> Self {
        const { (side(WIDTH), side(HEIGHT)) };
        // SAFETY: the caller's promise.
        Self(unsafe { Parameter::<true>::join(start, width, height) })
    }
}
