//! What to change, in the kernel's own language.

use crate::inspect::{Cause, Finding, Inspection, Language};

use Language::{Cuda, Julia, Numba, Rust, Triton, Unknown};

pub(super) fn help(cause: Cause, inspection: &Inspection) -> &'static str {
    let reports = |finding: &Finding| (finding.cause, finding.inside) == (Cause::Printf, Some(Cause::PanicPath));
    let is_capped = inspection.kernel.registers.is_some_and(|registers| registers < 255);
    // Unrolling trades the stack for registers, which such a kernel does not have.
    let is_short = inspection.footprint().is_some_and(|it| it.max_block < Some(1024) || it.spill_store_bytes > Some(0));
    match (cause, inspection.language) {
        (Cause::IgnoredRegisterMove, Rust) => {
            "declare the block with `min_blocks = 1` in `#[kernel]`, and build with `--release`"
        }
        (Cause::IgnoredRegisterMove, _) => {
            "declare `__launch_bounds__(THREADS, 1)`, and build without `-G`, `-rdc` and calls such as `printf`"
        }
        (Cause::RegisterSupply, _) => {
            "lower the counts, so that the warp groups together ask for no more than they start with, or raise the cap"
        }
        (Cause::SerialisedProducts, _) => {
            "between the fence and the wait, call no function and leave the accumulators alone; they must all fit in registers"
        }
        (Cause::Spill, _) if !inspection.kernel.register_moves.is_empty() => {
            "give the warp group that spills a higher count in `setmaxnreg` and another a lower, or keep fewer values live"
        }

        (Cause::Unrolling, Rust) => {
            "start the loop's body with `no_unroll!()`; an array that it indexes then moves to the stack"
        }
        (Cause::Unrolling, Cuda) => {
            "put `#pragma unroll 1` on a loop around it; an array that the loop indexes then moves to the stack"
        }
        (Cause::Unrolling, Triton) => "use smaller blocks or a larger `num_warps`, and `range` for `tl.static_range`",
        (Cause::Unrolling, _) => "give a thread fewer elements, or make the loop's length an argument",
        (Cause::BoundsCheck, _) => "cut each slice to its length before the loop, use iterators, or `get_unchecked`",

        (Cause::PanicPath, Rust) if inspection.findings.iter().any(reports) => {
            "build with launchfit-build's `Panic::Report`, which leaves the formatting to the host, or make the \
             `#[panic_handler]` trap"
        }
        (Cause::PanicPath, Rust) => {
            "in a release build, launchfit-build's `Panic::Report` calls nothing in `core`; or leave nothing to panic: `get`, \
             iterators, `checked_div`"
        }
        (Cause::PanicPath, Numba) => "leave `debug=True` out of `@cuda.jit`; `lineinfo=True` keeps the lines",
        (Cause::PanicPath, Triton) => "unset `TRITON_DEBUG` and leave out `debug=True`, which keep `tl.device_assert`",
        (Cause::PanicPath, Julia) => "index under `@inbounds`, and convert with `unsafe_trunc` or `%`",
        (Cause::PanicPath, _) => "compile with `-DNDEBUG`, or call `__trap()` where the check must stay",

        (Cause::Formatting, _) => "print with a C format, as `launchfit_device::println!` does, or format on the host",

        (Cause::Printf, Rust) => "keep `println!` behind a Cargo feature, or write the values to a buffer",
        (Cause::Printf, Numba) => "remove the `print`, or write the values to an array",
        (Cause::Printf, Triton) => "remove the `tl.device_print`; `TRITON_INTERPRET=1` prints on the CPU",
        (Cause::Printf, Julia) => "remove the `@cuprintln`, or write the values to an array",
        (Cause::Printf, _) => "keep `printf` behind `#ifndef NDEBUG`, or write the values to a buffer",

        (Cause::LocalArray, Rust | Cuda | Unknown) if is_short => {
            "move it to shared memory, or leave it: unrolling would put it in registers, which are short already"
        }
        (Cause::LocalArray, Rust) => {
            "index only by constants so that it fits in registers, or move it to shared memory"
        }
        (Cause::LocalArray, Numba) => "index `cuda.local.array` only by constants, or use `cuda.shared.array`",
        (Cause::LocalArray, Julia) => "use an `SVector` or a tuple with constant indices, or `CuStaticSharedArray`",
        (Cause::LocalArray, Triton) => "keep values in tensors of a constant shape, with `tl.static_range` for loops",
        (Cause::LocalArray, _) => "index only by constants (`#pragma unroll`), or move it to `__shared__` memory",

        (Cause::Spill, Triton) => {
            "use smaller blocks or a larger `num_warps`; `inspect --caps` shows what each limit spills"
        }
        (Cause::Spill, _) if !is_capped => {
            "keep fewer values live at once: unroll less, or give a thread fewer elements"
        }
        (Cause::Spill, Numba) => {
            "raise `max_registers`, or keep fewer values live; `inspect --caps` shows what each limit spills"
        }
        (Cause::Spill, Julia) => {
            "raise `maxregs`, or keep fewer values live; `inspect --caps` shows what each limit spills"
        }
        (Cause::Spill, Cuda) => {
            "loosen `__launch_bounds__` or `-maxrregcount`, or keep fewer values live; `inspect --caps` shows what each limit spills"
        }
        (Cause::Spill, _) => {
            "loosen the register cap or the launch bound, or keep fewer values live; `inspect --caps` shows what each limit spills"
        }

        (Cause::IndirectCall, Rust) => "use generics or an `enum` in place of `dyn` and `fn` pointers",
        (Cause::IndirectCall, Cuda) => {
            "use a template or a `switch` in place of virtual functions and function pointers"
        }
        (Cause::IndirectCall, _) => "choose the function when the kernel is compiled, or branch between direct calls",
        (Cause::Recursion, _) => "use a loop with a stack of fixed size, or raise the stack limit for the deepest call",

        (Cause::DeviceHeap, Julia) => "avoid boxing and allocation: pass in a `CuArray` to work in",
        (Cause::DeviceHeap, _) => {
            "pass in a buffer from the host; else the heap limit must fit in free memory when the kernel first launches"
        }

        (Cause::DivisionI64, Rust) => "divide as `u32` where the values fit (`usize` has 64 bits), or by a constant",
        (Cause::DivisionI64, Numba) => "divide as `uint32` where the values fit (Python's integers have 64 bits)",
        (Cause::DivisionI64, Triton) => "divide before `.to(tl.int64)`, or make the divisor a `tl.constexpr`",
        (Cause::DivisionI64, Julia) => "divide as `Int32` where the values fit (`Int` has 64 bits), or by a constant",
        (Cause::DivisionI64, _) => "divide as `unsigned` where the values fit (`size_t` has 64 bits), or by a constant",
        (Cause::DivisionF64, _) => "if the divisor is shared and the last bit may differ, multiply by its reciprocal",
        (Cause::DivisionF32, Rust) => "if the last bits may differ, multiply by a reciprocal, or use `div.approx.f32`",
        (Cause::DivisionF32, Numba) => "if the last bits may differ, add `fastmath=True` to `@cuda.jit`",
        (Cause::DivisionF32, Triton) => "if the last bits may differ, use `/` in place of `tl.div_rn`",
        (Cause::DivisionF32, Julia) => "if the last bits may differ, divide under `@fastmath`",
        (Cause::DivisionF32, _) => "if the last bits may differ, use `__fdividef` or `-prec-div=false`",

        (Cause::Conversion, Rust) => "stay in `f32`, unless the precision is needed",
        (Cause::Conversion, Numba) => "write constants as `float32(0.1)`: Python's floats have 64 bits",
        (Cause::Conversion, Triton) => "stay in `tl.float32`, unless the precision is needed",
        (Cause::Conversion, Julia) => "write constants as `0.1f0`: `0.1` is a `Float64`",
        (Cause::Conversion, _) => "write constants as `0.1f` and call `sinf` for `sin`, unless the precision is needed",

        (Cause::DebugBuild, Rust) => "build the kernel with `--release`, without debug assertions or full debug info",
        (Cause::DebugBuild, Numba) => "use `lineinfo=True` in place of `debug=True` and `opt=False`",
        (Cause::DebugBuild, Julia) => "start Julia without `-g2`",
        (Cause::DebugBuild, Triton) => "unset `DISABLE_PTXAS_OPT`",
        (Cause::DebugBuild, Cuda | Unknown) => "use `-lineinfo` in place of `-G`",
    }
}

