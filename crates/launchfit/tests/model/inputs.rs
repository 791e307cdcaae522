//! Archives and folders, and the names that pick kernels from them.

use std::io::{Cursor, Write};

use zip::CompressionMethod::{self, Bzip2, Deflated, Zstd};

use crate::audit::FATBIN;
use crate::project::{Project, column, log};

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    zip_with(Deflated, members)
}

fn zip_with(method: CompressionMethod, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn tar(name: &str, size: u64, bytes: &[u8]) -> Vec<u8> {
    let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(size);
    archive.append_data(&mut header, name, bytes).unwrap();
    archive.into_inner().unwrap()
}

pub fn packed<W: Write>(mut encoder: W, bytes: &[u8], finish: fn(W) -> std::io::Result<Vec<u8>>) -> Vec<u8> {
    encoder.write_all(bytes).unwrap();
    finish(encoder).unwrap()
}

fn project() -> Project {
    Project::new(&log(&[("a", 8)]))
}

#[test]
fn every_kind_of_archive_reads_as_its_folder() {
    const NAME: &str = "lib/libk.so.1";
    let project = project();
    project.write(&format!("folder/{NAME}"), FATBIN).write("folder/lib/libc.so", "GROUP ( libc.so.6 )");
    #[cfg(unix)]
    std::os::unix::fs::symlink("libk.so.1", project.0.path().join("folder/lib/libk.so")).unwrap();
    let expected = project.json("list folder");
    assert!(column(&expected["kernels"], "module").iter().all(|module| module == NAME));
    let plain = tar(NAME, FATBIN.len() as u64, FATBIN);
    let zstd = zstd::encode_all(&plain[..], 1).unwrap();
    for archive in [
        zip(&[(NAME, FATBIN), ("k/__init__.py", b""), ("__MACOSX/._k.cubin", b"\0\x05\x16\x07")]),
        zip_with(Bzip2, &[(NAME, FATBIN)]),
        zip_with(Zstd, &[(NAME, FATBIN)]),
        zip(&[("metadata.json", b"{}"), ("pkg-k-1.0-0.tar.zst", &zstd)]),
        packed(flate2::write::GzEncoder::new(Vec::new(), Default::default()), &plain, |encoder| encoder.finish()),
        packed(bzip2::write::BzEncoder::new(Vec::new(), Default::default()), &plain, |encoder| encoder.finish()),
        packed(liblzma::write::XzEncoder::new(Vec::new(), 1), &plain, |encoder| encoder.finish()),
        zstd,
        plain,
    ] {
        assert_eq!(project.write("archive", &archive).json("list archive"), expected);
        project.write("archive", &archive[..archive.len() / 2]).says("list archive", 2, "error: archive: ");
    }
}

#[test]
fn an_archive_stays_in_its_folder_and_within_the_limits() {
    let project = project();
    let outside = project.0.path().join("outside.fatbin");
    project.write("a.zip", zip(&[(outside.to_str().unwrap(), FATBIN), ("../../up.fatbin", FATBIN)]));
    assert!(column(&project.json("list a.zip")["kernels"], "module").contains(&"up.fatbin".into()));
    assert!(!outside.exists());
    project.write("huge.tar", tar("k.cubin", 1 << 40, b"")).says("list huge.tar", 2, "too large");
    let nested = (0..9).fold(FATBIN.to_vec(), |inner, _| zip(&[("k.whl", &inner)]));
    project.write("deep.zip", nested).says("list deep.zip", 2, "archives inside each other");
    project.write("log.zst", zstd::encode_all(&b"text"[..], 1).unwrap()).says("list log.zst", 2, "no kernel found");
    project.write("k.cu", "__global__ void k() {}").says("list k.cu", 2, "this is source code");
    let named = |bytes| tar(&"a".repeat(bytes), 0, b"");
    project.write("name.tar", named(5000)).says("list name.tar", 2, "4096 bytes in the name of a member");
    project.write("name.tar", named(2 << 20)).says("list name.tar", 2, "bytes of names and headers for one member");
}

/// Each of the inner archives is within the limit by itself, and declares what it does not hold.
#[test]
fn the_limits_hold_for_all_of_an_archives_nesting_together() {
    let (project, inner) = (project(), tar("k.cubin", 300 << 20, b""));
    project.write("one.zip", zip(&[("a.tar", &inner), ("k.so", FATBIN)])).says(
        "list one.zip",
        2,
        "a.tar: the file is cut",
    );
    project.write("two.zip", zip(&[("a.tar", &inner), ("b.tar", &inner)])).says(
        "list two.zip",
        2,
        "two.zip: too large",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_leaves_nothing_of_an_archive_behind() {
    use std::os::unix::{fs::PermissionsExt, process::ExitStatusExt};
    let project = project();
    let (ptxas, temporary) = (project.0.path().join("ptxas"), tempfile::tempdir().unwrap());
    project.write("k.whl", zip(&[("k.ptx", b".version 8.0\n.target sm_80\n.entry a() { ret; }")]));
    project.write("ptxas", "#!/bin/sh\nkill -TERM $PPID");
    std::fs::set_permissions(ptxas, PermissionsExt::from_mode(0o755)).unwrap();
    let output = project.command("list k.whl").env("TMPDIR", temporary.path()).output().unwrap();
    assert_eq!(output.status.signal(), Some(15), "{output:?}");
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
    let output = project.command("list k.whl").env("TMPDIR", "missing").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("set TMPDIR"), "{output:?}");
}

#[test]
fn tritons_metadata_is_found_in_an_archive() {
    let (project, cubin) = (project(), include_bytes!("../read/data/dynamic.cubin"));
    let metadata = br#"{"shared": 147456, "num_warps": 4}"#;
    project.write("k.zip", zip(&[("empty.json", b""), ("k.cubin", cubin), ("k.json", metadata), ("k.ptx", b"copy")]));
    project.says("audit k.zip --gpus rtx3090", 1, "147,456 of 101,376");
}

#[test]
fn a_damaged_library_leaves_the_answer_unknown_until_it_is_excluded() {
    let project = project();
    project.write("k.whl", zip(&[("good.so", FATBIN), ("bad.so", &FATBIN[..FATBIN.len() / 2])]));
    project.says("audit k.whl --gpus h100", 2, "unknown: bad.so: ");
    project.says("audit k.whl --gpus h100 --exclude bad.so", 0, "ok: ");
}

#[test]
fn a_folder_loses_no_library_in_silence() {
    let project = project();
    let audit = "audit out --gpus h100";
    project.write("out/good.so", FATBIN).write("out/k.o", FATBIN).write("out/bin/solver", FATBIN);
    // Source code and manuals quote errors and logs, and report none.
    let quoted = log(&[("quoted", 200)]) + "too many resources requested for launch";
    project.write("out/k.py", &quoted).write("out/README.txt", &quoted).write("out/data.csv", "1,2\n");
    project.write("out/make.log", "ptxas warning : Unresolved extern variable 'x'").says(audit, 0, "ok: ");
    let mut modules = column(&project.json("list out")["kernels"], "module");
    modules.dedup();
    assert_eq!(modules, ["bin/solver", "good.so", "k.o"]);
    for name in ["lost.so", "lost.a", "lost.whl", "lost.cubin"] {
        for lost in [&b""[..], &[0; 4096], b"version https://git-lfs.github.com/spec/v1\nsize 9\n", b"<html>404"] {
            project.write(&format!("out/{name}"), lost).says(audit, 2, &format!("unknown: {name}: "));
        }
        project.says(&format!("{audit} --exclude {name}"), 0, "ok: ");
        std::fs::remove_file(project.0.path().join("out").join(name)).unwrap();
    }
    project.write("out/more", b"7z\xbc\xaf\x27\x1c").says(audit, 2, "more: this is an archive of a kind");
    let package = tar("libk.so", FATBIN.len() as u64, FATBIN);
    let package = packed(bzip2::write::BzEncoder::new(Vec::new(), Default::default()), &package, |it| it.finish());
    project.write("1.0/k-1.0-h1_0.tar.bz2", &package).write("1.1/k-1.1-h2_0.tar.bz2", &package);
    assert_eq!(
        project.json("diff 1.0 1.1")["unchanged"],
        column(&project.json("list out/good.so")["kernels"], "name").len()
    );
}

#[test]
fn a_baseline_holds_the_next_release_of_several_wheels() {
    let (project, wheel) = (project(), zip(&[("k.so", FATBIN)]));
    for version in ["1.0", "1.1"] {
        project.write(&format!("{version}/k-{version}-cp311.whl"), &wheel);
        project.write(&format!("{version}/k-{version}-cp312.whl"), &wheel);
    }
    let diff = project.json("diff 1.0 1.1");
    assert_eq!(diff["unchanged"], column(&project.json("list 1.1")["kernels"], "name").len());
}

#[test]
fn a_name_is_a_template_a_pattern_or_what_to_leave_out() {
    let (fold4, fold8, scan) = ("_Z4foldILi4EEvPf", "_Z4foldILi8EEvPf", "_ZN3cub4scanEPf");
    let project = Project::new(&log(&[(fold4, 8), (fold8, 96), (scan, 128), ("scuba", 8)]));
    let symbols = |flags: &str| column(&project.json(&format!("list k.log {flags}"))["kernels"], "symbol");
    assert_eq!(symbols("--kernel fold"), [fold4, fold8]);
    assert_eq!(symbols("--kernel sc*"), [scan, "scuba"]);
    assert_eq!(symbols("--exclude cub --exclude fold<4>"), [fold8, "scuba"]);
    project.says("list k.log --kernel sc", 2, "matches 2 kernels");
    project.says("list k.log --exclude old", 0, "matches nothing");
    project.says("explain k.log --block 1024 --exclude cub --exclude *<8>", 0, "fits");
    for name in ["fold", "f*"] {
        let check = project.json(&format!("check k.log --baseline base.json --block {name}=1024"));
        assert_eq!(column(&check["refusals"], "symbol"), [fold8]);
    }
}

#[test]
#[cfg(unix)]
fn links_are_followed_once_and_one_that_leads_nowhere_is_unknown() {
    let project = project();
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(target, project.0.path().join(name)).unwrap();
    project.write("out/real/a.so", FATBIN).write("other/b.so", FATBIN);
    [("real", "out/again"), ("../other", "out/more"), ("../out", "other/back"), ("gone", "out/notes")]
        .into_iter()
        .for_each(|(target, name)| link(target, name));
    let mut modules = column(&project.json("list out")["kernels"], "module");
    modules.dedup();
    assert_eq!(modules, ["real/a.so", "more/b.so"]);
    link("libk.so.1", "out/libk.so");
    project.says("audit out --gpus h100", 2, "libk.so: it links to a file that is not there");
}

#[test]
fn a_message_is_set_against_the_files_beside_it() {
    let project = project();
    project.write("k.fatbin", FATBIN).write("error.txt", "CUDA error: too many resources requested for launch");
    project.says("explain error.txt k.fatbin --gpu h100 --kernel table --block 256", 2, "do not explain");
    project.write("error.txt", "CUDA error: the provided PTX was compiled with an unsupported toolchain.");
    project.says("explain error.txt k.fatbin --gpu h100 --driver 570", 1, "version 9.0, of CUDA 13.0");
}

#[test]
#[cfg(unix)]
fn a_baseline_replaces_only_a_baseline_that_may_be_written() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let project = project();
    let path = |name: &str| project.0.path().join(name);
    project.write("kept/other", "");
    symlink("kept/new.json", path("link.json")).unwrap();
    project.says("check k.log --baseline link.json --update", 0, "wrote");
    let mode = |name| path(name).symlink_metadata().unwrap().permissions().mode();
    assert!(path("link.json").is_symlink() && mode("kept/new.json") == mode("kept/other"));

    project.says("check ./base.json --baseline base.json --update", 2, "is an input");
    let before = project.baseline();
    std::fs::set_permissions(path("base.json"), PermissionsExt::from_mode(0o444)).unwrap();
    project.write("k.log", log(&[("a", 9)])).says("check k.log --baseline base.json --update", 2, "read-only");
    assert_eq!(project.baseline(), before);
}
