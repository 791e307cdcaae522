//! The functions of NVIDIA's libdevice, by their names after `__nv_`. They link only for the GPU.
//!
//! The [libdevice user's guide](https://docs.nvidia.com/cuda/libdevice-users-guide/) describes each.

/// Each line is a signature, and the functions that have it.
macro_rules! functions {
    ($($parameters:tt -> $result:ty: $($name:ident)+;)*) => {
        unsafe extern "C" {$($(
            #[doc = concat!("`__nv_", stringify!($name), "`")]
            #[link_name = concat!("__nv_", stringify!($name))]
            pub fn $name $parameters -> $result;
        )+)*}
    };
}

/// Functions of an `f64`, each with a twin for `f32` whose name ends in `f`.
macro_rules! with_f32 {
    ($(($($parameter:ident: $type:ident),*) -> $result:ident: $($name:ident)+;)*) => {$(
        with_f32!(@ ($($parameter: kind!($type, f64)),*) -> kind!($result, f64), ($($parameter: kind!($type, f32)),*) -> kind!($result, f32): $($name)+);
    )*};
    (@ $double:tt -> $double_result:ty, $single:tt -> $single_result:ty: $($name:ident)+) => {
        pastey::paste! {
            functions! {
                $double -> $double_result: $($name)+;
                $single -> $single_result: $([<$name f>])+;
            }
        }
    };
}

/// The types in a signature of [`with_f32`].
macro_rules! kind {
    (float, $float:ty) => { $float };
    (float_out, $float:ty) => { *mut $float };
    (i32_out, $float:ty) => { *mut i32 };
    (text, $float:ty) => { *mut i8 };
    (nothing, $float:ty) => { () };
    ($other:ty, $float:ty) => { $other };
}

/// Functions that round down, to the nearest, up, or towards zero.
macro_rules! with_rounding {
    ($($parameters:tt -> $result:ty: $($name:ident)+;)*) => {
        pastey::paste! {
            functions! { $($parameters -> $result: $([<$name _rd>] [<$name _rn>] [<$name _ru>] [<$name _rz>])+;)* }
        }
    };
}

with_f32! {
    (x: float) -> float: acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi erf erfc erfcinv erfcx erfinv exp exp10
        exp2 expm1 fabs floor j0 j1 lgamma log log10 log1p log2 logb nearbyint normcdf normcdfinv rcbrt rint round rsqrt
        sin sinh sinpi sqrt tan tanh tgamma trunc y0 y1;
    (x: float, y: float) -> float: atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder;
    (x: float, y: float, z: float) -> float: fma;
    (x: float, n: i32) -> float: ldexp powi scalbn;
    (n: i32, x: float) -> float: jn yn;
    (x: float) -> i32: ilogb;
    (x: float) -> i64: llrint llround;
    (x: float, exponent: i32_out) -> float: frexp;
    (x: float, whole: float_out) -> float: modf;
    (x: float, y: float, quotient: i32_out) -> float: remquo;
    (x: float, sin: float_out, cos: float_out) -> nothing: sincos sincospi;
    (payload: text) -> float: nan;
}

with_rounding! {
    (x: f32, y: f32) -> f32: fadd fdiv fmul fsub;
    (x: f64, y: f64) -> f64: dadd ddiv dmul;
    (x: f32, y: f32, z: f32) -> f32: fmaf;
    (x: f64, y: f64, z: f64) -> f64: fma;
    (x: f32) -> f32: frcp fsqrt;
    (x: f64) -> f64: drcp dsqrt;
    (x: f64) -> f32: double2float;
    (x: f32) -> i32: float2int float2uint;
    (x: f32) -> i64: float2ll float2ull;
    (x: f64) -> i32: double2int double2uint;
    (x: f64) -> i64: double2ll double2ull;
    (x: i32) -> f32: int2float uint2float;
    (x: i64) -> f32: ll2float ull2float;
    (x: i64) -> f64: ll2double ull2double;
}

functions! {
    (x: f32) -> f32: fast_cosf fast_exp10f fast_expf fast_log10f fast_log2f fast_logf fast_sinf fast_tanf frsqrt_rn saturatef;
    (x: f32, y: f32) -> f32: fast_fdividef fast_powf;
    (x: f32, sin: *mut f32, cos: *mut f32) -> (): fast_sincosf;
    (x: f32) -> i32: finitef float_as_int isinff isnanf signbitf;
    (x: f64) -> i32: double2hiint double2loint isfinited isinfd isnand signbitd;
    (x: f64) -> i64: double_as_longlong;
    (x: f32) -> i16: float2half_rn;
    (x: i16) -> f32: half2float;
    (x: i32) -> f32: int_as_float;
    (x: i32) -> f64: int2double_rn uint2double_rn;
    (x: i64) -> f64: longlong_as_double;
    (high: i32, low: i32) -> f64: hiloint2double;
    (x: i32) -> i32: abs brev clz ffs popc;
    (x: i64) -> i32: clzll ffsll popcll;
    (x: i64) -> i64: brevll llabs;
    (x: i32, y: i32) -> i32: hadd max min mul24 mulhi rhadd uhadd umax umin umul24 umulhi urhadd;
    (x: i64, y: i64) -> i64: llmax llmin mul64hi ullmax ullmin umul64hi;
    (x: i32, y: i32, z: i32) -> i32: byte_perm sad usad;
}
