//! What cannot be compiled says why, and where.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{env, fs};

use launchfit_build::{Profile, PtxBuilder};

use crate::{KERNEL, Outcome, Test, child, user_crate, with_prelude};

pub const TESTS: &[Test] = &[
    ("a_crate_that_cannot_work_says_why", says_why),
    ("what_llvm_cannot_compile_is_named_with_its_line", names_the_line),
    ("no_parameter_can_hold_a_mutable_reference_or_pass_on_an_output", parameters),
    ("a_missing_part_of_the_toolchain_is_named", toolchain),
    ("warnings_reach_the_user", warnings),
];

#[track_caller]
fn assert_fails(builder: PtxBuilder, parts: &[&str]) {
    let message = builder.build().unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in {message}");
}

fn says_why() -> Outcome {
    let twin = "#[kernel] fn k() {} use twin as _;";
    let manifest = user_crate("twin", "#[launchfit_device::kernel] fn k() {}").0.join("Cargo.toml");
    fs::write(&manifest, fs::read_to_string(&manifest)?.replace("[workspace]", ""))?;
    for (builder, cause) in [
        (with_prelude("twice", "twin.path = '../twin'", twin), "two crates of this build define `k`"),
        (user_crate("typo", &KERNEL.replace("values[i].set", "value[i].set")).1, "cannot find value `value`"),
        (user_crate("empty", "#![no_std]\nuse launchfit_device as _;").1, "has no kernel"),
        (user_crate("arch", KERNEL).1.arch("ampere"), "`ampere` is not an architecture"),
        (PtxBuilder::new("nowhere"), "no kernel crate at nowhere"),
    ] {
        assert_fails(builder, &[cause]);
    }
    Ok(())
}

fn names_the_line() -> Outcome {
    for (declaration, what) in [
        ("", "calls `outside`"),
        (
            "#[link_name = \"launchfit.llvm.nvvm.redux.sync.add\"]",
            "for sm_75, LLVM cannot compile `llvm.nvvm.redux.sync.add`",
        ),
        ("#[link_name = \"launchfit.llvm.nvvm.no.such.thing\"]", "no intrinsic `llvm.nvvm.no.such.thing`"),
        ("#[link_name = \"launchfit.llvm.nvvm.bar.warp.sync\"]", "LLVM refuses this code"),
    ] {
        let source = format!(
            "unsafe extern \"C\" {{ {declaration} safe fn outside(a: u32, b: u32) -> u32; }}
             fn helper(x: u32) -> u32 {{ outside(x, x) / 3 }}
             #[kernel] fn total(x: &Cell<u32>) {{ x.set(helper(x.get() + 1)) }}"
        );
        for profile in [Profile::Release, Profile::Debug] {
            let places = ["in `helper`, at src/lib.rs:3:", "in `total`, at src/lib.rs:4:"];
            assert_fails(with_prelude("blamed", "", &source).profile(profile), &[what, places[0], places[1]]);
        }
    }
    Ok(())
}

fn parameters() -> Outcome {
    let kinds = [
        "Option<&mut f32>",
        "Alias<'_>",
        "Deep<'_>",
        "(u32, [&mut u8; 2])",
        "launchfit_device::heap::HeapSlice<u32>",
        "&Cell<Option<Output<u8>>>",
        "&[Cell<(u8, Rows<u8, PerWarp>)>]",
        "Output<&Cell<Plane<u8>>>",
        "&Cell<Option<Chunks<u8, 4>>>",
        "Tiles<&Cell<Tiles<u8, 4, 4>>, 4, 4>",
        "&Cell<Option<core::cell::Ref<Cell<Output<u8>>>>>",
        "&Cell<&dyn Fn()>",
    ];
    let kernels = kinds.iter().zip(0..).map(|(kind, index)| format!("#[kernel] fn k{index}(_: {kind}) {{}}\n"));
    let types = "type Alias<'a> = &'a mut [f32]; pub struct Deep<'a>(u32, core::slice::IterMut<'a, u8>);";
    let message =
        with_prelude("exclusive", "", &(kernels.collect::<String>() + types)).build().unwrap_err().to_string();
    assert_eq!(
        message.matches("error[E0080]: evaluation panicked: every thread gets this argument").count(),
        kinds.len(),
        "{message}"
    );
    Ok(())
}

