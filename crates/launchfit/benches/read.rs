//! How fast the readers are, and how their time grows.
//!
//! `LAUNCHFIT_BENCH_LIBRARY=libcurand.so cargo bench -p launchfit --bench read` also checks `list` against
//! `cuobjdump -res-usage` on every kernel of that library, and then times the two commands.

use std::collections::BTreeSet;
use std::env;
use std::process::{Command, Stdio};
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use serde_json::Value;

const LOG: &str = include_str!("../tests/read/data/13.0.log");
const FATBIN: &[u8] = include_bytes!("../tests/read/data/zstd.fatbin");

/// Symbol, architecture, registers, stack and shared memory as cuobjdump counts it.
type Figures = BTreeSet<(String, String, u64, u64, u64)>;

fn output(command: &mut Command) -> String {
    let output = command.output().expect("the command starts");
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8(output.stdout).expect("the output is text")
}

/// The driver's reserve, which cuobjdump counts from sm_90 on, and for some kernels even if they use no shared memory.
fn reserve(arch: &str) -> u64 {
    let arch: launchfit::Arch = arch.parse().expect("an architecture");
    if arch.major() >= 9 { 1024 } else { 0 }
}

/// Parses cuobjdump's output here, so that the check does not rest on the code that it checks.
fn dumped(dump: &str) -> Figures {
    let (mut arch, mut symbol) = ("", "");
    let mut figures = Figures::new();
    for line in dump.lines().map(str::trim) {
        if let Some(name) = line.strip_prefix("arch = ") {
            arch = name;
        } else if let Some(name) = line.strip_prefix("Function ") {
            symbol = name.trim_end_matches(':');
        } else if line.starts_with("REG:") && line.contains("CONSTANT[0]") {
            let field = |key| line.split(' ').find_map(|field| field.strip_prefix(key)?.parse().ok()).unwrap_or(0);
            let shared = field("SHARED:").max(reserve(arch));
            figures.insert((symbol.into(), arch.into(), field("REG:"), field("STACK:"), shared));
        }
    }
    figures
}

fn listed(json: &str) -> Figures {
    let document: Value = serde_json::from_str(json).expect("JSON");
    let figures = |kernel: &Value| {
        let text = |key| kernel[key].as_str().expect(key).to_owned();
        let number = |key| kernel[key].as_u64().expect(key);
        let shared = number("static_shared_bytes") + reserve(&text("arch"));
        (text("symbol"), text("arch"), number("registers"), number("stack_bytes"), shared)
    };
    document["kernels"].as_array().expect("kernels").iter().map(figures).collect()
}

fn library(criterion: &mut Criterion) {
    let Some(library) = env::var_os("LAUNCHFIT_BENCH_LIBRARY") else {
        eprintln!(
            "the comparison with cuobjdump is left out: set LAUNCHFIT_BENCH_LIBRARY to a library such as libcurand.so"
        );
        return;
    };
    let command = |program: &str, args: &[&str]| {
        let mut command = Command::new(program);
        command.args(args).arg(&library);
        command
    };
    let launchfit = env!("CARGO_BIN_EXE_launchfit");
    let mut commands = [
        ("cuobjdump", command("cuobjdump", &["-res-usage"])),
        ("list json", command(launchfit, &["list", "--format", "json"])),
        ("list text", command(launchfit, &["list"])),
    ];
    let (theirs, ours) = (dumped(&output(&mut commands[0].1)), listed(&output(&mut commands[1].1)));
    assert_eq!(theirs.symmetric_difference(&ours).next(), None, "list and cuobjdump differ");
    eprintln!("list agrees with cuobjdump on all {} kernels", ours.len());

    let mut group = criterion.benchmark_group("library");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for (name, command) in &mut commands {
        command.stdout(Stdio::null());
        group.bench_function(*name, |bencher| bencher.iter(|| command.status().expect("the command starts")));
    }
}

/// Each input at a usual size and at ten times that. Equal throughput means linear time.
fn growth(criterion: &mut Criterion) {
    let log = |copies: usize| {
        let renamed = (0..copies).map(|copy| LOG.replace("table", &format!("table_{copy}")));
        renamed.collect::<String>().into_bytes()
    };
    let mut group = criterion.benchmark_group("growth");
    group.sample_size(10).sampling_mode(SamplingMode::Flat).warm_up_time(Duration::from_secs(1));
    for copies in [100, 1000] {
        for (name, input) in [("log", log(copies)), ("fatbin", FATBIN.repeat(copies))] {
            group.throughput(Throughput::Bytes(input.len() as u64));
            group.bench_function(BenchmarkId::new(name, copies), |bencher| {
                bencher.iter(|| launchfit::load::bytes(&input, None).expect("the input is sound"));
            });
        }
    }
}

criterion_group!(benches, library, growth);
criterion_main!(benches);
