//! GPUs by name, and from a driver's attributes.

use launchfit::Gpu;

use crate::gpu;

#[test]
fn names_as_people_and_drivers_give_them() {
    for (text, arch, sms, gib) in [
        ("8.6", "sm_86", None, None),
        ("sm_90a", "sm_90a", None, None),
        ("rtx3090", "sm_86", Some(82), Some(24)),
        ("3090ti", "sm_86", Some(84), Some(24)),
        ("980", "sm_52", Some(16), Some(4)),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", "sm_89", Some(76), Some(16)),
        ("Tesla V100-SXM2-16GB", "sm_70", Some(80), Some(16)),
        ("Tesla P100-PCIE-16GB", "sm_60", Some(56), Some(16)),
        ("NVIDIA A100 80GB PCIe", "sm_80", Some(108), Some(80)),
        ("a100 40 GB", "sm_80", Some(108), Some(40)),
        ("a100", "sm_80", Some(108), None),
        ("A10G", "sm_86", Some(80), Some(24)),
        ("rtx 3080", "sm_86", None, None),
        ("NVIDIA H100 80GB HBM3", "sm_90", Some(132), Some(80)),
        ("NVIDIA H100 PCIe", "sm_90", Some(114), Some(80)),
        ("NVIDIA GH200 480GB", "sm_90", Some(132), Some(96)),
        ("NVIDIA RTX 6000 Ada Generation", "sm_89", Some(142), Some(48)),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "sm_120", Some(188), Some(96)),
        ("Quadro RTX 4000", "sm_75", Some(36), Some(8)),
        ("Quadro RTX 4000 with Max-Q Design", "sm_75", None, None),
        ("NVIDIA GeForce RTX 3050 Laptop GPU", "sm_86", None, None),
        ("jetson-tx2", "sm_62", Some(2), Some(8)),
        ("Orin", "sm_87", None, None),
        ("NVIDIA B300 SXM6 AC", "sm_103", None, Some(288)),
        ("Orin (nvgpu)", "sm_87", None, None),
        ("GPU 0: NVIDIA L4 (UUID: GPU-1f2e)", "sm_89", Some(58), Some(24)),
        ("NVIDIA H100 80GB HBM3 MIG 3g.40gb", "sm_90", None, Some(40)),
        ("NVIDIA L40S-12Q", "sm_89", None, Some(12)),
        ("GRID A100DX-2-20C", "sm_80", None, Some(20)),
        ("NVIDIA H100XM-80C", "sm_90", None, Some(80)),
        ("GRID RTX6000P-8Q", "sm_75", None, Some(8)),
        ("NVIDIA RTX6000-Ada-48Q", "sm_89", None, Some(48)),
        ("NVIDIA RTX A3000 12GB Laptop GPU", "sm_86", None, None),
        ("NVIDIA RTX PRO 4000 Blackwell Generation Laptop GPU", "sm_120", None, None),
        ("Quadro T2000 with Max-Q Design", "sm_75", None, None),
        ("sm_107", "sm_107", None, None),
        ("teslat4", "sm_75", Some(40), Some(16)),
    ] {
        let gpu = gpu(text);
        let found = (gpu.arch().to_string(), gpu.sms(), gpu.memory_bytes().map(|bytes| bytes >> 30));
        assert_eq!(found, (arch.to_owned(), sms, gib), "{text}");
    }
}

#[test]
fn every_listed_name_finds_its_own_row() {
    for listed in Gpu::architectures().chain(Gpu::products()) {
        assert_eq!(listed.name().parse().as_ref(), Ok(&listed));
    }
}

#[test]
fn a_name_is_found_in_the_lines_of_other_tools() {
    for (text, name, arch) in [
        (
            "01:00.0 VGA compatible controller: NVIDIA Corporation AD102 [GeForce RTX 4090] (rev a1)",
            "RTX 4090",
            "sm_89",
        ),
        ("GA106M [GeForce RTX 3060 Mobile / Max-Q]", "RTX 3060 Laptop", "sm_86"),
        ("GA104 [GeForce RTX 3070 Lite Hash Rate]", "RTX 3070", "sm_86"),
        ("NVIDIA GeForce RTX 3090, 24576 MiB", "RTX 3090", "sm_86"),
        ("NVIDIA TITAN X (Pascal)", "Titan X Pascal", "sm_61"),
        ("GeForce GTX 1650 Mobile", "GTX 1650 Laptop", "sm_75"),
        ("RTX 2000 Mobile Ada Generation", "RTX 2000 Ada Laptop", "sm_89"),
        ("NVIDIA RTX Pro 6000 Blackwell DC-4-96Q", "RTX PRO 6000 vGPU", "sm_120"),
        ("NVIDIA A100-SXM-64GB", "A100-SXM-64GB", "sm_80"),
        ("(12, 0)", "sm_120", "sm_120"),
    ] {
        let gpu: Gpu = text.parse().unwrap();
        assert_eq!((gpu.name(), gpu.arch().to_string().as_str()), (name, arch), "{text}");
    }
    assert_eq!("a100".parse::<Gpu>().unwrap().sms(), Some(108));
}

#[test]
fn an_unknown_name_gets_the_nearest_and_no_guess() {
    for (text, near) in [
        ("rtx3091", "RTX 3090"),
        ("h1000", "H100"),
        ("4091", "RTX 4090"),
        ("sm_91", "sm_90"),
        ("sm_13", "sm_20"),
        ("RTX 3090 48GB", "RTX 3090"),
        ("RTX 3090 Ti Laptop", "RTX 3080 Ti Laptop"),
        ("RTX 6000", "RTX 6000 Ada"),
        ("titan x", "Titan Xp"),
    ] {
        let error = text.parse::<Gpu>().unwrap_err();
        assert!(error.nearest.iter().any(|name| name == near), "{error}");
    }
    for text in ["", "nvidia", "rtx", "80gb", "pcie"] {
        assert!(text.parse::<Gpu>().is_err(), "{text}");
    }
}

#[test]
fn an_architecture_outside_the_table_is_called_too_old_or_too_new() {
    for (text, words) in [
        ("1.3", "sm_13 is too old"),
        ("sm_150", "sm_150 is too new"),
        ("AMD Instinct MI300X", "`AMD Instinct MI300X` is not an NVIDIA"),
    ] {
        let error = text.parse::<Gpu>().unwrap_err().to_string();
        assert!(error.starts_with(words), "{error}");
    }
}

#[test]
fn a_future_card_has_the_limits_that_its_driver_reports() {
    let attribute = |number| match number {
        75 => Some(15),
        76 => Some(0),
        12 | 82 => Some(131_072),
        16 => Some(300),
        _ => None,
    };
    let gpu = Gpu::query("Next", 1 << 40, attribute).unwrap();
    assert_eq!((gpu.sms(), gpu.limits().max_block(128)), (Some(300), 1024));
    assert_eq!(Gpu::query("None", 0, |_| None), None);
}
