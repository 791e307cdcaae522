//! Each shape of report that the compilers, the linkers and cuobjdump print.

use launchfit::read::{self, Error, Note};

use crate::summary;

#[track_caller]
fn assert_reads(log: &str, expected: &[&str]) -> read::Reading {
    let reading = read::log(log).unwrap();
    assert_eq!(summary(&reading), expected);
    reading
}

#[test]
fn the_oldest_logs_give_sums() {
    assert_reads(
        "ptxas info    : Compiling entry function '_Z3addPi' for 'sm_12'
         ptxas info    : Used 13 registers, 32+8 bytes lmem, 28+16 bytes smem, 4 bytes cmem[1]
         ptxas info\t: Compiling entry function '_Z3subPi'
         ptxas info\t: Used 1 register, 8+16 bytes smem",
        &["add(int*) sm_12 regs=13 stack=40 spill=? shared=44", "sub(int*) ? regs=1 stack=? spill=? shared=24"],
    );
}

#[test]
fn the_cumulative_stack_counts_and_a_device_function_keeps_its_own() {
    let reading = assert_reads(
        "Cuda compilation tools, release 12.8, V12.8.93
         ptxas info    : Function properties for helper
             24 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
         ptxas info    : Compiling entry function 'trace' for 'sm_121a'
         ptxas info    : Function properties for trace
             16 bytes stack frame, 8 bytes spill stores, 12 bytes spill loads
         ptxas info    : Used 90 registers, used 3 barriers, 40 bytes cumulative stack size, 256 bytes smem
         ptxas info    : Compile time = 3.5 ms
         ptxas info    : Function properties for trace_step
             999 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads",
        &["trace sm_121a regs=90 stack=40+ spill=8 shared=256"],
    );
    assert_eq!(reading.kernels[0].barriers, Some(3));
    assert_eq!(reading.kernels[0].spill_load_bytes, Some(12));
    assert_eq!(reading.compiler.as_deref(), Some("12.8.93"));
    assert_eq!(reading.notes, []);
}

#[test]
fn demangled_names_keep_their_spaces() {
    assert_reads(
        "ptxas info : Compiling entry function 'void fit<3, true>(span<int>, float*)' for 'sm_35'
         ptxas info : Function properties for void fit<3, true>(span<int>, float*)
         8 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
         ptxas info : Used 30 registers, 340 bytes cmem[0], 2 textures",
        &["void fit<3, true>(span<int>, float*) sm_35 regs=30 stack=8 spill=0 shared=0"],
    );
}

fn report(prefix: &str, arch: u32, registers: u32) -> String {
    format!(
        "{prefix}ptxas info : Compiling entry function 'k' for 'sm_{arch}'\n\
         {prefix}ptxas info : Used {registers} registers\n"
    )
}

#[test]
fn copies_are_listed_once_and_versions_each() {
    let log = [(70, 20), (80, 20), (70, 20), (70, 24)].map(|(arch, regs)| report("", arch, regs));
    let reading = assert_reads(
        &log.concat(),
        &[
            "k sm_70 regs=20 stack=? spill=? shared=0",
            "k sm_80 regs=20 stack=? spill=? shared=0",
            "k sm_70 regs=24 stack=? spill=? shared=0",
        ],
    );
    assert!(matches!(reading.notes[..], [Note::Repeated { count: 1, .. }]));
}

#[test]
fn errors_carry_sizes() {
    let reading = assert_reads(
        "ptxas error   : Entry function 'big' uses too much shared data (0x10000 bytes, 0xc000 max)
         ptxas a.ptx, line 9; error   : Entry function 'wide' uses too much parameter space (0x1400 bytes, 0x1100 max).
         a.cu(3): Error: Formal parameter space overflowed (6000 bytes required, max 4096 bytes allowed) in function _Z1f3Big
         ptxas warning : Registers are spilled to local memory in function 'hot', 20 bytes spill stores, 36 bytes spill loads
         ptxas warning : Local memory used for function 'hot', size of stack frame: 24 bytes",
        &[
            "big ? regs=? stack=? spill=? shared=65536",
            "wide ? regs=? stack=? spill=? shared=?",
            "f(Big) ? regs=? stack=? spill=? shared=?",
            "hot ? regs=? stack=24 spill=20 shared=?",
        ],
    );
    assert_eq!(reading.kernels[1].parameter_bytes, Some(5120));
    assert_eq!(reading.kernels[2].parameter_bytes, Some(6000));
}