fn toolchain() -> Outcome {
    let (dir, source) = (tempfile::tempdir()?, "#[kernel] fn k(x: &Cell<f32>) { x.set(x.get().tanh()) }");
    let newer = dir.path().join("rustc");
    fs::write(&newer, "#!/bin/sh\necho 'release: 1.99.0'\n")?;
    fs::set_permissions(&newer, fs::Permissions::from_mode(0o755))?;
    let nowhere = Path::new("nowhere");
    for (variable, value, message) in [
        ("LAUNCHFIT_RUST_SRC", nowhere, "not at nowhere\nhelp: run `rustup component add rust-src`"),
        ("LAUNCHFIT_LLVM", nowhere, "needs LLVM's shared library, and nowhere cannot be used"),
        ("LAUNCHFIT_LLVM", Path::new("libm.so.6"), "it is not LLVM"),
        ("LAUNCHFIT_LIBDEVICE", nowhere, "LAUNCHFIT_LIBDEVICE names nowhere, which is not a file"),
        ("LAUNCHFIT_LIBDEVICE", &newer, "as LLVM bitcode"),
        ("RUSTC", &newer, "tested with Rust 1.95 and 1.96, and this is Rust 1.99.0"),
        ("RUSTC", &newer, "\n[toolchain]\nchannel = \"1.96\"\ncomponents = [\"rust-src\"]\n"),
    ] {
        let printed = child(source, &[(variable, value)]);
        assert!(printed.contains(message), "{variable}: {printed}");
    }

    // Where a toolkit is installed for the whole machine, it cannot be hidden.
    if ["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"].iter().all(|dir| !Path::new(dir).exists()) {
        let has_no_toolkit = |dir: &std::path::PathBuf| !dir.join("ptxas").exists() && !dir.join("nvcc").exists();
        let path = env::join_paths(env::split_paths(&env::var_os("PATH").unwrap()).filter(has_no_toolkit))?;
        let names = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX", "VIRTUAL_ENV", "LAUNCHFIT_LIBDEVICE"];
        let hidden =
            [&names.map(|name| (name, Path::new("")))[..], &[("PATH", Path::new(&path)), ("XDG_CACHE_HOME", nowhere)]]
                .concat();
        let printed = child(source, &hidden);
        assert!(
            printed.contains("libdevice, was not found, and a kernel needs `tanhf`\n  in `k`, at src/lib.rs:2:"),
            "{printed}"
        );
        let through_libm = child(&source.replace("x.get().tanh()", "libm::tanhf(x.get())"), &hidden);
        assert!(through_libm.contains("a kernel needs `tanhf`"), "{through_libm}");
        let exact = source.replace("tanh()", "sqrt().floor().mul_add(2.0, libm::roundf(x.get())) % 3.0");
        assert_eq!(child(&exact, &hidden), "built\n");
    }
    Ok(())
}

fn warnings() -> Outcome {
    let source = "#[kernel] fn k(forgotten: u32) {}";
    let out_dir = Path::new(env!("CARGO_TARGET_TMPDIR"));
    assert!(child(source, &[]).starts_with("built\nwarning: unused variable: `forgotten`"));
    // Nothing is compiled the second time.
    let printed = child(source, &[("OUT_DIR", out_dir), ("HOST", out_dir)]);
    assert!(
        printed.starts_with("cargo::warning=unused variable: `forgotten`\ncargo::warning= --> src/lib.rs:2:"),
        "{printed}"
    );
    Ok(())
}
