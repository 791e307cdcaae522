//! CUDA's fast intrinsics for `f32`, such as `__expf`: one or two instructions each, less accurate, and over a smaller
//! range. They come from libdevice. On the CPU they are the accurate functions.

macro_rules! fast {
    ($($(#[$doc:meta])* $name:ident($($argument:ident),*) = $symbol:literal or $on_cpu:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name($($argument: f32),*) -> f32 {
            #[cfg(target_arch = "nvptx64")]
            {
                unsafe extern "C" {
                    #[link_name = $symbol]
                    safe fn $name($($argument: f32),*) -> f32;
                }
                $name($($argument),*)
            }
            #[cfg(not(target_arch = "nvptx64"))]
            $on_cpu
        }
    )*};
}

fast! {
    /** `__expf` */ exp(x) = "__nv_fast_expf" or x.exp();
    /** `__exp10f` */ exp10(x) = "__nv_fast_exp10f" or 10_f32.powf(x);
    /** `__logf` */ ln(x) = "__nv_fast_logf" or x.ln();
    /** `__log2f` */ log2(x) = "__nv_fast_log2f" or x.log2();
    /** `__log10f` */ log10(x) = "__nv_fast_log10f" or x.log10();
    /** `__powf`, for a positive `x` */ powf(x, n) = "__nv_fast_powf" or x.powf(n);
    /** `__sinf`, best from −π to π */ sin(x) = "__nv_fast_sinf" or x.sin();
    /** `__cosf`, best from −π to π */ cos(x) = "__nv_fast_cosf" or x.cos();
    /** `__tanf` */ tan(x) = "__nv_fast_tanf" or x.tan();
    /** `__fdividef`, for a `y` below 2^126 */ div(x, y) = "__nv_fast_fdividef" or core::ops::Div::div(x, y);
}
