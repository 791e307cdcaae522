//! The readers against the installed nvcc, ptxas, nvlink and cuobjdump.

#[path = "../../../../tests/support/needs.rs"]
mod needs;
mod separate;

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use launchfit::read::{self, Note, Reading};
use launchfit::{Arch, Kernel};
use libtest_mimic::{Arguments, Failed};
use tempfile::TempDir;

const PTX: &str = include_str!("../read/data/kernels.ptx");
const TWO_ARCHITECTURES: &str = "-gencode arch=compute_75,code=sm_75 -gencode arch=compute_90,code=sm_90";

type Test = fn(&Folder) -> Result<(), Failed>;

fn main() {
    let tests: [(&str, Test); 13] = [
        ("the_driver_links_a_librarys_ptx", separate::ptx_of_a_linked_library),
        ("logs_of_separate_compilation_are_told_apart", separate::logs),
        ("large_arrays_in_ptx_alone_are_found", separate::large_arrays),
        ("host_files_agree_with_ptxas_and_cuobjdump", host_files),
        ("linked_code_agrees_with_nvlink", linked_code),
        ("unlinked_calls_leave_a_large_block_unknown", unlinked_calls),
        ("suffixes_are_read", suffixes),
        ("embedded_ptx_is_assembled_where_no_cubin_runs", embedded_ptx),
        ("bare_ptx_is_assembled", bare_ptx),
        ("ptx_that_ptxas_refuses", refused_ptx),
        ("a_stored_cap_is_obeyed", stored_cap),
        ("declarations_of_clusters_are_read", clusters),
        ("a_missing_temporary_folder_is_named", no_temporary_folder),
    ];
    let tools = || {
        ["nvcc", "ptxas", "nvlink", "cuobjdump", "ar"].into_iter().try_for_each(|tool| needs::program(tool).map(drop))
    };
    let trials = tests.map(|(name, test)| needs::test(name, tools, move |()| test(&Folder::new()?)));
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit();
}

/// A scratch folder that starts with `kernels.cu`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Result<Self, Failed> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("kernels.cu"), include_str!("../read/data/kernels.cu"))?;
        Ok(Self(folder))
    }

    /// Runs a command and returns all that it prints.
    fn run(&self, command: &str) -> Result<String, Failed> {
        let words: Vec<_> = command.split_whitespace().collect();
        let output = Command::new(words[0]).args(&words[1..]).current_dir(&self.0).output()?;
        let printed = String::from_utf8([output.stdout, output.stderr].concat())?;
        assert!(output.status.success(), "{command}: {printed}");
        Ok(printed)
    }

    fn read(&self, file: &str, target: Option<Arch>) -> Result<Reading, Failed> {
        Ok(launchfit::load::file(self.0.path().join(file), target)?)
    }
}

fn figures(reading: &Reading) -> BTreeSet<String> {
    let figures = |k: &Kernel| format!("{:?}", (&k.symbol, k.arch, k.registers, k.stack_bytes, k.static_shared_bytes));
    reading.kernels.iter().map(figures).collect()
}

fn find<'a>(reading: &'a Reading, symbol: &str) -> &'a Kernel {
    reading.kernels.iter().find(|kernel| kernel.symbol == symbol).expect(symbol)
}

fn host_files(folder: &Folder) -> Result<(), Failed> {
    let log = folder.run(&format!("nvcc -c kernels.cu -o k.o -Xptxas -v -Xcompiler -fPIC {TWO_ARCHITECTURES}"))?;
    let expected = figures(&read::log(&log)?);
    assert_eq!(expected.len(), 15);
    folder.run("ar rc k.a k.o")?;
    folder.run("nvcc -shared -cudart none --no-device-link k.o -o k.so")?;
    folder.run("nvcc -cudart none --no-device-link -Xlinker --unresolved-symbols=ignore-all k.o -o program")?;
    for file in ["k.o", "k.a", "k.so", "program"] {
        assert_eq!(figures(&folder.read(file, None)?), expected, "{file}");
        let dump = folder.run(&format!("cuobjdump -res-usage {file}"))?;
        assert_eq!(figures(&read::log(&dump)?), expected, "cuobjdump {file}");
    }
    Ok(())
}