#[test]
fn a_complaint_is_passed_on() {
    let complaint = "ptxas error : Entry function 'k' with max regcount of 32 calls function 'g' with regcount of 70";
    let error = read::log(complaint).unwrap_err().to_string();
    assert!(error.contains("regcount of 70"), "{error}");
    let reading = read::log(&format!("{}{complaint}", report("", 80, 32))).unwrap();
    assert!(reading.notes[0].to_string().contains("regcount of 70"));
}

#[test]
fn the_linker_corrects_ptxas() {
    let linker = "nvlink warning : Stack size for entry function 'k' cannot be statically determined (target: sm_70)
        nvlink info : Function properties for 'k': (target: sm_80)
        nvlink info : Function properties for 'k': (target: sm_70)
        nvlink info : used 44 registers, 72 stack, 1500 bytes smem, 360 bytes cmem[0], 0 bytes lmem (target: sm_80)
        nvlink info : used 40 registers, 0 stack, 1500 bytes smem, 360 bytes cmem[0], 0 bytes lmem (target: sm_70)";
    assert_reads(
        &[&report("", 70, 24), &report("", 80, 24), linker].concat(),
        &["k sm_70 regs=40 stack=0+ spill=? shared=1500", "k sm_80 regs=44 stack=72 spill=? shared=1500"],
    );
}

#[test]
fn a_jit_log_stands_alone_or_follows_ptxas() {
    let jit = "info    : 0 bytes gmem
        info    : Function properties for 'k':
        info    : used 31 registers, used 1 barriers, 16 stack, 64 bytes smem, 368 bytes cmem[0], 0 bytes lmem\0\0";
    assert_reads(jit, &["k ? regs=31 stack=16 spill=? shared=64"]);
    assert_reads(&(report("", 86, 24) + jit), &["k sm_86 regs=31 stack=16 spill=? shared=64"]);
}

#[test]
fn cuobjdump_lists_device_functions_and_counts_the_reserve() {
    assert_reads(
        "Fatbin elf code:\n================\narch = sm_80\ncode version = [1,7]\n\nResource usage:
          Common:\n  GLOBAL:0
          Function void a::b<1, 2>(int):
           REG:22 STACK:8 SHARED:2048 LOCAL:0 CONSTANT[2]:8 CONSTANT[0]:360 TEXTURE:0 SURFACE:0 SAMPLER:0
          Function helper:
           REG:24 STACK:0 SHARED:0 LOCAL:0 TEXTURE:0 SURFACE:0 SAMPLER:0
         \nFatbin elf code:\n================\narch = sm_90\n\nResource usage:
          Function _Z1kv:
           REG:26 STACK:UNKNOWN SHARED:3072 LOCAL:0 CONSTANT[0]:528 TEXTURE:0 SURFACE:0 SAMPLER:0",
        &[
            "void a::b<1, 2>(int) sm_80 regs=22 stack=8 spill=? shared=2048",
            "k() sm_90 regs=26 stack=?+ spill=? shared=2048",
        ],
    );
}

#[test]
fn the_target_settles_the_reserve_of_a_fragment() {
    let fragment = "I get REG:48 SHARED:5120 for it";
    let reading = assert_reads(fragment, &["kernel ? regs=48 stack=? spill=? shared=5120"]);
    assert_eq!(reading.notes, [Note::SharedMayIncludeReserve]);
    for (target, bytes) in [("sm_86", 5120), ("sm_90", 4096)] {
        let reading = launchfit::load::bytes(fragment.as_bytes(), target.parse().ok()).unwrap();
        assert_eq!(reading.kernels[0].static_shared_bytes, Some(bytes));
        assert_eq!(reading.notes, []);
    }
}

