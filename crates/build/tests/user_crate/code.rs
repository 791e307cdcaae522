//! What the PTX must say, checked with no GPU.

use std::fs;

use launchfit_build::Profile;

use crate::{Outcome, Test, ptx, user_crate, with_prelude};

pub const TESTS: &[Test] = &[
    ("a_barrier_shuffle_or_vote_is_never_copied", never_copied),
    ("atomics_keep_their_ordering_and_scope", atomics),
    ("each_memory_has_its_own_instructions", memories),
    ("arrays_stay_in_registers", arrays),
    ("float_settings_are_off_until_asked_for", float_settings),
    ("libm_and_half_use_the_hardware", other_crates),
    ("a_kernel_can_have_the_name_of_a_library_function", library_names),
    ("generic_code_has_the_same_shared_memory_in_every_crate", shared_across_crates),
    ("a_kernel_has_its_own_limits", limits),
    ("kernels_of_the_first_release_still_build", first_release),
];

/// The text of one kernel.
fn kernel<'a>(ptx: &'a str, name: &str) -> &'a str {
    let rest = ptx.split_once(&format!(".entry {name}(")).unwrap_or_else(|| panic!("there is no {name}")).1;
    rest.split_once("\n}").unwrap().0
}

#[track_caller]
fn assert_has(text: &str, present: &[&str], absent: &[&str]) {
    present.iter().for_each(|part| assert!(text.contains(part), "{part} is missing from {text}"));
    absent.iter().for_each(|part| assert!(!text.contains(part), "{part} is in {text}"));
}

fn never_copied() -> Outcome {
    // The same test before and after the operation tempts both rustc and LLVM to copy it into each arm.
    let around = "
        #[macro_export] macro_rules! around { ($out:ident, $operation:expr) => {{
            let first = launchfit_device::thread::thread_idx_x() == 0;
            if first { unsafe { $out.write_volatile(1) } }
            let result = $operation;
            if first { unsafe { $out.add(1).write_volatile(2) } }
            core::hint::black_box(result);
        }}}
        #[inline(never)] pub fn outlined(out: *mut u32) { around!(out, sync_threads()) }
        #[inline(never)] pub fn just_a_barrier() { sync_threads() }
        #[inline] pub fn generic<T>(out: *mut u32, _: T) { around!(out, sync_threads()) }
        use launchfit_device::thread::sync_threads;";
    let (helper, _) = user_crate("helper", around);
    let manifest = helper.join("Cargo.toml");
    fs::write(
        &manifest,
        fs::read_to_string(&manifest)?.replace("[workspace]", "[lib]\ncrate-type = ['cdylib', 'rlib']"),
    )?;

    let kernels = [
        ("around!(out, thread::sync_threads())", "bar.sync"),
        ("around!(out, block::count(true))", "bar.red"),
        ("around!(out, warp::sync_warp())", "bar.warp.sync"),
        ("around!(out, warp::shuffle_xor(unsafe { *out.add(9) }, 1))", "shfl.sync.bfly"),
        ("around!(out, warp::ballot(unsafe { *out.add(9) } == 1))", "vote.sync"),
        ("around!(out, unsafe { core::arch::asm!(\"barrier.sync 1;\") })", "barrier.sync 1"),
        ("helper::outlined(out)", "bar.sync"),
        ("helper::generic(out, 1)", "bar.sync"),
        ("around!(out, helper::just_a_barrier())", "just_a_barrier, "),
        ("around!(out, core::hint::black_box(helper::just_a_barrier as fn())())", "callprototype"),
        ("for i in 0..unsafe { *out } { around!(out, if i < 1 << 30 { thread::sync_threads() }) }", "bar.sync"),
    ];
    let source: String = (kernels.iter().enumerate())
        .map(|(index, (body, _))| {
            format!("#[cfg(case = \"{index}\")] #[kernel] fn k(out: *mut u32) {{ use helper::*; {body} }}\n")
        })
        .collect();
    let builder = with_prelude("convergent", "helper.path = '../helper'", &source);
    for profile in [Profile::Release, Profile::Debug] {
        for (index, (body, instruction)) in kernels.iter().enumerate() {
            let text = ptx(builder.clone().profile(profile).cfg("case", &index.to_string()))?;
            assert_eq!(text.matches(instruction).count(), 1, "{body} in {profile:?}");
        }
    }
    Ok(())
}

