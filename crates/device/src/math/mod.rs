//! The float methods that `core` lacks, by the names that `std` gives them.
//!
//! Those that are exact or correctly rounded are the GPU's own instructions, and give the CPU's bits: the roundings,
//! `sqrt`, `mul_add`, `powi` and the Euclidean pair. The others come from NVIDIA's libdevice, which the build must then
//! find. They give nvcc's bits, within a few units in the last place of the CPU's.

use core::fmt::Debug;
use core::iter::{Product, Sum};
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, Sub, SubAssign};

use crate::raw_atomic::Atom;
use crate::vector::Element;

pub mod fast;

/// Declares the trait and implements it for both types. Each group says where its methods come from on the GPU.
macro_rules! float {
    (
        in_core { $($(#[$core_doc:meta])* $core:ident($($core_argument:ident),*) -> $core_result:ty;)* }
        exact { $($(#[$exact_doc:meta])* $exact:ident($($exact_argument:ident),*) = $intrinsic:literal;)* }
        libdevice { $($(#[$doc:meta])* $name:ident($($argument:ident),*) = $symbol:literal $(or $on_cpu:expr)?;)* }
    ) => {
        /// `f32` or `f64`, with all that a generic kernel needs of one.
        pub trait Float:
            Element
            + Atom
            + Debug
            + crate::DeviceDebug
            + Default
            + PartialOrd
            + From<f32>
            + Into<f64>
            + Neg<Output = Self>
            + Add<Output = Self>
            + Sub<Output = Self>
            + Mul<Output = Self>
            + Div<Output = Self>
            + Rem<Output = Self>
            + AddAssign
            + SubAssign
            + MulAssign
            + DivAssign
            + Sum
            + Product
        {
            /// 0.
            const ZERO: Self;
            /// 1.
            const ONE: Self;
            /// π.
            const PI: Self;
            /// The gap between 1 and the next number.
            const EPSILON: Self;
            /// The largest finite number.
            const MAX: Self;
            /// ∞.
            const INFINITY: Self;
            /// −∞.
            const NEG_INFINITY: Self;
            /// Not a number.
            const NAN: Self;

            /// The nearest to `value`. It is free for a literal.
            fn from_f64(value: f64) -> Self;
            /// The nearest to `value`.
            fn from_usize(value: usize) -> Self;
            /// It to a whole power, by multiplying.
            fn powi(self, n: i32) -> Self;

            $($(#[$core_doc])* fn $core(self $(, $core_argument: Self)*) -> $core_result;)*
            $($(#[$exact_doc])* fn $exact(self $(, $exact_argument: Self)*) -> Self;)*
            $($(#[$doc])* fn $name(self $(, $argument: Self)*) -> Self;)*

            /// What is left after [`trunc`](Self::trunc).
            #[inline(always)]
            fn fract(self) -> Self {
                self - self.trunc()
            }

            /// The quotient that leaves [`rem_euclid`](Self::rem_euclid).
            #[inline(always)]
            fn div_euclid(self, divisor: Self) -> Self {
                let quotient = (self / divisor).trunc();
                let step = if divisor > Self::ZERO { Self::ONE } else { -Self::ONE };
                if self % divisor < Self::ZERO { quotient - step } else { quotient }
            }

            /// The remainder that is not negative.
            #[inline(always)]
            fn rem_euclid(self, divisor: Self) -> Self {
                let remainder = self % divisor;
                if remainder < Self::ZERO { remainder + divisor.abs() } else { remainder }
            }

            /// The logarithm to any base.
            #[inline(always)]
            fn log(self, base: Self) -> Self {
                self.ln() / base.ln()
            }

            /// The sine and the cosine.
            #[inline(always)]
            fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }
        }

        float!(f32, "f32", "f": [$($core($($core_argument),*) -> $core_result;)*]
            [$($exact($($exact_argument),*) = $intrinsic;)*] [$($name($($argument),*) = $symbol $(or $on_cpu)?;)*]);
        float!(f64, "f64", "": [$($core($($core_argument),*) -> $core_result;)*]
            [$($exact($($exact_argument),*) = $intrinsic;)*] [$($name($($argument),*) = $symbol $(or $on_cpu)?;)*]);
    };
    (
        $float:ident, $in_llvm:literal, $suffix:literal:
        [$($core:ident($($core_argument:ident),*) -> $core_result:ty;)*]
        [$($exact:ident($($exact_argument:ident),*) = $intrinsic:literal;)*]
        [$($name:ident($($argument:ident),*) = $symbol:literal $(or $on_cpu:expr)?;)*]
    ) => {
        impl Float for $float {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const PI: Self = core::$float::consts::PI;
            const EPSILON: Self = $float::EPSILON;
            const MAX: Self = $float::MAX;
            const INFINITY: Self = $float::INFINITY;
            const NEG_INFINITY: Self = $float::NEG_INFINITY;
            const NAN: Self = $float::NAN;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn from_usize(value: usize) -> Self {
                value as Self
            }

            external!($float, concat!("launchfit.llvm.powi.", $in_llvm, ".i32"), powi(n: i32));

            $(#[inline(always)]
            fn $core(self $(, $core_argument: Self)*) -> $core_result {
                $float::$core(self $(, $core_argument)*)
            })*

            $(external!($float, concat!("launchfit.llvm.", $intrinsic, ".", $in_llvm), $exact($($exact_argument: $float),*));)*
            $(external!($float, concat!("__nv_", $symbol, $suffix), $name($($argument: $float),*) $(or $on_cpu)?);)*
        }
    };
}

/// A method that is a symbol on the GPU. On the CPU it is `std`'s method, or else a function of an `f64`.
macro_rules! external {
    ($float:ident, $symbol:expr, $name:ident($($argument:ident: $type:ty),*) $(or $on_cpu:expr)?) => {
        #[cfg(target_arch = "nvptx64")]
        #[inline(always)]
        fn $name(self $(, $argument: $type)*) -> Self {
            unsafe extern "C" {
                #[link_name = $symbol]
                safe fn $name(x: $float $(, $argument: $type)*) -> $float;
            }
            $name(self $(, $argument)*)
        }

        #[cfg(not(target_arch = "nvptx64"))]
        #[inline]
        fn $name(self $(, $argument: $type)*) -> Self {
            external!(@cpu $float::$name(self $(, $argument)*) $(, $on_cpu(self.into()) as Self)?)
        }
    };
    (@cpu $in_std:expr) => { $in_std };
    (@cpu $in_std:expr, $instead:expr) => { $instead };
}

float! {
    in_core {
        /** Its magnitude. */ abs() -> Self;
        /** 1 or −1, with its sign. */ signum() -> Self;
        /** Its magnitude, with the sign of `sign`. */ copysign(sign) -> Self;
        /** The smaller. A number wins over NaN. */ min(other) -> Self;
        /** The larger. A number wins over NaN. */ max(other) -> Self;
        /** The nearest from `min` to `max`. It panics if they are out of order. */ clamp(min, max) -> Self;
        /** 1 over it. */ recip() -> Self;
        /** Radians as degrees. */ to_degrees() -> Self;
        /** Degrees as radians. */ to_radians() -> Self;
        /** Whether it is NaN. */ is_nan() -> bool;
        /** Whether it is neither infinite nor NaN. */ is_finite() -> bool;
        /** Whether it is ∞ or −∞. */ is_infinite() -> bool;
        /** Whether its sign bit is set. */ is_sign_negative() -> bool;
    }
    exact {
        /** The whole number at or below it. */ floor() = "floor";
        /** The whole number at or above it. */ ceil() = "ceil";
        /** The nearest whole number, and away from 0 in a tie. */ round() = "round";
        /** The nearest whole number, and the even one in a tie. */ round_ties_even() = "roundeven";
        /** Its whole part. */ trunc() = "trunc";
        /** The square root. */ sqrt() = "sqrt";
        /** `self * a + b`, with one rounding. */ mul_add(a, b) = "fma";
    }
    libdevice {
        /** It to a power. */ powf(n) = "pow";
        /** e to this power. */ exp() = "exp";
        /** 2 to this power. */ exp2() = "exp2";
        /** `exp() - 1`, accurate near 0. */ exp_m1() = "expm1";
        /** The natural logarithm. */ ln() = "log";
        /** `(1 + self).ln()`, accurate near 0. */ ln_1p() = "log1p";
        /** The logarithm to base 2. */ log2() = "log2";
        /** The logarithm to base 10. */ log10() = "log10";
        /** The cube root. */ cbrt() = "cbrt";
        /** The length of `(self, other)`. */ hypot(other) = "hypot";
        /** The sine. */ sin() = "sin";
        /** The cosine. */ cos() = "cos";
        /** The tangent. */ tan() = "tan";
        /** The inverse sine. */ asin() = "asin";
        /** The inverse cosine. */ acos() = "acos";
        /** The inverse tangent. */ atan() = "atan";
        /** The angle of `(x, self)`. */ atan2(x) = "atan2";
        /** The hyperbolic sine. */ sinh() = "sinh";
        /** The hyperbolic cosine. */ cosh() = "cosh";
        /** The hyperbolic tangent. */ tanh() = "tanh";
        /** The inverse hyperbolic sine. */ asinh() = "asinh";
        /** The inverse hyperbolic cosine. */ acosh() = "acosh";
        /** The inverse hyperbolic tangent. */ atanh() = "atanh";
        /** 1 over the square root. */ rsqrt() = "rsqrt" or |x: f64| x.sqrt().recip();
        /** The error function. */ erf() = "erf" or c::erf;
        /** `1 - erf()`, accurate far from 0. */ erfc() = "erfc" or c::erfc;
        /** The chance that a standard normal value is below it. */ normal_cdf() = "normcdf" or c::normal_cdf;
    }
}

/// What `std` lacks and the C library that it links has.
#[cfg(not(target_arch = "nvptx64"))]
mod c {
    unsafe extern "C" {
        pub safe fn erf(x: f64) -> f64;
        pub safe fn erfc(x: f64) -> f64;
    }

    pub fn normal_cdf(x: f64) -> f64 {
        0.5 * erfc(-x * core::f64::consts::FRAC_1_SQRT_2)
    }
}