fn linked_code(folder: &Folder) -> Result<(), Failed> {
    let compiler = folder.run(&format!("nvcc -dc kernels.cu -o k.o -Xptxas -v {TWO_ARCHITECTURES}"))?;
    let unlinked = folder.read("k.o", None)?;
    assert_eq!(unlinked.notes, [Note::Unlinked]);
    assert_eq!(find(&unlinked, "table").stack_bytes, Some(400));
    assert_eq!(find(&unlinked, "heap").uses_heap, Some(true));

    let linker = folder.run(&format!("nvcc -dlink -cudadevrt none k.o -o link.o -Xnvlink -v {TWO_ARCHITECTURES}"))?;
    folder.run("ar rc k.a k.o link.o")?;
    let linked = folder.read("k.a", None)?;
    assert_eq!(figures(&linked), figures(&read::log(&(compiler + &linker))?));
    assert_eq!(linked.notes, []);
    for kernel in &linked.kernels {
        assert_eq!(kernel.stack_is_lower_bound, ["recursive", "indirect"].contains(&&*kernel.symbol));
        assert_eq!(kernel.uses_heap, Some(kernel.symbol == "heap"));
    }
    Ok(())
}

fn unlinked_calls(folder: &Folder) -> Result<(), Failed> {
    let source = "__device__ __noinline__ float heavy(float* p) {
            float held[100], sum = 0;
            for (int i = 0; i < 100; i++) held[i] = p[i * threadIdx.x];
            __syncthreads();
            for (int i = 0; i < 100; i++) sum = sum * held[99 - i] + held[i];
            return sum;
        }
        __global__ void caller(float* p) { *p = heavy(p); }
        __global__ void leaf(float* p) { *p = 1; }";
    fs::write(folder.0.path().join("calls.cu"), source)?;
    folder.run("nvcc -arch=sm_90 -dc calls.cu")?;
    folder.run("nvcc -arch=sm_90 -dlink -cudadevrt none calls.o -o linked.o")?;
    for command in ["explain", "audit --gpus h100", "check --baseline base.json --update"] {
        for (question, status) in [
            ("linked.o --block 1024", 1),
            ("calls.o --block 1024", 2),
            ("calls.o --block 256", 0),
            ("calls.o --block 1024 --kernel leaf", 0),
        ] {
            let mut launchfit = assert_cmd::Command::new(env!("CARGO_BIN_EXE_launchfit"));
            launchfit.args(command.split(' ').chain(question.split(' '))).current_dir(&folder.0).assert().code(status);
            let _ = fs::remove_file(folder.0.path().join("base.json"));
        }
    }
    Ok(())
}

fn suffixes(folder: &Folder) -> Result<(), Failed> {
    for (form, arch) in [("cubin", "sm_90a"), ("cubin", "sm_120"), ("fatbin", "sm_100f")] {
        let code = format!("-gencode arch={},code={arch}", arch.replace("sm", "compute"));
        let log = folder.run(&format!("nvcc -{form} kernels.cu -o k -Xptxas -v {code}"))?;
        assert_eq!(figures(&folder.read("k", None)?), figures(&read::log(&log)?));
    }
    Ok(())
}

fn embedded_ptx(folder: &Folder) -> Result<(), Failed> {
    folder.run("nvcc -fatbin kernels.cu -o k.fatbin -arch=sm_80")?;
    let log = folder.run("nvcc -cubin kernels.cu -Xptxas -v -gencode arch=compute_80,code=sm_90")?;
    let assembled = figures(&read::log(&log)?);
    assert!(figures(&folder.read("k.fatbin", Some(Arch::new(9, 0)))?).is_superset(&assembled));
    assert_eq!(folder.read("k.fatbin", Some(Arch::new(8, 6)))?.kernels.len(), 7);
    Ok(())
}

