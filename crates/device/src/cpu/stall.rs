//! Says who waits where, in a block that cannot go on.

use std::string::String;
use std::vec::Vec;
use std::{format, vec};

use super::Launch;
use super::running::{Operation, State};
use super::shape::Position;

pub(super) fn describe(launch: &Launch, block: Position, states: &[State]) -> String {
    // Each thing that threads are doing, with the first thread that does it and how many do.
    let mut groups: Vec<(String, u64, u32)> = Vec::new();
    for (thread, doing) in (0..).zip(states.iter().map(doing)) {
        match groups.iter_mut().find(|group| group.0 == doing) {
            Some((.., count)) => *count += 1,
            None => groups.push((doing, thread, 1)),
        }
    }

    let mut lines = vec![format!("only some threads of block {block} reach a barrier or a warp operation:")];
    lines.extend(groups.iter().map(|(doing, first, count)| match (count, launch.block.position(*first)) {
        (1, thread) => format!("  {doing}: thread {thread}"),
        (_, thread) => format!("  {doing}: {count} threads, the first being {thread}"),
    }));
    if !launch.early_exits && states.iter().any(|state| matches!(state, State::Ended)) {
        lines.push("If those threads are meant to return early, which a GPU allows, add `.with_early_exits()`.".into());
    }
    lines.join("\n")
}

fn doing(state: &State) -> String {
    let State::Waiting(call) = state else { return "returned".into() };
    let name = match call.operation {
        Operation::Barrier => return format!("at the barrier at {}", call.line),
        Operation::WarpBarrier => "warp barrier",
        Operation::Ballot | Operation::Active => "vote",
        Operation::Tile => "tile operation",
        Operation::Match => "match",
        Operation::Shuffle(_) => "shuffle",
    };
    format!("at the {name} of lanes {:#010x} at {}", call.lanes, call.line)
}
