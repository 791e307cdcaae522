//! The functions that libdevice has and `std` lacks.

use launchfit_device::math::Float;

use crate::float::sealed::Sealed;

/// Declares the trait and implements it for both types. A body in braces is the same on every target. A name is a
/// function of libdevice, with its arguments, and panics on the CPU.
macro_rules! float_ext {
    ($this:ident; $($(#[$doc:meta])* $name:ident($($argument:ident),*) -> $result:ty = $body:tt $(($($passed:expr),*))?;)*) => {
        /// More functions of `f32` and `f64`. Those that [`Float`] lacks run only on the GPU.
        pub trait FloatExt: Sized + Sealed {
            $($(#[$doc])* fn $name($this $(, $argument: i32)*) -> $result;)*
        }

        impl FloatExt for f32 {
            $(method!($this, $name($($argument),*) -> $result, [f] $body $($($passed),*)?);)*
        }

        impl FloatExt for f64 {
            $(method!($this, $name($($argument),*) -> $result, [] $body $($($passed),*)?);)*
        }
    };
}

macro_rules! method {
    ($this:ident, $name:ident($($argument:ident),*) -> $result:ty, $suffix:tt { $body:expr }) => {
        #[inline(always)]
        fn $name($this $(, $argument: i32)*) -> $result {
            $body
        }
    };
    ($this:ident, $name:ident($($argument:ident),*) -> $result:ty, [$($suffix:ident)?] $symbol:ident $($passed:expr),*) => {
        #[inline(always)]
        #[allow(unused_variables)]
        fn $name($this $(, $argument: i32)*) -> $result {
            #[cfg(target_arch = "nvptx64")]
            // SAFETY: it takes only numbers.
            unsafe {
                pastey::paste!(crate::intrinsics::[<$symbol $($suffix)?>]($($passed),*))
            }
            #[cfg(not(target_arch = "nvptx64"))]
            unimplemented!(concat!("`", stringify!($name), "` runs only on the GPU"))
        }
    };
}

float_ext! {
    self;
    /** The sine of π times it. */ sinpi() -> Self = sinpi(self);
    /** The cosine of π times it. */ cospi() -> Self = cospi(self);
    /** The sine and the cosine of π times it. */ sincospi() -> (Self, Self) = { (self.sinpi(), self.cospi()) };
    /** erf. */ error_function() -> Self = { Float::erf(self) };
    /** 1 − erf. */ complementary_error_function() -> Self = { Float::erfc(self) };
    /** The inverse of 1 − erf. */ inv_complementary_error_function() -> Self = erfcinv(self);
    /** (1 − erf) times e to its square. */ scaled_complementary_error_function() -> Self = erfcx(self);
    /** The standard normal distribution function. */ norm_cdf() -> Self = { self.normal_cdf() };
    /** The inverse of that. */ inv_norm_cdf() -> Self = normcdfinv(self);
    /** Γ. */ gamma() -> Self = tgamma(self);
    /** ln |Γ|. */ log_gamma() -> Self = lgamma(self);
    /** The logarithm of 1 more than it. */ log1p() -> Self = { Float::ln_1p(self) };
    /** 1 over the cube root. */ rcbrt() -> Self = rcbrt(self);
    /** The nearest from 0 to 1. NaN gives 0. */ saturate() -> Self = { if self > 0.0 { self.min(1.0) } else { 0.0 } };
    /** Its binary exponent. */ unbiased_exp() -> i32 = ilogb(self);
    /** It times 2 to the `exp`. */ ldexp(exp) -> Self = ldexp(self, exp);
    /** The same. */ scale_by_n(exp) -> Self = scalbn(self, exp);
    /** A fraction from ½ up to 1, and the power of 2 that it lacks. Zero, ∞ and NaN are their own fraction. */
    frexp() -> (Self, i32) = {{
        let exp = if self == 0.0 || !self.is_finite() { 0 } else { self.unbiased_exp() + 1 };
        (self.ldexp(-exp), exp)
    }};
    /** Bessel's function of the first kind, of order 0. */ j0() -> Self = j0(self);
    /** Of the first kind, of order 1. */ j1() -> Self = j1(self);
    /** Of the first kind, of any order. */ jn(order) -> Self = jn(order, self);
    /** Of the second kind, of order 0. */ y0() -> Self = y0(self);
    /** Of the second kind, of order 1. */ y1() -> Self = y1(self);
    /** Of the second kind, of any order. */ yn(order) -> Self = yn(order, self);
}
