//! Each kind of parameter as launch arguments, with the checks that its type leaves to run time.

#![allow(missing_docs, reason = "only the generated methods name the undocumented items")]

use std::ffi::c_void;
use std::ptr;

use super::shape::Extent;
use crate::arguments::Arguments;
use crate::library::Loan;
use crate::{Buffer, BufferMut, Error, Library};

/// A parameter, with the layout that the GPU's build gives the parameter's elements.
pub struct Parameter {
    pub kernel: &'static str,
    pub name: &'static str,
    pub bytes: usize,
    pub alignment: u64,
    pub tile: [u64; 2],
}

/// What a kernel is given for one parameter.
pub struct Passed<'a, L: Library> {
    held: Held,
    pub(super) extent: Extent,
    _guard: Option<L::Guard<'a>>,
}

enum Held {
    /// An address and its extents, of which there are so many in all.
    Words([u64; 3], usize),
    /// The address and the size of a value that outlives this.
    Value(*const c_void, usize),
}

/// What a `*const T` parameter takes: `&buffer`, `&mut buffer`, cust's `DevicePointer`, or a device address as a pointer.
#[diagnostic::on_unimplemented(message = "the kernel takes a pointer to `{T}` on the device, and this is `{Self}`")]
pub trait Pointer<'a, L: Library, T> {
    #[doc(hidden)]
    fn into_loan(self, stream: &'a L::Stream) -> Result<Loan<'a, L>, Error>;
}

/// What a `*mut T` parameter takes: any [`Pointer`] but `&buffer` and `*const T`.
#[diagnostic::on_unimplemented(
    message = "the kernel writes through a pointer to `{T}` on the device, and this is `{Self}`"
)]
pub trait PointerMut<'a, L: Library, T>: Pointer<'a, L, T> {}

impl<'a, L: Library, T, B: Buffer<L, T>> Pointer<'a, L, T> for &'a B {
    #[inline]
    fn into_loan(self, stream: &'a L::Stream) -> Result<Loan<'a, L>, Error> {
        B::lend(self, stream)
    }
}

impl<'a, L: Library, T, B: BufferMut<L, T>> Pointer<'a, L, T> for &'a mut B {
    #[inline]
    fn into_loan(self, stream: &'a L::Stream) -> Result<Loan<'a, L>, Error> {
        B::lend_mut(self, stream)
    }
}

impl<'a, L: Library, T> Pointer<'a, L, T> for *const T {
    fn into_loan(self, _: &'a L::Stream) -> Result<Loan<'a, L>, Error> {
        Ok(Loan::untracked::<T>(self.expose_provenance() as u64, 0))
    }
}

impl<'a, L: Library, T> Pointer<'a, L, T> for *mut T {
    fn into_loan(self, stream: &'a L::Stream) -> Result<Loan<'a, L>, Error> {
        self.cast_const().into_loan(stream)
    }
}

impl<'a, L: Library, T, B: BufferMut<L, T>> PointerMut<'a, L, T> for &'a mut B {}
impl<L: Library, T> PointerMut<'_, L, T> for *mut T {}

pub const fn assert_same_layout<T>(bytes: usize, alignment: usize) {
    assert!(
        size_of::<T>() == bytes && align_of::<T>() == alignment,
        "this parameter's type has another size or alignment in the kernel's build: give both builds the same features and cfg"
    );
}

impl Parameter {
    #[cold]
    #[inline(never)]
    fn refuse(&self, problem: String) -> Error {
        Error::Buffer { kernel: self.kernel, parameter: self.name, problem }
    }

    /// How many of the kernel's elements a buffer of `T` holds. They are several `T` each, if they are vectors or arrays.
    #[inline(always)]
    fn count<T, L: Library>(&self, loan: &Loan<'_, L>) -> Result<u64, Error> {
        if !loan.address.is_multiple_of(self.alignment) {
            return Err(self.refuse(format!("must start at a multiple of {} bytes", self.alignment)));
        }
        if self.bytes == 0 {
            return Err(self.refuse("has elements of no size".into()));
        }
        if !loan.bytes.is_multiple_of(self.bytes) {
            let [given, each] = [loan.bytes, self.bytes].map(|bytes| bytes / size_of::<T>());
            return Err(self.refuse(format!("must have a multiple of {each} elements, and has {given}")));
        }
        Ok((loan.bytes / self.bytes) as u64)
    }
}

type Outcome<'a, L> = Result<Passed<'a, L>, Error>;

/// Defines how a buffer is passed, from its loan.
macro_rules! buffers {
    ($($name:ident($trait:ident::$lend:ident, $($mutability:tt)?) = $how:ident($($extent:expr)?);)*) => {$(
        #[inline(always)]
        pub fn $name<T>(buffer: &'a $($mutability)? impl $trait<L, T>, stream: &'a L::Stream, of: &Parameter) -> Outcome<'a, L> {
            Self::$how::<T>($trait::$lend(buffer, stream)?, of, $($extent)?)
        }
    )*};
}

macro_rules! matrices {
    ($($name:ident = $extent:expr;)*) => {$(
        #[inline(always)]
        pub fn $name<T>(rows: (&'a mut impl BufferMut<L, T>, usize), stream: &'a L::Stream, of: &Parameter) -> Outcome<'a, L> {
            Self::matrix::<T>(BufferMut::lend_mut(rows.0, stream)?, rows.1 as u64, of, $extent)
        }
    )*};
}

impl<'a, L: Library> Passed<'a, L> {
    buffers! {
        slice(Buffer::lend,) = array(Extent::Input);
        cells(BufferMut::lend_mut, mut) = array(Extent::Cells);
        output(BufferMut::lend_mut, mut) = array(Extent::Output);
        reference(Buffer::lend,) = one(|len| if len > 1 { Extent::Input(len) } else { Extent::None });
        cell(BufferMut::lend_mut, mut) = one(|len| if len > 1 { Extent::Cells(len) } else { Extent::Cell });
    }

