//! The parts of a kernel that run with another count of registers than it starts with.

use super::life::Life;
use super::listing::{Line, integer};
use super::loops;

/// One `setmaxnreg`, and the code that runs after it up to the next.
pub(super) struct Stretch {
    pub registers: u32,
    /// The numbers of the instructions that it leads to, with its own first.
    pub members: Vec<usize>,
}

/// More than any kernel has. It bounds the work.
const MOST: usize = 64;

pub(super) fn find(lines: &[Line<'_>]) -> Vec<Stretch> {
    let count = |line: &Line<'_>| {
        let operand = line.operands().last().filter(|_| line.name() == "USETMAXREG")?;
        u32::try_from(integer(operand)?).ok()
    };
    let starts: Vec<_> = lines.iter().zip(0..).filter_map(|(line, n)| Some((n, count(line)?))).take(MOST).collect();
    let graph = if starts.is_empty() { Vec::new() } else { loops::successors(lines) };
    let stretch = |(start, registers): (usize, u32)| {
        let (mut members, mut is_seen, mut next) = (vec![start], vec![false; lines.len()], 0);
        while let Some(&member) = members.get(next) {
            let ahead = graph[member].iter().copied().filter(|&number| count(&lines[number]).is_none());
            members.extend(ahead.filter(|&number| !std::mem::replace(&mut is_seen[number], true)));
            next += 1;
        }
        Stretch { registers, members }
    };
    starts.into_iter().map(stretch).collect()
}

impl Stretch {
    /// The instruction whose line stands for it. ptxas often gives `setmaxnreg` none, so that at the start of a branch it
    /// seems to be on the last line of the code above. The first line that follows it is then nearer.
    pub fn place(&self, lines: &[Line<'_>]) -> usize {
        let start = self.members[0];
        let above = lines[..start].iter().rfind(|line| line.name() != "WARPSYNC");
        let end = above.filter(|line| line.text.starts_with("EXIT") || line.text.starts_with("BRA"));
        let is_its_own = |&member: &usize| end.is_none_or(|end| end.origin.charged != lines[member].origin.charged);
        self.members.iter().copied().find(is_its_own).unwrap_or(start)
    }

    /// The most registers that are live in it.
    pub fn peak(&self, lives: &[Life]) -> u32 {
        self.members.iter().map(|&member| lives[member].live.len()).max().unwrap_or(0)
    }
}
