//! What must hold between the answers for any build.

use std::io::Write;

use launchfit::{Launch, explain, violations};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::audit::FATBIN;
use crate::inputs::{packed, tar, zip};
use crate::project::{Project, record};
use crate::properties::config;

type File = (String, Vec<u8>);

const COMPILED: [&[u8]; 4] = [
    FATBIN,
    include_bytes!("../read/data/lz4.fatbin"),
    include_bytes!("../read/data/13.0.cubin"),
    include_bytes!("../read/data/dynamic.cubin"),
];

fn compiled() -> impl Strategy<Value = File> {
    let names = ["k.cubin", "k.fatbin", "libk.so.1", "k.o", "solver", "k.bin"];
    (select(names.to_vec()), select(COMPILED.to_vec())).prop_map(|(name, bytes)| (name.to_owned(), bytes.to_vec()))
}

/// Compiled code under any name, or a log. Its kernels have the names of some in the compiled code.
fn file() -> impl Strategy<Value = File> {
    let stack = select(vec![0, 0, 0, 64, 64, 300_000, 600_000]);
    let kernel =
        (select(vec!["a", "empty", "table"]), 8..140u32, stack, select(vec!["sm_80", "sm_86", "sm_90", "sm_90"]));
    let kernel =
        kernel.prop_map(|(name, registers, stack, arch)| record(name, [registers, stack, 0, 0]).replace("sm_90", arch));
    let endings = ["", "", "", "", "block=(1024,1,1)", "too many resources requested for launch"];
    let log = (proptest::collection::vec(kernel, 1..3), select(endings.to_vec()));
    prop_oneof![
        compiled(),
        log.prop_map(|(kernels, end)| ("build.log".to_owned(), (kernels.concat() + end).into_bytes()))
    ]
}

/// `file` inside an archive of the kind with this number.
fn wrap((name, bytes): File, kind: u8) -> File {
    let in_tar = || tar(&name, bytes.len() as u64, &bytes);
    let gzip =
        |bytes: &[u8]| packed(flate2::write::GzEncoder::new(Vec::new(), Default::default()), bytes, |it| it.finish());
    match kind {
        0 => ("k.whl".to_owned(), zip(&[(&name, &bytes), ("k/__init__.py", b"import os")])),
        1 => ("k.tar".to_owned(), in_tar()),
        2 => ("k.tar.gz".to_owned(), gzip(&in_tar())),
        3 => (format!("{name}.gz"), gzip(&bytes)),
        _ => {
            let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
            encoder.include_checksum(true).unwrap();
            encoder.write_all(&in_tar()).unwrap();
            ("k.tar.zst".to_owned(), encoder.finish().unwrap())
        }
    }
}

fn wrapping() -> impl Strategy<Value = Vec<u8>> {
    proptest::collection::vec(0..5u8, 0..3)
}

/// The flags that all three commands take.
fn flags() -> impl Strategy<Value = String> {
    let blocks = ["", "", " --block 128", " --block 1024"];
    (select(vec!["a100", "rtx3090", "h100", "h100"]), select(blocks.to_vec()))
        .prop_map(|(gpu, block)| format!("--gpu {gpu}{block}"))
}

fn project() -> Project {
    Project(tempfile::tempdir().unwrap())
}

