//! The form of each parameter, and whether its type proves a launch sound.

use core::marker::Freeze;

use bytemuck::AnyBitPattern;

use crate::output::{Chunks, Output, PerBlock, PerWarp, Plane, Rows, Tiles};
use crate::parameter::Probe;

unsafe extern "C" {
    /// The arguments are constants. `signature.rs` in `launchfit-build` reads them.
    #[link_name = "launchfit.describe"]
    pub safe fn describe(text: *const u8, len: usize, a: u64, b: u64, c: u64, d: u64, e: u64);
}

/// The kind of a parameter, and what it points to or is.
pub struct Form {
    pub number: u64,
    pub element: &'static str,
    pub bytes: u64,
    pub alignment: u64,
}

const fn form<T>(number: u64) -> Form {
    Form {
        number,
        element: core::any::type_name::<T>(),
        bytes: size_of::<T>() as u64,
        alignment: align_of::<T>() as u64,
    }
}

/// Where a bound below fails, the answer comes from here.
pub trait Undescribed {
    const FORM: Form;
    const IS_PROVEN: bool = false;
    const READS_ONLY: bool = false;
}

impl<T> Undescribed for Probe<T> {
    const FORM: Form = form::<T>(0);
}

macro_rules! forms {
    ($($number:literal $type:ty),*) => { $(impl<T> Probe<$type> { pub const FORM: Form = form::<T>($number); })* };
}
forms!(1 &[T], 2 &T, 3 *const T, 4 *mut T, 5 Output<'_, T>, 6 Rows<'_, T, PerWarp>, 7 Rows<'_, T, PerBlock>, 8 Plane<'_, T>);

// The sides of a piece are in the number's higher bits.
impl<T, const LEN: usize> Probe<Chunks<'_, T, LEN>> {
    pub const FORM: Form = form::<T>(9 | (LEN as u64) << 8 | 1 << 32);
}

impl<T, const WIDTH: usize, const HEIGHT: usize> Probe<Tiles<'_, T, WIDTH, HEIGHT>> {
    pub const FORM: Form = form::<T>(10 | (WIDTH as u64) << 8 | (HEIGHT as u64) << 32);
}

impl<T: ?Sized + Freeze> Probe<&T> {
    pub const READS_ONLY: bool = true;
}

impl<T: Proven> Probe<T> {
    pub const IS_PROVEN: bool = true;
}

/// A parameter for which any value or buffer of the host's is sound.
#[marker]
pub trait Proven {}

impl<T: PointerFree> Proven for T {}
impl<T: PointerFree + RaceProof> Proven for &T {}
impl<T: PointerFree + RaceProof> Proven for &[T] {}
impl<T: PointerFree> Proven for Output<'_, T> {}
impl<T: PointerFree> Proven for Plane<'_, T> {}
impl<T: PointerFree, Team> Proven for Rows<'_, T, Team> {}
impl<T: PointerFree, const LEN: usize> Proven for Chunks<'_, T, LEN> {}
impl<T: PointerFree, const WIDTH: usize, const HEIGHT: usize> Proven for Tiles<'_, T, WIDTH, HEIGHT> {}

/// It means the same on the host and on the GPU.
pub auto trait PointerFree {}

impl<T: ?Sized> !PointerFree for &T {}
impl<T: ?Sized> !PointerFree for &mut T {}
impl<T: ?Sized> !PointerFree for *const T {}
impl<T: ?Sized> !PointerFree for *mut T {}

// One of these takes the trait from every function pointer with as many parameters.
macro_rules! functions {
    () => { impl<R> !PointerFree for fn() -> R {} };
    ($first:ident $($rest:ident)*) => {
        impl<R, $first, $($rest),*> !PointerFree for fn($first, $($rest),*) -> R {}
        functions!($($rest)*);
    };
}
functions!(A B C D E F G H I J K L M N O P);

/// No race among threads that share it can leave an invalid value.
#[marker]
pub trait RaceProof {}

impl<T: Freeze> RaceProof for T {}
impl<T: Sync> RaceProof for T {}
impl<T: RaceProof, const N: usize> RaceProof for [T; N] {}
impl<T: AnyBitPattern> RaceProof for core::cell::Cell<T> {}
impl<T: AnyBitPattern> RaceProof for crate::prelude::Cell<T> {}
impl RaceProof for core::cell::Cell<bool> {}
impl RaceProof for crate::prelude::Cell<bool> {}
