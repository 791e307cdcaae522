//! `launchfit explain` on messages in the formats of real producers. The answers in `index.tsv` are model-labelled.

use std::fs;

use assert_cmd::Command;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/read/data/messages");

/// Asserts the exit status, and that the answer has each of `mentions` and none of `never`, separators and case aside.
#[track_caller]
fn answers(input: Option<&str>, flags: &str, status: i32, mentions: &str, never: &str) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_launchfit"));
    command.arg("explain").args(input.map(|_| "-")).args(shlex::split(flags).unwrap());
    let output = command.env("CUDA_VISIBLE_DEVICES", "").write_stdin(input.unwrap_or_default()).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let bare = |text: &str| text.replace(',', "").to_lowercase();
    let has = |words: &str| bare(&said).contains(&bare(words));
    let is_right = mentions.split_terminator('|').all(has) && !never.split_terminator('|').any(has);
    assert!(is_right && output.status.code() == Some(status), "{input:?} {flags}: {}\n{said}", output.status);
}

#[test]
fn every_case_of_the_index_however_it_was_saved() {
    let index = fs::read_to_string(format!("{FOLDER}/index.tsv")).unwrap();
    assert!(index.lines().count() > 50);
    for row in index.lines().skip(1) {
        let [file, flags, status, mentions, never, _] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let text = (file != "-").then(|| fs::read_to_string(format!("{FOLDER}/{file}")).unwrap());
        let saved = text.as_ref().map(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
        for input in [text, saved] {
            answers(input.as_deref(), flags, status.parse().unwrap(), mentions, never);
        }
    }
}

#[test]
fn other_forms_of_the_same_producers() {
    let triton = "out of resource: shared memory, Required: 131072, Hardware limit: 101376.";
    let ignored = format!("Runtime error during autotuning:\n{triton}\nIgnoring this choice.\n");
    for (input, status, mentions) in [
        (format!("{ignored}NoValidChoicesError: No choices to select"), 1, "131072"),
        (format!("{ignored}CUDA error: too many resources requested for launch"), 2, "--regs"),
        (format!("{triton}\nRuntime error during autotuning:\nbad stride\nIgnoring this choice."), 1, "131072"),
        (format!("Exception No valid triton configs. {triton} for benchmark choice Caller(x)"), 0, "passed over"),
        (format!("  File \"/v/site-packages/fla/ops/chunk.py\", line 4, in f\n{triton}"), 1, "in fla|maintainers"),
        ("out of resource: threads, Required: 1024, Hardware limit: 512.".into(), 1, "512|num_warps"),
        ("Kernel 'f' launch needs more blocks (8589934592) than allowed by hardware (2147483647).".into(), 1, "8589934592"),
        ("Kernel 'f' launch needs more blocks (7, 70000) than allowed by hardware (2147483647, 65535).".into(), 1, "70000 of 65535"),
        ("[CUDA][E] Grid Dimensions (1,70000,1) include one or more values that exceed".into(), 1, "70000|65535"),
        ("Failed to set the allowed dynamic shared memory size to 294912".into(), 1, "294912"),
        ("Failed to set the allowed dynamic shared memory size to 139264".into(), 2, "--gpu"),
        ("Used 8 registers\narch = sm_90\nno kernel image is available".into(), 2, "--gpu"),
        (
            "Found GPU0 Tesla V100 which is of compute capability (CC) 7.0.\n- 7.5 which supports hardware CC >=7.5,<8.0".into(),
            1,
            "sm_70|sm_75|PyTorch",
        ),
    ] {
        answers(Some(&input), "", status, mentions, "");
    }
}

#[test]
fn nsight_computes_other_forms() {
    let raw = "\"ID\",\"Kernel Name\",\"Block Size\",\"CC\",\"launch__registers_per_thread\",\"launch__shared_mem_per_block_dynamic\"
               \"\",\"\",\"\",\"\",\"register/thread\",\"Kbyte/block\"\n\"0\",\"k(int, int)\",\"(256, 1, 1)\",\"8.6\",\"88\",\"101.38\"";
    let old = "  k(int, int), 2021-Mar-02 10:00:00, Context 1, Stream 7\n  Block Size   1.024
                 Registers Per Thread  register/thread  88\n  Dynamic Shared Memory Per Block  Kbyte/block  101,38";
    answers(Some(&raw.replace("   ", "")), "", 0, "k(int, int) can launch 256|640", "");
    answers(Some(&raw.replace("   ", "")), "--gpu h100", 2, "taken on sm_86", "");
    let headless =
        |registers| format!("Section: Launch Statistics\nRegisters Per Thread register/thread {registers}\n");
    answers(Some(&(headless(16) + &headless(88))), "--gpu a10 --block 1024", 1, "kernel 2 cannot launch", "");
    let failing = headless(16) + "too many resources requested for launch";
    answers(Some(&failing), "--gpu a10", 2, "only launches that ran", "");
    answers(Some(old), "--gpu a10", 1, "k(int, int) cannot launch 1024|90112", "shared memory 1");
}
