//! What `launchfit run` says.

mod capture;
mod json;

pub use capture::captured;
pub use json::json;

use crate::render::{self, Align, Document, Length, Table, Tone, count, number, or_unknown, percent};
use crate::{Dim3, Limiter};

use crate::watch::{Entry, Log, News};

/// A kernel this few registers from being refused is marked: a new compiler or a small edit can add as many.
const NEAR_REGISTERS: u32 = 8;

/// What to say at once.
pub fn news(news: News<'_>) -> Document {
    match news {
        News::Failure(entry) => failure(entry),
        News::CannotWatch(reason) => {
            let mut document = Document::new();
            document.message(Tone::Warning, format!("launchfit cannot watch the program, which runs anyway: {reason}"));
            document
        }
    }
}

fn failure(entry: &Entry) -> Document {
    let mut document = render::failure(&entry.kernel, entry.verdict.as_ref(), entry.result, &entry.result_name);
    let launch = &entry.launch;
    let parts = [
        launch.grid.map(|grid| format!("grid {grid}")),
        launch.block.map(|block| format!("block {block}")),
        launch.cluster.map(|cluster| format!("cluster {cluster}")),
        Some(format!("{} of dynamic shared memory", count(launch.dynamic_shared_bytes, "byte"))),
        launch.cooperative.then(|| "cooperative".to_owned()),
        entry.in_graph.then(|| "in a graph that was being instantiated".to_owned()),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    document.message(Tone::Note, format!("launchfit saw this launch: {}", parts.join(", ")));
    document
}

/// What is left to say once the program has ended, with a `summary` of this length if one is wanted.
pub fn ending(log: &Log, summary: Option<Length>) -> Document {
    let mut document = Document::new();
    if !log.watched && !log.is_blind() {
        document.message(Tone::Note, "launchfit saw no process initialise CUDA");
    } else if let Some(length) = summary.filter(|_| log.watched) {
        let launches = log.entries.iter().map(|entry| entry.count).fold(0, u64::saturating_add);
        document.heading(format!("launches seen by launchfit: {}", number(launches)));
        if launches > 0 {
            document.append(super::names::fitted(table(log), length));
        }
    }
    for entry in log.entries.iter().filter(|entry| entry.failed() && entry.count > 1) {
        let (name, block, times) = (name(entry), block(entry), count(entry.count, "time"));
        document.message(Tone::Note, format!("the launch of {name} with block {block} failed {times}"));
    }
    if log.overflowed {
        let kept = number(log.entries.len() as u64);
        document.message(Tone::Warning, format!("launchfit kept only the first {kept} different launches"));
    }
    document
}

fn table(log: &Log) -> Table {
    let mut table = Table::new(&[
        ("kernel", Align::Code),
        ("arch", Align::Left),
        ("launches", Align::Right),
        ("registers", Align::Right),
        ("block", Align::Right),
        ("shared", Align::Right),
        ("occupancy", Align::Right),
        ("limiter", Align::Left),
        ("", Align::Left),
    ]);
    let mut entries: Vec<_> = log.entries.iter().collect();
    entries.sort_by_key(|&entry| (&entry.kernel.name, entry.launch.threads()));
    for entry in entries {
        let verdict = entry.verdict.as_ref().filter(|_| !entry.failed());
        let occupancy = verdict.and_then(|verdict| verdict.occupancy);
        let shared_bytes = entry.kernel.static_shared_bytes.map(|bytes| bytes + entry.launch.dynamic_shared_bytes);
        let mark = match entry.registers_from_refusal() {
            _ if entry.failed() => format!("failed: {}", entry.result_name),
            // A stream that is being captured takes a launch without checking it.
            _ if verdict.is_some_and(|verdict| !verdict.launches()) => "accepted, but over a limit".to_owned(),
            Some(margin) if margin <= NEAR_REGISTERS => {
                format!("{} from refusal", count(margin, "register"))
            }
            _ => String::new(),
        };
        table.row([
            name(entry).to_owned(),
            entry.kernel.arch.map(String::from).unwrap_or_default(),
            number(entry.count),
            or_unknown(entry.kernel.registers),
            block(entry),
            or_unknown(shared_bytes),
            occupancy.map(|occupancy| percent(occupancy.fraction())).unwrap_or_default(),
            occupancy.map_or("", |occupancy| limiter(occupancy.limiter)).to_owned(),
            mark,
        ]);
    }
    table
}

fn limiter(limiter: Limiter) -> &'static str {
    match limiter {
        Limiter::Warps => "warps",
        Limiter::Blocks => "blocks",
        Limiter::Registers => "registers",
        Limiter::SharedMemory => "shared memory",
        _ => "barriers",
    }
}

fn name(entry: &Entry) -> &str {
    match entry.kernel.name.as_str() {
        "" => "an unknown kernel",
        name => name,
    }
}

fn block(entry: &Entry) -> String {
    entry.launch.block.as_ref().map(Dim3::to_string).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use launchfit_watch::{DEVICE_ATTRIBUTES, Device, FUNCTION_ATTRIBUTES, Memory, Observation};
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    const ANSWERS: &[i32] = &[-1, 0, 1, 31, 255, 1024, 49_152, 1 << 20, i32::MAX];
    const EXTENTS: &[u32] = &[0, 1, 1, 1, 32, 1024, u32::MAX];
    const SIZES: &[u64] = &[0, 1024, 1 << 30, u64::MAX];

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: ProptestConfig::default().cases * 8,
            rng_seed: RngSeed::Fixed(701),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn absurd_facts_still_give_a_report(
            device in prop::array::uniform20(select(ANSWERS)),
            function in prop::array::uniform12(select(ANSWERS)),
            [block, grid, cluster] in prop::array::uniform3(prop::array::uniform3(select(EXTENTS))),
            [memory_bytes, free_bytes, stack_limit_bytes, heap_limit_bytes] in prop::array::uniform4(select(SIZES)),
            (major, result) in (2..14, select(&[0, 1, 2, 701, 720, u32::MAX][..])),
            (cooperative, is_clustered) in any::<(bool, bool)>(),
        ) {
            let attributes = DEVICE_ATTRIBUTES.into_iter().zip(device).chain([(75, major), (76, 0)]).collect();
            let mut seen = Observation {
                result,
                symbol: "f".into(),
                function: FUNCTION_ATTRIBUTES.into_iter().zip(function).collect(),
                device: Some(Device { name: "GPU".into(), attributes, memory_bytes }),
                memory: Some(Memory { free_bytes, stack_limit_bytes, heap_limit_bytes }),
                ..Observation::default()
            };
            (seen.call.block, seen.call.grid, seen.call.cooperative) = (block, grid, cooperative);
            seen.call.cluster = is_clustered.then_some(cluster);
            let mut log = Log::default();
            log.watched = true;
            prop_assert_eq!(log.add(seen).1.map(news).is_some(), result != 0);
            prop_assert!(ending(&log, Some(Length::Screen(80))).ansi().contains("launches seen"));
            prop_assert!(json(&log).contains("launch_count"));
        }
    }
}
