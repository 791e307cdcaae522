//! The loops of a function's machine code.

use std::collections::HashMap;

use super::listing::Line;
use crate::ptx::CallGraph;

/// Code that is nested deeper is taken to be at this depth, which bounds the work.
const DEEPEST: usize = 16;

/// Each loop as the numbers of its instructions, in order. A loop comes before those within it.
///
/// A jump backwards is not enough, since ptxas puts rare paths at the end, and they jump back. A loop is a set of
/// instructions that all reach each other, and its inner loops are what is left of that without the jumps to its top.
pub(super) fn find(lines: &[Line<'_>]) -> Vec<Vec<usize>> {
    let mut graph = successors(lines);
    let mut loops = Vec::new();
    for _ in 0..DEEPEST {
        let mut components: HashMap<usize, Vec<usize>> = HashMap::new();
        for (number, component) in CallGraph::new(graph.clone()).components().into_iter().enumerate() {
            components.entry(component).or_default().push(number);
        }
        let before = loops.len();
        for members in components.into_values().filter(|members| members.len() > 1) {
            members.iter().for_each(|&member| graph[member].retain(|&next| next != members[0]));
            loops.push(members);
        }
        if loops.len() == before {
            break;
        }
    }
    loops
}

/// For each instruction, those that can run next.
pub(super) fn successors(lines: &[Line<'_>]) -> Vec<Vec<usize>> {
    let labels: HashMap<&str, usize> = lines.iter().zip(0..).filter_map(|(line, n)| Some((line.label?, n))).collect();
    let successors = |(number, line): (usize, &Line<'_>)| {
        let jumps = matches!(line.name(), "BRA" | "BRX" | "JMP");
        let targets = line.text.split(['(', ')', ',', ' ', '"']).filter_map(|word| labels.get(word)).filter(|_| jumps);
        let is_conditional = line.text.starts_with('@') || line.name() == "BRA" && line.operands().count() > 1;
        let goes_on = is_conditional || !jumps && !matches!(line.name(), "EXIT" | "RET");
        targets.copied().chain(Some(number + 1).filter(|&next| goes_on && next < lines.len())).collect()
    };
    lines.iter().enumerate().map(successors).collect()
}

/// Those of `loops` that have instruction `number`, from the outermost.
pub(super) fn around(loops: &[Vec<usize>], number: usize) -> impl DoubleEndedIterator<Item = &Vec<usize>> {
    loops.iter().filter(move |members| members.binary_search(&number).is_ok())
}