#[test]
fn numbered_jobs_may_interleave() {
    assert_reads(
        "1>  ptxas info    : Compiling entry function 'a' for 'sm_61'
         12>ptxas info : Compiling entry function 'b' for 'sm_61'
         1>ptxas info : Function properties for a
         12>ptxas info : Function properties for b
         1>    8 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
         12>    16 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
         1>ptxas : info : Used 10 registers, 384 bytes cmem[0]
         12>ptxas : info : Used 20 registers, 384 bytes cmem[0]",
        &["a sm_61 regs=10 stack=8 spill=0 shared=0", "b sm_61 regs=20 stack=16 spill=0 shared=0"],
    );
}

#[test]
fn unnumbered_jobs_that_interleave_are_ambiguous() {
    let mixed = "ptxas info : Compiling entry function 'a' for 'sm_61'
        ptxas info : Compiling entry function 'b' for 'sm_61'
        ptxas info : Used 10 registers
        ptxas info : Used 20 registers\n";
    let error = read::log(mixed).unwrap_err().to_string();
    assert!(error.starts_with("line 3 is ambiguous: the reports of a and b"), "{error}");
    let reading = assert_reads(
        &(mixed.to_owned() + &report("", 61, 30)),
        &[
            "a sm_61 regs=? stack=? spill=? shared=?",
            "b sm_61 regs=? stack=? spill=? shared=?",
            "k sm_61 regs=30 stack=? spill=? shared=0",
        ],
    );
    assert!(matches!(reading.notes[..], [Note::Interleaved { line: 3, .. }]));
    assert!(read::log(&mixed.replace("20", "10")).is_ok());
}

#[test]
fn a_paste_may_start_or_stop_in_a_record() {
    let reading = assert_reads(
        "    40 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
         ptxas info : Used 63 registers, 48 bytes cmem[0]
         ptxas info : Compiling entry function 'cut' for 'sm_30'
         ...
         ptxas info : Function properties for late
         ptxas info : Used 12 registers, 10",
        &[
            "kernel ? regs=63 stack=40 spill=4 shared=0",
            "cut sm_30 regs=? stack=? spill=? shared=?",
            "late ? regs=12 stack=? spill=? shared=?",
        ],
    );
    assert_eq!(reading.notes, [Note::Unfinished("cut".into())]);
    assert_reads("// Used 11 registers, 32+16 bytes smem", &["kernel ? regs=11 stack=? spill=? shared=48"]);
}

#[test]
fn damaged_names_are_repaired_or_matched() {
    assert_reads(
        "pts info : Compiling entry function ‘Z3mixPiS_S’ for ‘sm_21’
         ptxas info : Function properties forZ3mixPiS_S

         4 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
         ptxas info : Used 18 registers, 56 bytes cmem[0]
         ptxas info : Compiling entry function 'a_long_name' for 'sm_21'
         ptxas info : Function properties for a_lo...
         12 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
         ptxas info : Used 19 registers`",
        &[
            "mix(int*, int*, int*) sm_21 regs=18 stack=4 spill=0 shared=0",
            "a_long_name sm_21 regs=19 stack=12 spill=0 shared=0",
        ],
    );
}

#[test]
fn impossible_numbers_are_refused_with_their_line() {
    for number in ["-3", "4294967296", "99999999999999999999999999"] {
        let error = read::log(&format!("\nptxas info : Used {number} registers")).unwrap_err();
        assert!(matches!(error, Error::BadNumber { line: 2 }), "{number}: {error}");
    }
}

#[test]
fn input_with_no_kernel_is_an_error() {
    assert!(matches!(read::log(" \n"), Err(Error::Empty)));
    for text in [
        "ptxas info : 0 bytes gmem",
        "grid=(8,1,1), block=(256,1,1)",
        "It used 64 registers before the change.",
        "ptxas info : Function properties for helper\n 8 bytes stack frame",
        "Total number of registers available per block: 65536",
        "Maximum registers per thread: 255",
    ] {
        assert!(matches!(read::log(text), Err(Error::NoKernel)), "{text}");
    }
}
