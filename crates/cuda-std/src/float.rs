//! `std`'s float methods, for the GPU.

use launchfit_device::math::Float;

pub(crate) mod sealed {
    pub trait Sealed {}

    impl Sealed for f32 {}
    impl Sealed for f64 {}
}

macro_rules! gpu_float {
    ($($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        /// The methods that `f32` and `f64` have in `std`. Each is that of [`Float`].
        pub trait GpuFloat: Copy + PartialOrd + sealed::Sealed {
            $(
                #[doc = concat!("[`Float::", stringify!($name), "`]")]
                fn $name(self $(, $argument: $type)*) -> result!($($result)?);
            )*
        }

        impl<T: Float + sealed::Sealed> GpuFloat for T {
            $(
                #[inline(always)]
                fn $name(self $(, $argument: $type)*) -> result!($($result)?) {
                    Float::$name(self $(, $argument)*)
                }
            )*
        }
    };
}

macro_rules! result {
    () => {
        Self
    };
    ($other:ty) => {
        $other
    };
}

gpu_float! {
    floor(); ceil(); round(); trunc(); fract(); abs(); signum(); copysign(sign: Self);
    mul_add(a: Self, b: Self); div_euclid(rhs: Self); rem_euclid(rhs: Self);
    powi(n: i32); powf(n: Self); sqrt(); cbrt(); hypot(other: Self);
    exp(); exp2(); exp_m1(); ln(); ln_1p(); log(base: Self); log2(); log10();
    sin(); cos(); tan(); asin(); acos(); atan(); atan2(other: Self); sin_cos() -> (Self, Self);
    sinh(); cosh(); tanh(); asinh(); acosh(); atanh();
}
