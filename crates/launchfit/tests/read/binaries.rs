//! Cubins from four releases of ptxas, and fatbins, against what the compiler said as it made them.

use launchfit::Kernel;
use launchfit::read::{self, Error, ImageKind, Reading};

use crate::{build, data, kernel};

const RELEASES: [&str; 4] = ["11.8", "12.4", "12.9", "13.0"];

fn reading(file: &str) -> Reading {
    launchfit::load::bytes(&data(file), None).unwrap()
}

#[test]
fn a_cubin_agrees_with_its_log() {
    for release in RELEASES {
        let (cubin, log) = (reading(&format!("{release}.cubin")), reading(&format!("{release}.log")));
        assert!(cubin.compiler.as_ref().unwrap().starts_with(release));
        assert_eq!((cubin.kernels.len(), log.kernels.len()), (8, 8));
        for logged in &log.kernels {
            let figures = |k: &Kernel| (k.name.clone(), k.arch, k.registers, k.stack_bytes, k.static_shared_bytes);
            assert_eq!(figures(kernel(&cubin, &logged.symbol)), figures(logged), "{release}");
        }
    }
}

#[test]
fn a_cubin_says_what_a_log_does_not() {
    for release in RELEASES {
        let cubin = reading(&format!("{release}.cubin"));
        let bounded = kernel(&cubin, "bounded");
        assert_eq!((bounded.launch_bound, bounded.parameter_bytes), (Some(192), Some(336)));
        assert_eq!(kernel(&cubin, "empty").parameter_bytes, Some(0));
        assert_eq!(kernel(&cubin, "clustered").required_cluster, Some([2, 2, 1]));
        for kernel in &cubin.kernels {
            assert_eq!(kernel.uses_heap, Some(kernel.symbol == "heap"), "{release}");
            assert_eq!(kernel.barriers, Some(kernel.name.contains("tile").into()), "{release}");
            assert_eq!(kernel.spill_store_bytes, None);
        }
    }
    assert!(kernel(&reading("11.8.cubin"), "recursive").stack_is_lower_bound);
}

#[test]
fn a_log_shows_a_stack_that_leaves_out_a_callee() {
    for release in RELEASES {
        let log = reading(&format!("{release}.log"));
        assert!(kernel(&log, "recursive").stack_is_lower_bound, "{release}");
        assert!(!kernel(&log, "table").stack_is_lower_bound, "{release}");
    }
}

#[test]
fn both_compressions_hold_the_same_kernels() {
    let mut fatbin = reading("zstd.fatbin");
    fatbin.kernels.iter_mut().for_each(|kernel| assert!(std::mem::take(&mut kernel.is_zstd_compressed)));
    assert_eq!(fatbin, reading("lz4.fatbin"));
    let count = |arch: &str| fatbin.kernels.iter().filter(|k| k.arch == arch.parse().ok()).count();
    assert_eq!((count("sm_80"), count("sm_90a"), fatbin.kernels.len()), (7, 8, 15));
    for kernel in &fatbin.kernels {
        let shared_bytes = if kernel.name.contains("tile") { 7440 } else { 0 };
        assert_eq!(kernel.static_shared_bytes, Some(shared_bytes));
        // Only the PTX beside the cubins shows these calls.
        assert_eq!(kernel.stack_is_lower_bound, ["recursive", "indirect"].contains(&&*kernel.symbol));
    }
}

#[test]
fn the_driver_loads_a_cubin_before_ptx() {
    let fatbin = data("zstd.fatbin");
    let images = read::images(&fatbin).unwrap();
    let loaded = |gpu: &str| {
        let chosen = read::loaded(&images, gpu.parse().ok());
        chosen.first().map(|image| (image.kind, image.arch.unwrap().to_string()))
    };
    assert_eq!(loaded("sm_75"), None);
    assert_eq!(loaded("sm_89"), Some((ImageKind::Cubin, "sm_80".into())));
    assert_eq!(loaded("sm_90"), Some((ImageKind::Cubin, "sm_90a".into())));
    assert_eq!(loaded("sm_120"), Some((ImageKind::Ptx, "sm_80".into())));
    assert!(read::loaded(&images, "sm_120".parse().ok())[0].text().unwrap().contains(".entry bounded"));
}

#[test]
fn containers_are_opened() {
    let (fatbin, expected) = (data("lz4.fatbin"), reading("lz4.fatbin"));
    let twice = [&fatbin[..], &[0; 24], &fatbin].concat();
    let object = build::host(&[(".nv_fatbin", &twice)]);
    let library = build::archive(&[&build::host(&[(".text", b"\xc3")]), &object]);
    let windows = [b"MZ\x90\0".as_slice(), &[0; 200], &fatbin, &[0xcc; 50]].concat();
    for container in [&object, &library, &windows] {
        assert_eq!(launchfit::load::bytes(container, None).unwrap(), expected);
    }
}

#[test]
fn included_bytes_and_strings_are_found() {
    let (cubin, ptx) = (data("13.0.cubin"), String::from_utf8(data("kernels.ptx")).unwrap());
    let ptx = ptx[ptx.find(".version").unwrap()..].trim_end();
    let constants = [b"a .version 1 or \x7fELF", &cubin[..], ptx.as_bytes(), b"called `unwrap()` {}\n}"].concat();
    let program = build::host(&[(".rodata", &constants)]);
    let images = read::images(&program).unwrap();
    assert_eq!(images.len(), 2);
    assert_eq!(images[0].bytes().unwrap(), cubin);
    assert_eq!(images[1].text().unwrap(), ptx);
}

#[test]
fn other_files_are_told_apart() {
    let error = |bytes: &[u8]| launchfit::load::bytes(bytes, None).unwrap_err();
    assert!(matches!(error(&build::host(&[(".text", b"\xc3")])), Error::NoGpuCode));
    assert!(matches!(error(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\x02"), Error::UnknownFormat));
    assert!(error(b"\x1f\x8b\x08\0").to_string().contains("unpack"));
    assert!(matches!(error(b".version 8.0\n.target sm_80\n.func f() { ret; }"), Error::OnlyDeviceFunctions));
    assert!(matches!(error(b".version 8.0\n.target sm_80\n.entry k() { re"), Error::Ptx(_)));
}

#[test]
fn concatenated_images_are_read_one_by_one() {
    let fatbin = data("concat.fatbin");
    let kernels = reading("concat.fatbin").kernels;
    let archs: Vec<_> = kernels.iter().map(|kernel| kernel.arch.unwrap().to_string()).collect();
    assert_eq!(archs, ["sm_80", "sm_86", "sm_90"]);
    assert!(kernels.iter().all(|kernel| kernel.takes_dynamic_shared && kernel.ptx_arch == "sm_80".parse().ok()));
    let images = read::images(&fatbin).unwrap();
    assert!(read::loaded(&images, "sm_120".parse().ok())[0].text().unwrap().contains(".target sm_90"));
    assert!(reading("13.0.cubin").kernels.iter().all(|kernel| !kernel.takes_dynamic_shared));
}

#[test]
fn a_fatbins_opening_among_a_programs_constants_is_no_fatbin() {
    let program =
        [b"MZ\x90\0", &data("zstd.fatbin")[..8], b"no size, and no image".as_slice(), &data("13.0.cubin")].concat();
    assert_eq!(launchfit::load::bytes(&program, None).unwrap().kernels, reading("13.0.cubin").kernels);
}