fn atomics() -> Outcome {
    let source = "
        use core::sync::atomic::{Ordering::*, *};
        #[kernel] fn ordered(a: &AtomicU32, b: &AtomicI64, c: &AtomicU8) {
            b.fetch_max(a.fetch_add(1, AcqRel).into(), Release);
            a.store(a.load(Acquire) + u32::from(c.fetch_or(1, Acquire)), Release);
            compiler_fence(SeqCst);
            a.swap(b.fetch_sub(2, Relaxed) as u32, SeqCst);
        }
        #[kernel] fn cells(sum: &Cell<f32>, count: &Cell<usize>) { sum.fetch_add(1.0); count.fetch_add(1); }
        #[kernel] fn local(out: &Cell<u32>) { let own = Cell::new(out.get()); own.fetch_add(1); out.set(own.get()) }";
    let builder = with_prelude("atomics", "", source);
    let text = ptx(builder.clone())?;
    let ordered = [
        "atom.acq_rel.sys.global.add.u32",
        "atom.release.sys.global.max.s64",
        "ld.acquire.sys",
        "st.release.sys",
        "atom.acquire.sys.global.or.b32",
        "atom.relaxed.sys.global.add.u64",
        "fence.sc.sys",
    ];
    assert_has(kernel(&text, "ordered"), &ordered, &["atom.global"]);
    assert_has(kernel(&text, "cells"), &["atom.global.add.f32", "atom.global.add.u64"], &["cas", "isspacep"]);
    assert_has(kernel(&text, "local"), &[], &["atom"]);
    assert_has(&ptx(builder.profile(Profile::Debug))?, &["atom.acq_rel.sys.add.u32", "isspacep.local"], &[]);
    Ok(())
}

fn memories() -> Outcome {
    let source = "
        constant! { static WEIGHTS: [f32; 8] = [1.0; 8]; }
        type Row<'a> = &'a [f32];
        pub struct View { start: *const f32, at: usize }
        #[kernel] fn k(input: Row, view: View, counts: &[Cell<u32>], out: Output<f32>) {
            shared! { static TILE: [Cell<[f32; 3]>; 64]; static HITS: Cell<u32>; }
            let (i, out) = out.own().unwrap();
            TILE[i % 64].set([input[i], unsafe { *view.start.add(view.at) }, WEIGHTS[i % 8]]);
            shared::dynamic::<u32>()[i].set(HITS.fetch_add(counts[i].get()));
            thread::sync_threads();
            *out = TILE[63 - i % 64].get().iter().sum();
        }";
    let text = ptx(with_prelude("memories", "", source))?;
    let present = ["ld.global.nc.b32", "ld.const", "st.shared", "ld.shared", "atom.shared.add", "k_param_6"];
    assert_has(kernel(&text, "k"), &present, &["\tld.b32", "\tst.b32", "__local_depot", "k_param_7"]);
    assert_eq!(text.matches("ld.global.nc").count(), 1, "a cell may change, and must not be read as if it could not");
    assert_has(&text, &[".visible .const .align 4 .b8 WEIGHTS[32]"], &[]);
    Ok(())
}