/// The exit statuses of `explain`, `audit` and `check`.
fn answers(project: &Project, input: &str, flags: &str) -> [i32; 3] {
    ["explain", "audit", "check --limit regs=255"].map(|command| project.run(&format!("{command} {input} {flags}")).0)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: ProptestConfig::default().cases / 8, ..config() })]

    #[test]
    fn a_folder_or_an_archive_changes_no_answer(file in file(), kinds in wrapping(), flags in flags()) {
        let project = project();
        let alone = answers(project.write(&file.0, &file.1), &file.0, &flags);
        let (name, bytes) = kinds.into_iter().fold(file, wrap);
        project.write(&format!("out/{name}"), bytes);
        prop_assert_eq!(answers(&project, &format!("out/{name}"), &flags), alone);
        prop_assert_eq!(answers(&project, "out", &flags), alone);
    }

    #[test]
    fn one_more_file_turns_no_failure_into_ok(first in file(), second in file(), flags in flags()) {
        let project = project();
        let before = answers(project.write(&format!("out/m/{}", first.0), first.1), "out", &flags);
        for folder in ["a", "z"] {
            let after = answers(project.write(&format!("out/{folder}/{}", second.0), &second.1), "out", &flags);
            prop_assert!(before.iter().zip(after).all(|(&before, after)| before != 1 || after != 0), "{before:?} {after:?}");
        }
    }

    #[test]
    fn one_more_block_or_limit_turns_no_failure_into_ok(
        (name, bytes) in file(),
        flags in flags(),
        kernel in select(vec!["*", "*e*", "clustered", "table"]),
        block in select(vec![128, 1024]),
    ) {
        let project = project();
        project.write(&name, bytes).run(&format!("check {name} --baseline b.json --update --block 32"));
        let stored = std::fs::read_to_string(project.0.path().join("b.json")).unwrap_or_default();
        project.write("b.json", stored.replace("[32]", "[1024]"));
        let audit = format!("audit {name} {flags} --block {kernel}={block}");
        let check = format!("check {name} --baseline b.json");
        for (line, more) in [(&audit, format!("--block {block}")), (&check, format!("--block {block}")), (&check, "--limit regs=255".into())] {
            prop_assert!(project.run(line).0 == 0 || project.run(&format!("{line} {more}")).0 != 0, "{line} {more}");
        }
    }

    /// An audit only warns of a kernel that is not built for a GPU which has the rest of its file, until a block is declared for it.
    #[test]
    fn what_explain_refuses_no_command_passes((name, bytes) in file(), flags in flags()) {
        let project = project();
        let [explain, audit, check] = answers(project.write(&name, bytes), &name, &flags);
        let audit = if audit == 0 && !flags.contains("--block") { project.run(&format!("audit {name} {flags} --block 1")).0 } else { audit };
        prop_assert!(explain != 1 || audit != 0 && check != 0, "{audit} {check}");
    }

    #[test]
    fn damage_is_never_ok(file in compiled(), kinds in wrapping(), at: Index, is_cut: bool) {
        let is_guarded = kinds.last().is_some_and(|&kind| kind >= 2);
        let (name, mut bytes) = kinds.iter().copied().fold(file, wrap);
        // Only a checksum shows a changed byte. A file that is cut before its eighth byte has lost its kind, and
        // a tar archive nothing in its last block.
        let at = 8 + at.index(bytes.len() - 8 - if kinds.last() == Some(&1) { 512 } else { 0 });
        match is_cut || !is_guarded {
            true => bytes.truncate(at),
            false => bytes[at.max(10)] ^= 0x55,
        }
        let project = project();
        project.write("out/good.cubin", COMPILED[2]).write(&format!("out/{name}"), bytes);
        prop_assert_eq!(answers(&project, "out", "--gpu h100 --kernel empty"), [2; 3]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: ProptestConfig::default().cases, ..config() })]

    #[test]
    fn the_most_registers_launch_and_one_more_does_not(
        gpu in select(vec!["t4", "a100", "rtx3090", "h20", "rtx5090"]),
        threads in 1..=1024u32,
        blocks in 1..600u32,
        is_cooperative: bool,
    ) {
        let (gpu, mut launch) = (crate::gpu(gpu), Launch::new(threads).with_grid(blocks));
        launch.cooperative = is_cooperative;
        let verdict = explain(&launchfit::Kernel::new("k"), &gpu, &launch);
        let most = verdict.max_registers.unwrap();
        let launches = |registers| violations(&crate::kernel(registers), &gpu, &launch).is_empty();
        prop_assert_eq!((launches(most), launches(most + 1)), (verdict.launches(), false));
    }
}
