//! Kernels that use another crate, checked with no GPU.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use launchfit_build::Profile;
use libtest_mimic::Failed;

use crate::{Outcome, Test, child, ptx, user_crate, with_prelude};

pub const TESTS: &[Test] = &[
    ("a_barrier_shuffle_or_vote_is_never_copied", never_copied),
    ("generic_code_has_the_same_shared_memory_in_every_crate", shared_across_crates),
    ("a_changed_variable_rebuilds_the_kernel", variables),
    ("two_packages_of_one_name_keep_their_own_kernels", namesakes),
    ("a_profile_for_one_package_does_not_reach_it", package_profile),
    ("architectures_share_core_and_each_has_its_own_features", architectures),
    ("one_patch_serves_a_dependency_on_the_other_cuda_std", patched),
];

fn namesakes() -> Outcome {
    // Both are written before either is built, so neither's source is newer than the other's bitcode.
    let builders = ["first", "second"].map(|name| {
        let (dir, builder) = user_crate(name, &format!("use launchfit_device::prelude::*; #[kernel] fn {name}() {{}}"));
        let manifest = dir.join("Cargo.toml");
        fs::write(&manifest, fs::read_to_string(&manifest).unwrap().replacen(name, "namesake", 1)).unwrap();
        (name, builder)
    });
    for (name, builder) in builders {
        assert!(ptx(builder)?.contains(&format!(".entry {name}(")), "{name} has the other's kernel");
    }
    Ok(())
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

fn variables() -> Outcome {
    let source = "#[kernel] fn k(x: &Cell<usize>) { x.set(7000 + env!(\"KERNEL_WORD\").len()) }";
    let out_dir = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let built = |word: &str| {
        let printed = child(source, &[("KERNEL_WORD", Path::new(word)), ("OUT_DIR", out_dir), ("HOST", out_dir)]);
        assert!(printed.contains("cargo::rerun-if-env-changed=KERNEL_WORD\n"), "{printed}");
        fs::read_to_string(out_dir.join("user crates/child/out/child.ptx")).unwrap()
    };
    assert!(built("one").contains("7003") && built("three").contains("7005"));
    Ok(())
}

fn package_profile() -> Outcome {
    let source = "#[kernel] fn k(x: &Cell<u32>) { debug_assert!(x.get() > 1); x.set(x.get() + 1) }";
    let profile = "[profile.release.package.profiled]\nopt-level = 0\noverflow-checks = true\ndebug-assertions = true";
    let text = ptx(with_prelude("profiled", profile, source))?;
    assert!(!text.contains("trap") && !text.contains("__local_depot"), "{text}");
    Ok(())
}

fn architectures() -> Outcome {
    let source = "
        #![allow(unexpected_cfgs)]
        pub const NEWEST: u32 = if cfg!(target_feature = \"compute_80\") { 7080 } else { 7075 };";
    let manifest = user_crate("newest", source).0.join("Cargo.toml");
    fs::write(&manifest, fs::read_to_string(&manifest)?.replace("[workspace]", ""))?;
    let source = "#[kernel] fn k(x: &Cell<u32>) { x.set(newest::NEWEST) }";
    let builder = with_prelude("switching", "newest.path = '../newest'", source);
    // Left from a build by hand. It must not bring a second `core`.
    let settings = manifest.with_file_name("../switching/.cargo");
    fs::create_dir_all(&settings)?;
    fs::write(settings.join("config.toml"), "unstable.build-std = ['core']")?;

    let compiled = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../launchfit-build/nvptx64-nvidia-cuda/gpu/deps");
    let written = |name: &str| -> std::io::Result<BTreeSet<_>> {
        let files = compiled.read_dir()?.flatten().filter(|file| file.file_name().to_string_lossy().starts_with(name));
        files.map(|file| file.metadata()?.modified()).collect()
    };
    let round = |line_info: bool| -> Result<_, Failed> {
        for (arch, newest) in [("sm_75", ", 7075;"), ("sm_80", ", 7080;")] {
            let text = ptx(builder.clone().arch(arch).line_info(line_info))?;
            assert!(text.contains(&format!(".target {arch}")) && text.contains(newest), "{text}");
        }
        Ok(written("libnewest-")?)
    };
    // The second round is of other modules, so Cargo runs again.
    let first = round(false)?;
    assert!(first.len() >= 2 && first == round(true)?, "a dependency was compiled again");
    assert!(written("libcore-")?.is_empty(), "an architecture has its own `core`");
    Ok(())
}

fn patched() -> Outcome {
    let manifest =
        user_crate("asks", "pub fn root(x: f32) -> f32 { cuda_std::GpuFloat::sqrt(x) }").0.join("Cargo.toml");
    fs::write(&manifest, "[package]\nname = 'asks'\nedition = '2024'\n[dependencies]\ncuda_std = '0.2'")?;
    let patch = Path::new(env!("CARGO_MANIFEST_DIR")).join("../cuda-std/patch");
    let lines = format!("asks.path = '../asks'\n[patch.crates-io]\ncuda_std.path = {patch:?}");
    let text = ptx(with_prelude("patched", &lines, "#[kernel] fn k(x: &Cell<f32>) { x.set(asks::root(x.get())) }"))?;
    assert!(text.contains("sqrt.rn.f32"), "{text}");
    Ok(())
}
