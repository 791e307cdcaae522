//! Makes a failing kernel smaller, for as long as it still fails.

use anyhow::Result;

use crate::generate::Generator;
use crate::program::{Node, Part, Program};

/// How many candidates to build at once.
const AT_ONCE: usize = 48;

/// `first_failing` gives the index of the first of some kernels that fails as this one does.
pub fn shrink(
    mut program: Program,
    mut first_failing: impl FnMut(&[Program]) -> Result<Option<usize>>,
) -> Result<Program> {
    'smaller: for round in 1.. {
        let mut inputs = Generator::new(program.family(), program.seed, round * 100_000);
        let bodies = edits(&program.body, &mut inputs).into_iter().map(without_unused).filter(|it| it.is_closed(&[]));
        let mut candidates: Vec<_> = bodies.map(|body| Program { body, ..program.clone() }).collect();
        candidates.retain(|candidate| size(candidate) < size(&program));
        candidates.sort_by_cached_key(size);
        for some in candidates.chunks(AT_ONCE) {
            if let Some(index) = first_failing(some)? {
                program = some[index].clone();
                continue 'smaller;
            }
        }
        break;
    }
    Ok(program)
}

fn size(program: &Program) -> usize {
    program.kernel("k").bytes().filter(|byte| !byte.is_ascii_digit()).count()
}

/// The node with one change each: a statement alone or left out, or an expression in the place of one around it.
fn edits(node: &Node, inputs: &mut Generator) -> Vec<Node> {
    let mut edited = Vec::new();
    if !node.is_block() {
        edited.extend(inputs.input(&node.of));
    }
    for (index, part) in node.parts.iter().enumerate() {
        let Part::Child(child, given) = part else {
            continue;
        };
        let with = |replacement: &[Part]| Node {
            parts: [&node.parts[..index], replacement, &node.parts[index + 1..]].concat(),
            ..node.clone()
        };
        if node.is_block() {
            let declares = |part: &&Part| matches!(part, Part::Child(earlier, _) if earlier.declares.is_some());
            let alone = node.parts[..index].iter().filter(declares).chain([part]).cloned().collect();
            edited.extend([with(&[]), Node { parts: alone, ..node.clone() }]);
        }
        edited.extend(descendants(child).into_iter().filter(|inner| inner.of == node.of && !node.is_block()).cloned());
        edited.extend(edits(child, inputs).into_iter().map(|child| with(&[Part::Child(child, given.clone())])));
    }
    edited
}

/// The node and all below it.
fn descendants(node: &Node) -> Vec<&Node> {
    let below = node.parts.iter().filter_map(|part| if let Part::Child(child, _) = part { Some(child) } else { None });
    [node].into_iter().chain(below.flat_map(descendants)).collect()
}

/// A block without the declarations that nothing after them uses.
fn without_unused(mut block: Node) -> Node {
    for index in (0..block.parts.len()).rev() {
        if matches!(&block.parts[index], Part::Child(statement, _) if statement.declares.is_some()) {
            let mut shorter = block.clone();
            shorter.parts.remove(index);
            block = if shorter.is_closed(&[]) { shorter } else { block };
        }
    }
    block
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forms::Family;
    use crate::generate;

    #[test]
    fn what_is_left_is_the_cause() {
        let fails = |program: &Program| program.body.text().contains("wrapping_abs");
        for program in (40..100).map(|seed| generate::program(Family::General, seed)).filter(fails).take(3) {
            let small = shrink(program, |some| Ok(some.iter().position(fails))).unwrap();
            assert!(fails(&small) && small.body.text().lines().count() <= 4, "{}", small.body.text());
        }
    }
}
