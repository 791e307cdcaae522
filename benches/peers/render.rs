//! The results as tables, with each goal judged.

use launchfit::render::{Align, Document, Table, number};

use crate::results::{Entry, Race, Results, SAME};

/// The card that the goals against the copy rate and other libraries are for.
const GOAL_CARD: &str = "H200";
/// For a race: the least share of the copy rate, and the least speed against the best library or plain peer.
pub const GOALS: [(&str, Option<f64>, Option<f64>); 14] = [
    ("matrix product, 4,096 cubed", None, Some(0.95)),
    ("bf16 product, 4,096 cubed", None, Some(1.0)),
    ("bf16 product, 8,192 cubed", None, Some(1.0)),
    ("reciprocal, f64", Some(0.99), Some(1.0)),
    ("reciprocal, f32", Some(0.99), Some(1.0)),
    ("work-queue, 1% kept", Some(0.95), Some(2.0)),
    ("work-queue, 50% kept", Some(0.95), Some(1.75)),
    ("work-queue, 99% kept", Some(0.95), Some(1.45)),
    ("ordered queue, 1% kept", None, Some(1.2)),
    ("ordered queue, 50% kept", None, Some(1.2)),
    ("ordered queue, 99% kept", None, Some(1.2)),
    ("stack-table", Some(0.90), Some(1.1)),
    ("stack-table, one symbol", None, Some(1.0)),
    ("stack-table, prefetch, one symbol", None, Some(1.0)),
];
/// For a race at another length: the least share of the copy rate.
const SIZE_GOALS: [(&str, u64, f64); 2] = [("work-queue, 50% kept", 1 << 25, 0.92), ("stack-table", 1 << 13, 0.75)];
/// The most time that a step may take beyond the same algorithm in C++, and the tuner's block beyond a sweep's.
const LANGUAGE_MARGIN: f64 = 0.03;
const TUNER_MARGIN: f64 = 0.02;
/// The least speed of an everyday kernel against nvcc's, and of their geometric mean.
const EVERYDAY_GOALS: [f64; 2] = [0.97, 1.0];

pub fn results(results: &Results) -> Document {
    let Results { card, nvcc, .. } = results;
    let driver = results.driver.as_ref().map_or_else(String::new, |driver| format!("driver {driver}, "));
    let rate = number((results.copy_bytes_per_second / 1e9).round() as u64);
    let mut document = Document::new();
    document.paragraph(format!(
        "{} ({}), {driver}CUDA {}, nvcc {nvcc}. A device-to-device copy runs at {rate} GB/s.",
        card.name, card.arch, card.cuda
    ));
    document.heading("Against the copy rate and the best peer").table(against_peers(results));
    document.paragraph(format!(
        "CUB keeps the order of the indices. The ordered queue does too, and work-queue does not. The goals here and \
         at other sizes are for an {GOAL_CARD}, and no other card is judged by them."
    ));
    document.heading("Against the same algorithm in CUDA C++").table(against_cpp(results));
    if !results.everyday.is_empty() {
        document.heading("Everyday kernels in safe Rust, against nvcc").table(everyday(results));
    }
    document.heading("Choosing the block").table(blocks(results));
    document.heading("Other sizes").table(sizes(results));
    document
}

fn table(first: &str, figures: &[&str]) -> Table {
    let align = |name: &str| {
        if name.ends_with("peer") { Align::Left } else { Align::Right }
    };
    Table::new(
        &[(first, Align::Left)].into_iter().chain(figures.iter().map(|&name| (name, align(name)))).collect::<Vec<_>>(),
    )
}

fn ms(ms: f64) -> String {
    format!("{ms:.4}")
}

fn judged(figure: String, met: bool) -> String {
    if met { figure } else { format!("{figure} (missed)") }
}

/// How much longer `entry` takes than `base`.
fn excess(entry: &Entry, base: &Entry, margin: f64) -> String {
    let excess = entry.ms / base.ms - 1.0;
    judged(format!("{:+.1}%", excess * 100.0), excess <= margin)
}

