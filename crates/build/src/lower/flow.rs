//! The basic blocks of a function of PTX, and which of them lie on every path to or from another.

use std::collections::HashMap;
use std::ops::Range;

/// LLVM's labels of blocks begin so. The labels of an `asm!` do not.
const LABEL: &str = "$L__BB";

#[derive(Default)]
pub struct Block {
    /// Its lines, without the branch that ends it.
    pub body: Range<usize>,
    /// A return leads to the number after the last block's. A trap leads nowhere.
    pub successors: Vec<usize>,
}

pub fn blocks(lines: &[&str]) -> Vec<Block> {
    let (mut blocks, mut numbers) = (vec![Block::default()], HashMap::new());
    let (mut targets, mut returns) = (Vec::new(), Vec::new());
    for (index, line) in lines.iter().map(|line| line.trim_ascii()).enumerate() {
        let current = blocks.len() - 1;
        let mut goes_on = true;
        match line.split_once(LABEL) {
            Some(("", label)) if label.contains(':') => _ = numbers.insert(name(label), current + 1),
            Some((before, label)) => {
                targets.push((current, name(label)));
                // A table of targets has one on each line, and its `brx` follows.
                if before.is_empty() {
                    continue;
                }
                goes_on = before.starts_with('@');
            }
            None if ["ret;", "trap;", "exit;", "brx."].iter().any(|end| line.starts_with(end)) => {
                returns.extend((line == "ret;").then_some(current));
                goes_on = false;
            }
            None => continue,
        }
        blocks[current].body.end = index;
        blocks[current].successors.extend(goes_on.then_some(current + 1));
        blocks.push(Block { body: index + 1..index + 1, successors: Vec::new() });
    }
    let end = blocks.len();
    returns.into_iter().for_each(|block| blocks[block].successors.push(end));
    targets.into_iter().for_each(|(block, label)| blocks[block].successors.extend(numbers.get(label)));
    blocks
}

fn name(label: &str) -> &str {
    label.split([':', ',', ';']).next().unwrap_or(label)
}

/// For each block that is reached, the last other block on every path to it.
pub fn dominators(blocks: &[Block]) -> Vec<Option<usize>> {
    tree(edges(blocks), blocks.len() + 1, 0).1
}

/// For each block that can return, the first other block on every path from it to a return.
pub fn joins(blocks: &[Block]) -> Vec<Option<usize>> {
    tree(edges(blocks).map(|(from, to)| (to, from)), blocks.len() + 1, blocks.len()).1
}

fn edges(blocks: &[Block]) -> impl Iterator<Item = (usize, usize)> {
    blocks.iter().enumerate().flat_map(|(from, block)| block.successors.iter().map(move |&to| (from, to)))
}

/// The nodes that are reached, in reverse post-order, and each node's immediate dominator, by Cooper, Harvey and Kennedy's
/// iteration. The root has none.
pub fn tree(
    edges: impl Iterator<Item = (usize, usize)>,
    count: usize,
    root: usize,
) -> (Vec<usize>, Vec<Option<usize>>) {
    let (mut unvisited, mut before) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for (from, to) in edges {
        unvisited[from].push(to);
        before[to].push(from);
    }
    let (mut path, mut post_order, mut rank) = (vec![root], Vec::new(), vec![None; count]);
    rank[root] = Some(0);
    while let Some(&node) = path.last() {
        match unvisited[node].pop() {
            Some(next) if rank[next].is_none() => {
                rank[next] = Some(0);
                path.push(next);
            }
            Some(_) => {}
            None => {
                rank[node] = Some(post_order.len());
                post_order.extend(path.pop());
            }
        }
    }

    let (mut parents, mut changed) = (vec![None; count], true);
    while std::mem::take(&mut changed) {
        for &node in post_order.iter().rev().skip(1) {
            let known = before[node].iter().copied().filter(|&from| from == root || parents[from].is_some());
            let parent = known.reduce(|mut a, mut b| {
                while a != b {
                    let lower = if rank[a] < rank[b] { &mut a } else { &mut b };
                    *lower = parents[*lower].unwrap_or(root);
                }
                a
            });
            changed |= std::mem::replace(&mut parents[node], parent) != parent;
        }
    }
    post_order.reverse();
    (post_order, parents)
}
