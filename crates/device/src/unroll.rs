//! Loops that are certain to be unrolled.

/// Runs a closure for each of `0..N`, as straight-line code: Rust's `#pragma unroll`. `N` is a constant up to 32.
///
/// An array stays in registers only if every index into it is a constant. LLVM unrolls short loops by itself, but gives
/// up on long ones, and the array then moves to the stack without a word.
///
/// ```
/// let mut squares = [0; 24];
/// launchfit_device::unroll!(24, |k| squares[k] = k * k);
/// assert_eq!(squares[23], 529);
/// ```
#[macro_export]
macro_rules! unroll {
    ($count:expr, |$index:pat_param| $body:expr) => {
        $crate::__private::repeat::<{ $count }>(
            #[inline(always)]
            |$index: usize| $body,
        )
    };
}

/// Calls `body` with each of `0..N`.
#[inline(always)]
pub fn repeat<const N: usize>(mut body: impl FnMut(usize)) {
    const { assert!(N <= 32, "unroll! repeats at most 32 times: nest two") };
    macro_rules! calls {
        ($($index:literal)*) => { $(if const { $index < N } { body($index); })* };
    }
    calls!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
}