    matrices! {
        warp_rows = |_, height| Extent::WarpRows(height);
        block_rows = Extent::BlockRows;
        plane = Extent::Plane;
    }

    #[inline(always)]
    pub fn chunks<T>(buffer: &'a mut impl BufferMut<L, T>, stream: &'a L::Stream, of: &Parameter) -> Outcome<'a, L> {
        Self::array::<T>(BufferMut::lend_mut(buffer, stream)?, of, |len| Extent::Chunks(len, of.tile[0]))
    }

    #[inline(always)]
    pub fn tiles<T>(
        rows: (&'a mut impl BufferMut<L, T>, usize),
        stream: &'a L::Stream,
        of: &Parameter,
    ) -> Outcome<'a, L> {
        let extent = |width, height| Extent::Tiles([width, height], of.tile);
        Self::matrix::<T>(BufferMut::lend_mut(rows.0, stream)?, rows.1 as u64, of, extent)
    }

    #[inline(always)]
    pub fn pointer<T>(pointer: impl Pointer<'a, L, T>, stream: &'a L::Stream, _: &Parameter) -> Outcome<'a, L> {
        let loan = pointer.into_loan(stream)?;
        let len = loan.bytes.checked_div(size_of::<T>()).filter(|&len| len > 0);
        Ok(Self { extent: len.map_or(Extent::None, |len| Extent::Input(len as u64)), ..Self::address(loan) })
    }

    /// The method that takes the value keeps it until the launch has been made.
    #[inline(always)]
    pub fn value<T>(value: &T, _: &L::Stream, _: &Parameter) -> Outcome<'a, L> {
        Ok(Self::bytes(ptr::from_ref(value).cast(), size_of::<T>()))
    }

    #[inline(always)]
    pub(crate) fn bytes(address: *const c_void, size: usize) -> Self {
        Self { held: Held::Value(address, size), extent: Extent::None, _guard: None }
    }

    #[inline(always)]
    pub(crate) fn address(loan: Loan<'a, L>) -> Self {
        Self { held: Held::Words([loan.address, 0, 0], 1), extent: Extent::None, _guard: loan.guard }
    }

    #[inline(always)]
    fn array<T>(loan: Loan<'a, L>, of: &Parameter, extent: impl Fn(u64) -> Extent) -> Outcome<'a, L> {
        let len = of.count::<T, L>(&loan)?;
        Ok(Self { held: Held::Words([loan.address, len, 0], 2), extent: extent(len), _guard: loan.guard })
    }

    #[inline(always)]
    fn one<T>(loan: Loan<'a, L>, of: &Parameter, extent: fn(u64) -> Extent) -> Outcome<'a, L> {
        if loan.bytes != of.bytes {
            let [given, needed] = [loan.bytes, of.bytes].map(|bytes| bytes / size_of::<T>().max(1));
            return Err(of.refuse(format!("must have a length of {needed}, and has {given}")));
        }
        of.count::<T, L>(&loan)
            .map(|_| Self { extent: extent((of.bytes / size_of::<T>()) as u64), ..Self::address(loan) })
    }

    #[inline(always)]
    fn matrix<T>(loan: Loan<'a, L>, width: u64, of: &Parameter, extent: impl Fn(u64, u64) -> Extent) -> Outcome<'a, L> {
        let len = of.count::<T, L>(&loan)?;
        if !len.is_multiple_of(width) {
            return Err(of.refuse(format!("has {len} elements, which are not whole rows of {width}")));
        }
        let height = len.checked_div(width).unwrap_or(0);
        Ok(Self {
            held: Held::Words([loan.address, width, height], 3),
            extent: extent(width, height),
            _guard: loan.guard,
        })
    }
}

#[inline(always)]
pub(crate) fn with_arguments<L: Library, T>(passed: &[Passed<'_, L>], launch: impl FnOnce(&Arguments<'_>) -> T) -> T {
    let all = passed.iter().map(|one| match &one.held {
        Held::Words(words, count) => (words.as_ptr().cast(), *count, 8),
        // A value of no size is no parameter of the entry point.
        &Held::Value(address, bytes) => (address, usize::from(bytes > 0), bytes),
    });
    Arguments::with(3 * passed.len(), all, launch)
}