fn arrays() -> Outcome {
    let source = "
        #[kernel] fn indexed(x: &[[f32; 32]], out: Output<f32>) {
            let (i, out) = out.own().unwrap();
            let mut row = x[i];
            for k in 0..32 { row[k] = (row[k] * row[(k + 1) % 32]).exp().ln_1p(); }
            for k in 0..32 { *out += row[k] * row[31 - k]; }
        }
        #[kernel] fn nested(x: &[[[f32; 6]; 6]], out: Output<[[f32; 6]; 6]>) {
            let (i, out) = out.own().unwrap();
            let mut a = x[i];
            for k in 0..6 { for row in k + 1..6 {
                let factor = a[row][k] / a[k][k];
                for column in k..6 { a[row][column] -= factor * a[k][column]; }
            } }
            *out = a;
        }
        #[kernel] fn held(x: &[Cell<[f32; 7]>]) {
            let row = x[thread::index()].get();
            thread::sync_threads();
            x[thread::index() ^ 1].set(row);
        }
        #[kernel] fn long(x: &[f32], out: &Cell<[f32; 8]>) {
            let mut sums = [0.0; 8];
            for i in 0..20_000 { sums[i % 8] += x[i]; }
            out.set(sums);
        }
        #[kernel] fn iterated(x: &[[f32; 24]], out: &[[Cell<f32>; 24]]) {
            let row = x[thread::index()].map(Float::tanh);
            let top = warp::sum(row.iter().copied().fold(0.0, f32::max));
            out[thread::index()].iter().zip(row).for_each(|(cell, value)| cell.set((value - top).exp()));
        }";
    let text = ptx(with_prelude("arrays", "", source))?;
    for name in ["indexed", "nested", "held", "iterated"] {
        assert!(!kernel(&text, name).contains("__local_depot"), "{name} has a stack");
    }
    assert!(kernel(&text, "long").lines().count() < 2000, "a long loop was unrolled whole");
    Ok(())
}

fn float_settings() -> Outcome {
    let source = "#[kernel] fn k(x: &Cell<f32>, a: f32, b: f32) { x.set((x.get() * a + b).sqrt() / a) }";
    let builder = with_prelude("floats", "", source);
    assert_has(&ptx(builder.clone())?, &["mul.rn.f32", "add.rn.f32", "sqrt.rn.f32", "div.rn.f32"], &["fma", "ftz"]);
    assert_has(&ptx(builder.clone().fma_contraction(true))?, &["fma.rn.f32"], &["mul."]);
    assert_has(&ptx(builder.clone().flush_to_zero(true))?, &["mul.rn.ftz.f32", "div.rn.ftz.f32"], &[]);
    assert_has(&ptx(builder.clone().fast_div(true))?, &["div.full.f32", "sqrt.rn.f32"], &[]);
    assert_has(&ptx(builder.fast_sqrt(true))?, &["sqrt.approx.f32", "div.rn.f32"], &[]);
    Ok(())
}

fn other_crates() -> Outcome {
    let source = "
        #[kernel] fn method(x: &Cell<f32>) { x.set(x.get().exp() + x.get().sqrt()) }
        #[kernel] fn function(x: &Cell<f32>) { x.set(libm::expf(x.get()) + libm::sqrtf(x.get())) }
        #[kernel] fn narrow(x: &Cell<half::f16>, y: half::f16, out: &Cell<f32>) { out.set((x.get() * y).to_f32()) }
        #[kernel] fn smallest(x: &Cell<i16>, out: &Cell<i64>) { out.set(x.get().wrapping_neg().into()) }
        #[kernel] fn softened(x: &Cell<f32>) { x.set((x.get() * x.get() + 0.01).rsqrt()) }
        #[kernel] fn bare(x: &Cell<f32>) { x.set((x.get() * x.get()).rsqrt()) }";
    let builder = with_prelude("crates", "libm = '0.2'\nhalf = { version = '2', default-features = false }", source);
    let text = ptx(builder.clone())?;
    assert_eq!(kernel(&text, "function").replace("function", "method"), kernel(&text, "method"));
    assert_has(kernel(&text, "narrow"), &["mul.rn.f16", "cvt.f32.f16"], &["bra"]);
    assert_has(kernel(&text, "smallest"), &["neg.s32"], &["neg.s16"]);
    assert_has(kernel(&text, "softened"), &["rsqrt.approx.ftz.f32"], &[]);
    assert_has(kernel(&text, "bare"), &["rsqrt.approx.f32"], &[]);
    assert_has(kernel(&ptx(builder.libm_from_libdevice(false))?, "function"), &[], &["ex2.approx"]);
    Ok(())
}

