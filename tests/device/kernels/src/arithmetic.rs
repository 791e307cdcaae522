//! Every operation and cast on every primitive type. The same functions run on the GPU and on the CPU.

use launchfit_device::prelude::*;

/// More than any function here gives.
pub const RESULTS: usize = 96;

/// Takes the name and the bits of each result.
pub type Sink<'a> = &'a mut dyn FnMut(&'static str, u128);

/// A result as bits that are equal exactly when Rust says that the results must be.
trait Outcome {
    fn bits(self) -> u128;
}

macro_rules! plain_outcomes {
    ($($type:ty),*) => { $(impl Outcome for $type { fn bits(self) -> u128 { self as u128 } })* };
}
plain_outcomes!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, bool, char, core::cmp::Ordering);

// A NaN's sign and payload are unspecified.
macro_rules! float_outcomes {
    ($($type:ty),*) => {
        $(impl Outcome for $type {
            fn bits(self) -> u128 {
                if self.is_nan() { u128::MAX } else { self.to_bits().into() }
            }
        })*
    };
}
float_outcomes!(f32, f64, f16, bf16);

impl<T: Outcome> Outcome for Option<T> {
    fn bits(self) -> u128 {
        self.map_or(0x5EED_0BAD, T::bits)
    }
}

impl<T: Outcome, U: Outcome> Outcome for (T, U) {
    fn bits(self) -> u128 {
        self.0.bits() ^ self.1.bits().rotate_left(101)
    }
}

macro_rules! each {
    ($sink:ident: $($result:expr),* $(,)?) => { $($sink(stringify!($result), Outcome::bits($result));)* };
}

macro_rules! casts {
    ($sink:ident, $a:ident) => {
        each!($sink: $a as u8, $a as u16, $a as u32, $a as u64, $a as u128, $a as usize, $a as f32, $a as f64);
        each!($sink: $a as i8, $a as i16, $a as i32, $a as i64, $a as i128, $a as isize);
    };
}

macro_rules! comparisons {
    ($sink:ident, $a:ident, $b:ident) => {
        each!($sink: $a == $b, $a != $b, $a < $b, $a <= $b, $a > $b, $a >= $b, $a.partial_cmp(&$b));
    };
}

macro_rules! integer {
    ($type:ty, $sink:ident, $a:ident, $b:ident) => {{
        let (a, b, n) = ($a as $type, $b as $type, $b as u32 % 160);
        casts!($sink, a);
        comparisons!($sink, a, b);
        each!($sink: a & b, a | b, a ^ b, !a, a.min(b), a.max(b), a.abs_diff(b), a.midpoint(b),
            a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.overflowing_neg(),
            a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.wrapping_mul(b),
            a.checked_div(b), a.checked_rem(b), a.checked_div_euclid(b), a.checked_rem_euclid(b),
            a / 7, a % 7, a / 10, a % 100, a / 16, a.checked_pow(n % 9), a.wrapping_pow(n),
            a.wrapping_shl(n), a.wrapping_shr(n), a.checked_shl(n), a.unbounded_shr(n), a.rotate_left(n), a.rotate_right(n),
            a.rotate_left(3), a.count_ones(), a.leading_zeros(), a.trailing_zeros(), a.leading_ones(), a.swap_bytes(),
            a.reverse_bits(), a.checked_ilog2(), a.checked_ilog10(), a.max(0).isqrt(),
            a.wrapping_mul(4_i8.wrapping_neg() as $type), (if a < 1 { a.wrapping_neg() } else { a }) as i128);
    }};
}

macro_rules! float {
    ($type:ident, $sink:ident, $a:ident, $b:ident) => {{
        let (a, b, n) = ($type::from_bits($a as _), $type::from_bits($b as _), ($b % 13) as i32 - 6);
        casts!($sink, a);
        comparisons!($sink, a, b);
        // Which of two zeros is the smaller is unspecified, and so is what a signalling NaN does there.
        let quiet = |x: $type| if x.is_nan() { $type::NAN } else { x };
        each!($sink: a + b, a - b, a * b, a / b, a % b, -a, a * b + a, a / 3.0, a % 3.0, a.abs(), a.signum(), a.copysign(b),
            quiet(a).min(quiet(b)) + 0.0, quiet(a).max(quiet(b)) + 0.0, a.clamp(-1.5, 2.5), a.recip(), a.midpoint(b),
            a.floor(), a.ceil(), a.round(), a.round_ties_even(), a.trunc(), a.fract(), a.sqrt(), a.mul_add(b, a),
            a.div_euclid(b), a.rem_euclid(b), a.powi(n), a.to_degrees(), a.to_radians(), a.next_up(), a.total_cmp(&b),
            a.is_nan(), a.is_finite(), a.is_infinite(), a.is_normal(), a.is_subnormal(), a.is_sign_negative(),
            f16::from_f32(a as f32), bf16::from_f32(a as f32));
    }};
}

