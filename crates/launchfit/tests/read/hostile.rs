//! Cut, corrupt and oversized input gets an error or an answer, never a panic.
//!
//! The properties are seeded. For a longer search: `PROPTEST_CASES=100000 PROPTEST_RNG_SEED=7 cargo test --release`.

use std::sync::LazyLock;

use launchfit::read::{self, Error};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::pasting::{CUOBJDUMP, NVLINK, PTXAS};
use crate::{build, data};

static BINARIES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let mut files = Vec::from(["11.8.cubin", "13.0.cubin", "lz4.fatbin", "zstd.fatbin"].map(data));
    files.push(build::archive(&[&build::host(&[(".nv_fatbin", &files[2])])]));
    files.push(build::host(&[(".rodata", &files[1])]));
    files
});

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "ptxas info : ", "nvlink warning : ", "ptxas fatal : ", "info : ", "Compiling entry function ", "Entry function ",
    "Function properties for ", "Function ", "Used ", "used ", " registers", " bytes stack frame", " bytes smem", " stack",
    " bytes lmem", " bytes cmem[", " bytes spill stores", " uses too much shared data (", "(target: ", "arch = ", " for ",
    "REG:", " SHARED:", " LOCAL:", " SAMPLER:", "out of resource: shared memory, Required: ", ", Hardware limit: ",
    "Amount of shared memory exceeds limit (", "Block register count exceeds limit (", " regs/thread * ", " KiB", " > ",
    "block=(", "Registers Per Thread", "sm_90", "_Z1kv", "Z1kv", "...", "1>", "#", "0", "7", "0x", "-", "+", ".", "4294967295",
    "18446744073709551615", "'", ", ", ",", ":", ")", "]", " ", "\n", "\n", "\r", "\\", "\x1b[", "é", "‘", "\u{feff}", "\0",
];

fn config() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(701);
    }
    config
}

fn assert_answers(bytes: &[u8]) {
    match launchfit::load::bytes(bytes, None) {
        Ok(reading) => assert!(!reading.kernels.is_empty()),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_cut_binary_is_an_error(file in 0..BINARIES.len(), at: Index) {
        let file = &BINARIES[file];
        // The last byte of an archive may be padding, and its first eight are an empty one.
        let end = 9 + at.index(file.len() - 10);
        let result = launchfit::load::bytes(&file[..end], None);
        prop_assert!(matches!(result, Err(Error::Corrupt(_))), "{end}: {result:?}");
    }

    #[test]
    fn a_corrupt_binary_is_answered(
        file in 0..BINARIES.len(),
        edits in prop::collection::vec(
            (any::<Index>(), select(&[128, 4096, usize::MAX][..]), any::<bool>(), 1..=8_usize, prop_oneof![Just(0), Just(255), any::<u8>()]),
            1..6,
        ),
    ) {
        let mut file = BINARIES[file].clone();
        for (at, reach, from_end, length, byte) in edits {
            // Headers and tables lie at the two ends.
            let at = at.index(reach.min(file.len()));
            let at = if from_end { file.len() - 1 - at } else { at };
            file.iter_mut().skip(at).take(length).for_each(|old| *old = byte);
        }
        assert_answers(&file);
    }

    #[test]
    fn words_of_logs_in_any_order_are_answered(words in prop::collection::vec(select(WORDS), 0..60)) {
        assert_answers(words.concat().as_bytes());
    }

    #[test]
    fn a_damaged_log_is_answered(edits in prop::collection::vec((any::<Index>(), 0..20_usize, select(WORDS)), 1..10)) {
        let mut log = [PTXAS, NVLINK, CUOBJDUMP].concat().into_bytes();
        for (at, removed, word) in edits {
            let at = at.index(log.len());
            log.splice(at..log.len().min(at + removed), word.bytes());
        }
        assert_answers(&log);
    }

    #[test]
    fn figures_survive_a_round_trip(
        name in "[a-z][a-z0-9_]{0,30}",
        [registers, stack, spills, shared]: [u32; 4],
    ) {
        let log = format!(
            "ptxas info : Compiling entry function '{name}' for 'sm_89'\nptxas info : Function properties for {name}\n\
             {stack} bytes stack frame, {spills} bytes spill stores, 0 bytes spill loads\n\
             ptxas info : Used {registers} registers, {shared} bytes smem"
        );
        let expected = format!("{name} sm_89 regs={registers} stack={stack} spill={spills} shared={shared}");
        prop_assert_eq!(crate::summary(&read::log(&log).unwrap()), [expected]);
    }
}

#[track_caller]
fn assert_too_large(bytes: &[u8], unit: &str) {
    let error = launchfit::load::bytes(bytes, None).unwrap_err();
    assert!(matches!(error, Error::TooLarge { what, .. } if what.contains(unit)), "{error}");
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_too_large(&vec![b'a'; (16 << 20) + 1], "in a line");
    assert_too_large(format!("Compiling entry function '{}'", "a".repeat(70_000)).as_bytes(), "in a name");
    for (bytes, copies) in [(u64::MAX, 1), (2 << 30, 1), (1 << 28, 1000)] {
        assert_too_large(&build::zstd_fatbin(b"\x28\xb5\x2f\xfd", bytes, copies), "decompressed");
    }
}

#[test]
fn a_file_past_the_limit_is_not_read() {
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(17 << 30).unwrap();
    assert!(matches!(launchfit::load::file(sparse.path(), None), Err(Error::TooLarge { .. })));
}

#[test]
fn an_image_that_unpacks_to_more_than_it_says_is_corrupt() {
    // One zstd block that repeats a byte 131,072 times.
    let frame = b"\x28\xb5\x2f\xfd\x00\x58\x03\x00\x10\x07";
    let unpack = |bytes| {
        let fatbin = build::zstd_fatbin(frame, bytes, 1);
        read::images(&fatbin)?[0].bytes().map(|image| image.len())
    };
    assert_eq!(unpack(131_072).unwrap(), 131_072);
    assert!(matches!(unpack(100), Err(Error::Corrupt(_))));
}