fn library_names() -> Outcome {
    let source = "
        #[kernel] fn fmodf(x: &Cell<f32>, y: f32) { x.set(x.get() % y) }
        #[kernel] fn memcmp(a: &[u8], b: &[u8], same: &Cell<bool>) { same.set(a == b) }";
    let text = ptx(with_prelude("names", "", source))?;
    assert_has(kernel(&text, "fmodf"), &["st.global.b32"], &["trap"]);
    assert_has(kernel(&text, "memcmp"), &["launchfit_memcmp"], &["trap"]);
    Ok(())
}

fn shared_across_crates() -> Outcome {
    let source = "
        use launchfit_device::prelude::*;
        pub fn slot<T: Float>() -> &'static Cell<T> { shared!(Cell<T>) }
        pub fn put(x: f32) { slot().set(x) }";
    let manifest = user_crate("slots", source).0.join("Cargo.toml");
    fs::write(&manifest, fs::read_to_string(&manifest)?.replace("[workspace]", ""))?;
    let source = "
        #[kernel] fn k(x: &Cell<f32>, y: &Cell<f64>) {
            slots::put(x.get());
            thread::sync_threads();
            x.set(slots::slot().get());
            y.swap(slots::slot());
        }";
    let builder = with_prelude("sharing", "slots.path = '../slots'", source);
    for profile in [Profile::Release, Profile::Debug] {
        assert_eq!(ptx(builder.clone().profile(profile))?.matches(".shared .align").count(), 2, "{profile:?}");
    }
    Ok(())
}

fn limits() -> Outcome {
    let source = "
        #[kernel(max_threads = N * 2, min_blocks = 2, instances(small = <f32, 32>, large = <f64, 128>))]
        fn scale<T: Float, const N: usize>(out: Output<T>) {
            let tile = shared!([Cell<T>; N]);
            out.into_iter().for_each(|(i, out)| *out = tile[i].replace(*out) * T::PI)
        }
        #[kernel(max_registers = 40)] fn capped() {}
        #[kernel] fn plain() {}";
    let text = ptx(with_prelude("limits", "", source).max_registers(64))?;
    assert_has(kernel(&text, "small"), &[".maxntid 64", ".minnctapersm 2", "mul.rn.f32", "[128];"], &[".maxnreg"]);
    assert_has(kernel(&text, "large"), &[".maxntid 256", "mul.rn.f64", "[1024];"], &[]);
    assert_has(kernel(&text, "capped"), &[".maxnreg 40"], &[]);
    assert_has(kernel(&text, "plain"), &[".maxnreg 64"], &[]);
    Ok(())
}

/// What that release allowed and nothing else here uses.
fn first_release() -> Outcome {
    let source = "
        #![no_std]
        use launchfit_device::{atomic::*, math::{self, Float}, shared::{SharedCell, Word}, vector::Element, *};
        pub struct NotCopy<'a> { cells: &'a [core::cell::Cell<u32>] }
        #[unsafe(no_mangle)] pub static mut SETTING: u32 = 3;
        shared! { static ONE: SharedCell<f64>; }
        fn swap<T: Word>(cell: &SharedCell<T>, value: T) -> T { let old = cell.get(); cell.set(value); old }
        fn first<T: Element>() -> T { shared::dynamic::<T>()[0].get() }
        fn spread<T: warp::Shuffle>(value: T) -> T { warp::shuffle(value, 0) }
        fn length<T: Float>(x: T) -> T { math::sqrt(math::mul_add(x, x, x)) }
        #[kernel] pub fn k(holder: NotCopy<'_>) {
            holder.cells[0].fetch_max(spread(length(swap(&ONE, first()))) as u32);
            unsafe { core::arch::asm!(\"pmevent 1;\") };
        }
        #[unsafe(no_mangle)] pub extern \"ptx-kernel\" fn by_hand() {}";
    let text = ptx(user_crate("first", source).1)?;
    assert_has(&text, &[".entry k(", ".entry by_hand(", "pmevent 1", ".visible .global .align 4 .b8 SETTING"], &[]);
    Ok(())
}