fn bare_ptx(_: &Folder) -> Result<(), Failed> {
    let ptx = PTX.replace(".maxntid 192, 1, 1", ".reqntid 16, 12, 1");
    let reading = launchfit::load::bytes(ptx.as_bytes(), None)?;
    assert!(reading.compiler.is_some());
    assert_eq!(find(&reading, "table").stack_bytes, Some(400));
    assert_eq!(find(&reading, "table").spill_store_bytes, Some(0));
    assert!(find(&reading, "indirect").stack_is_lower_bound);
    let cubin = launchfit::tools::Toolkit::from_env().assemble(&ptx, Arch::new(9, 0), None)?.cubin;
    for reading in [&reading, &launchfit::load::bytes(&cubin, None)?] {
        assert_eq!(find(reading, "bounded").required_block, Some([16, 12, 1]));
    }
    let wide: Vec<u8> = ptx.replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(launchfit::load::bytes(&wide, None)?, reading);

    let pasted = format!("// caf\u{e9}\r\x1b[32m{}", ptx.replace('\n', "\x1b[0m\r").replace(' ', "\u{a0}"));
    assert_eq!(launchfit::load::bytes(pasted.as_bytes(), None)?, reading);

    let old = launchfit::load::bytes(b".version 6.0\n.target sm_30\n.address_size 64\n.entry k() { ret; }", None)?;
    assert!(old.kernels[0].registers.is_some());
    assert!(matches!(old.notes[..], [Note::Retargeted { .. }]));
    Ok(())
}

fn refused_ptx(_: &Folder) -> Result<(), Failed> {
    let reading = launchfit::load::bytes(PTX.replace("[7440]", "[300000]").as_bytes(), None)?;
    assert_eq!(find(&reading, "_Z4tileILi1860EEvPf").static_shared_bytes, Some(300_000));
    let error = launchfit::load::bytes(PTX.as_bytes(), Some(Arch::new(8, 0))).unwrap_err();
    assert!(error.to_string().contains("needs a newer GPU"), "{error}");
    Ok(())
}

fn stored_cap(folder: &Folder) -> Result<(), Failed> {
    fs::write(folder.0.path().join("p.cu"), include_str!("../run/programs/runtime_api.cu"))?;
    for (flag, is_capped) in [("", false), ("-maxrregcount=40", true)] {
        folder.run(&format!("nvcc -fatbin p.cu -o p.fatbin -gencode arch=compute_80,code=compute_80 {flag}"))?;
        let registers = find(&folder.read("p.fatbin", Some(Arch::new(9, 0)))?, "_Z5heavyPVf").registers;
        assert_eq!(registers <= Some(40), is_capped, "{registers:?}");
    }
    Ok(())
}

fn clusters(folder: &Folder) -> Result<(), Failed> {
    let entries = ".entry ranked() .maxclusterrank 2 { ret; } .entry explicit() .explicitcluster { ret; }
                   .entry counted() .blocksareclusters .reqntid 128 .reqnctapercluster 2 { ret; }";
    fs::write(folder.0.path().join("k.ptx"), format!(".version 9.0\n.target sm_90\n.address_size 64\n{entries}"))?;
    folder.run("ptxas -arch=sm_90 k.ptx -o k.cubin")?;
    for reading in [folder.read("k.ptx", None)?, folder.read("k.cubin", None)?] {
        assert_eq!(find(&reading, "ranked").max_cluster_blocks, Some(2));
        assert!(find(&reading, "explicit").needs_cluster && !find(&reading, "ranked").needs_cluster);
        assert!(find(&reading, "counted").grid_counts_clusters);
    }
    Ok(())
}

fn no_temporary_folder(folder: &Folder) -> Result<(), Failed> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_launchfit"));
    command.args(["list", "tests/read/data/kernels.ptx"]).env("TMPDIR", folder.0.path().join("absent"));
    let said = String::from_utf8(command.output()?.stderr)?;
    assert!(said.contains("absent takes none (set TMPDIR)"), "{said}");
    Ok(())
}