/// A goal that depends on the card is judged only on its own.
fn card_goal(results: &Results, figure: f64, goal: Option<f64>, show: fn(f64) -> String) -> String {
    goal.map_or_else(String::new, |goal| judged(show(goal), figure >= goal || !results.card.name.contains(GOAL_CARD)))
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

fn against_peers(results: &Results) -> Table {
    let mut table =
        table("work", &["ms", "of copy", "goal", "best peer", "its ms", "speed-up", "goal", "step before, ms"]);
    for race in &results.races {
        let Race { name, tuned, previous, .. } = race;
        let Some(peer) = race.best_peer() else {
            continue;
        };
        let (share, speed_up) = (race.moved_bytes.map(|bytes| results.copy_share(bytes, tuned.ms)), peer.ms / tuned.ms);
        let (_, share_goal, speed_goal) = GOALS.into_iter().find(|goal| goal.0 == name).unwrap_or_default();
        table.row([
            name.clone(),
            ms(tuned.ms),
            share.map_or_else(String::new, |share| format!("{:.1}%", share * 100.0)),
            card_goal(results, share.unwrap_or(0.0), share_goal, percent),
            peer.name.clone(),
            ms(peer.ms),
            format!("{speed_up:.3}x"),
            card_goal(results, speed_up, speed_goal, |goal| format!("{goal:.2}x")),
            previous.as_ref().map_or_else(String::new, |previous| ms(previous.ms)),
        ]);
    }
    table
}

fn against_cpp(results: &Results) -> Table {
    let mut table = table("work", &["Rust ms", "C++ ms", "time (goal: +3%)", "Rust registers", "C++ registers"]);
    for Race { name, tuned, peers, .. } in &results.races {
        let Some(same) = peers.iter().find(|peer| peer.name == SAME) else {
            continue;
        };
        let registers = |entry: &Entry| launchfit::render::or_unknown(entry.registers);
        let own = judged(registers(tuned), name != "printf" || tuned.registers <= same.registers);
        table.row([
            name.clone(),
            ms(tuned.ms),
            ms(same.ms),
            excess(tuned, same, LANGUAGE_MARGIN),
            own,
            registers(same),
        ]);
    }
    table
}

fn everyday(results: &Results) -> Table {
    let mut table = table("kernel", &["Rust ms", "C++ ms", "speed", "goal", "registers", "stack"]);
    let speed = |speed: f64, goal: f64| [format!("{speed:.3}x"), judged(format!("{goal:.2}x"), speed >= goal)];
    for kernel in &results.everyday {
        let [rust, cpp] = [&kernel.rust, &kernel.cpp].map(|side| launchfit::render::or_unknown(side.registers));
        let [rust_stack, cpp_stack] = kernel.stack_bytes;
        let times = [kernel.name.clone(), ms(kernel.rust.ms), ms(kernel.cpp.ms)];
        let needs = [format!("{rust} / {cpp}"), format!("{rust_stack} / {cpp_stack}")];
        table.row([&times[..], &speed(kernel.speed(), EVERYDAY_GOALS[0]), &needs].concat());
    }
    let mean = speed(results.everyday_speed(), EVERYDAY_GOALS[1]);
    table.row([&["geometric mean", "", ""].map(String::from)[..], &mean, &["", ""].map(String::from)].concat());
    table
}

fn blocks(results: &Results) -> Table {
    let mut table = table("work", &["full sweep", "tuner", "time (goal: +2%)", "occupancy API", "time"]);
    for Race { name, suite, tuned, swept, .. } in results.races.iter().filter(|race| !race.names_its_block) {
        let block = |entry: &Entry| launchfit::render::or_unknown(entry.block);
        let by_occupancy = excess(suite, swept, f64::INFINITY);
        table.row([
            name.clone(),
            block(swept),
            block(tuned),
            excess(tuned, swept, TUNER_MARGIN),
            block(suite),
            by_occupancy,
        ]);
    }
    table
}

fn sizes(results: &Results) -> Table {
    let mut table = table("work", &["length", "ms", "of copy", "goal", "CUB ms", "speed-up"]);
    for size in &results.sizes {
        let power = size.len.ilog2();
        let (rest, share) = (size.len - (1 << power), results.copy_share(size.moved_bytes, size.ms));
        let goal = SIZE_GOALS.iter().find(|goal| goal.0 == size.name && goal.1 == size.len).map(|goal| goal.2);
        table.row([
            size.name.clone(),
            if rest == 0 { format!("2^{power}") } else { format!("2^{power} + {rest}") },
            ms(size.ms),
            format!("{:.1}%", share * 100.0),
            card_goal(results, share, goal, percent),
            ms(size.peer_ms),
            format!("{:.2}x", size.peer_ms / size.ms),
        ]);
    }
    table
}