macro_rules! narrow_float {
    ($type:ident, $sink:ident, $a:ident, $b:ident) => {{
        let (a, b) = ($type::from_bits($a as u16), $type::from_bits($b as u16));
        comparisons!($sink, a, b);
        each!($sink: a + b, a - b, a * b, a / b, a % b, -a, a * b + a, a.to_f32(), a.to_f64());
    }};
}

macro_rules! other {
    ($type:ty, $sink:ident, $a:ident, $b:ident) => {{
        let (yes, no, letter) = ($a & 1 == 1, $b & 1 == 1, char::from_u32($a as u32 % 0x12_0000));
        each!($sink: yes & no, yes | no, yes ^ no, !yes, yes.cmp(&no), -(yes as i64), letter, $a as u8 as char);
        each!($sink: letter.map(|c| c as u8), letter.map(char::len_utf8), letter.map(|c| c.to_ascii_uppercase()));
        each!($sink: $a.to_le_bytes()[..($b % 17) as usize].cmp(&$b.to_le_bytes()[..($b % 17) as usize]));
    }};
}

macro_rules! methods {
    ($near:ident, $a:ident: $($name:ident)*) => { $($near(stringify!($name), Float::$name($a));)* };
}

// Each result is an `f64`, and close to the CPU's.
macro_rules! library {
    ($type:ident, $sink:ident, $a:ident, $b:ident) => {{
        let (a, b) = ($type::from_bits($a as _), $type::from_bits($b as _));
        let mut near = |name, result: $type| $sink(name, f64::from(result).to_bits().into());
        methods!(near, a: exp exp2 exp_m1 ln ln_1p log2 log10 cbrt sin cos tan asin acos atan sinh cosh tanh rsqrt erf erfc);
        near("powf", a.powf(b));
        // libdevice overflows within one unit of the largest number.
        near("hypot", (a / 2.0).hypot(b / 2.0));
        near("atan2", a.atan2(b));
        near("log", a.log(3.0));
        near("sin_cos", a.sin_cos().1);
        // The CPU's own are inexact at the ends of their ranges.
        near("asinh", Float::asinh(a % 1e6));
        near("acosh", Float::acosh(a.abs() % 1e6 + 2.0));
        near("atanh", Float::atanh(a % 0.9));
        near("normal_cdf", (a % 1.5).normal_cdf());
        near("libm::sin", libm::sin(a.into()) as $type);
        near("libm::floorf", libm::floorf(a as f32).into());
        near("libm::sincos", libm::sincos(a.into()).1 as $type);
        near("libm::pow", libm::pow(a.into(), b.into()) as $type);
        near("libm::ldexp", libm::ldexp(a.into(), 3) as $type);
    }};
}

macro_rules! kernels {
    ($($name:ident = $group:ident($type:ident)),* $(,)?) => {
        /// Each kernel's name, and its function.
        pub const GROUPS: &[(&str, fn(u128, u128, Sink<'_>))] = &[$((stringify!($name), |a, b, sink| on::$name(a, b, sink))),*];

        #[allow(clippy::unnecessary_cast, clippy::useless_conversion, unused_comparisons)]
        mod on {
            use super::*;

            $(pub fn $name(a: u128, b: u128, mut sink: impl FnMut(&'static str, u128)) {
                $group!($type, sink, a, b)
            })*
        }

        $(
            /// Gives each pair of operands a row of results.
            #[kernel]
            pub fn $name(operands: &[[u128; 2]], out: Output<[u128; RESULTS]>) {
                for (i, row) in out {
                    let mut slots = row.iter_mut();
                    on::$name(operands[i][0], operands[i][1], |_, bits| *slots.next().unwrap() = bits);
                }
            }
        )*
    };
}

kernels! {
    of_u8 = integer(u8), of_u16 = integer(u16), of_u32 = integer(u32), of_u64 = integer(u64), of_u128 = integer(u128),
    of_i8 = integer(i8), of_i16 = integer(i16), of_i32 = integer(i32), of_i64 = integer(i64), of_i128 = integer(i128),
    of_usize = integer(usize), of_isize = integer(isize), of_others = other(bool),
    of_f32 = float(f32), of_f64 = float(f64), of_f16 = narrow_float(f16), of_bf16 = narrow_float(bf16),
    near_f32 = library(f32), near_f64 = library(f64),
}