/// What stood for the fix when the saving was measured.
pub(super) fn method(cause: Cause) -> &'static str {
    match cause {
        Cause::PanicPath => "each such call replaced by a trap",
        Cause::DivisionI64 => "32-bit divisions in their place",
        Cause::DivisionF64 => "multiplications in their place",
        Cause::DivisionF32 => "approximate divisions in their place",
        Cause::Conversion => "the same arithmetic in f32",
        Cause::DebugBuild => "optimisation in ptxas; a release build can gain more",
        Cause::LocalArray => "the frame in shared memory",
        Cause::Spill => "its cap and its launch bounds lifted",
        Cause::Unrolling => "one load for all the copies of each, and no unrolling in ptxas",
        Cause::BoundsCheck => "every check taken to pass",
        _ => "each such call removed",
    }
}

pub(super) fn line_information(language: Language) -> &'static str {
    match language {
        Rust => "call `.line_info(true)` on the builder; for plain rustc, add `-Cdebuginfo=line-directives-only`",
        Cuda => "compile with `-lineinfo`",
        Numba => "add `lineinfo=True` to `@cuda.jit`",
        Triton => "unset `TRITON_DISABLE_LINE_INFO`",
        Julia => "start Julia with `-g1`",
        Unknown => "add `-Cdebuginfo=line-directives-only` for rustc, or `-gline-tables-only` for clang",
    }
}

pub(super) fn inlining(language: Language) -> &'static str {
    match language {
        Rust => "launchfit-build's `.line_info(true)` adds that",
        _ => "a newer compiler adds that",
    }
}
