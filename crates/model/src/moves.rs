//! Kernels whose warp groups hand registers to each other with `setmaxnreg`.
//!
//! A block starts with the same count in every thread, and never gets more than that in all. A warp group that raises its
//! count waits until others have lowered theirs enough. The driver does not check that they ever do.

use serde::{Deserialize, Serialize};

use crate::text::number;
use crate::{Gpu, Kernel, Launch, max_block};

/// The threads that change their count together.
pub(crate) const GROUP_THREADS: u64 = 128;
/// A thread's registers come in eights.
const UNIT: u64 = 8;

/// The counts of registers per thread that a kernel's warp groups change to. Each list is in rising order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RegisterMoves {
    /// Those of `setmaxnreg.dec`.
    pub lowered_to: Vec<u32>,
    /// Those of `setmaxnreg.inc`.
    pub raised_to: Vec<u32>,
}

impl RegisterMoves {
    /// Whether every thread keeps the registers that it starts with.
    pub fn is_empty(&self) -> bool {
        self.lowered_to.is_empty() && self.raised_to.is_empty()
    }

    /// Every count, the lowered ones first.
    pub fn counts(&self) -> impl Iterator<Item = u32> {
        self.lowered_to.iter().chain(&self.raised_to).copied()
    }

    /// Records one instruction. No GPU takes a count above 256.
    #[doc(hidden)]
    pub fn add(&mut self, is_raised: bool, registers: u32) {
        let counts = if is_raised { &mut self.raised_to } else { &mut self.lowered_to };
        if let (Err(place), ..=256) = (counts.binary_search(&registers), registers) {
            counts.insert(place, registers);
        }
    }
}

/// The registers of one block, and what its warp groups ask of them. Each count is for one thread of a group.
pub(crate) struct Pool {
    pub groups: u64,
    /// What each group starts with.
    pub start: u64,
    /// The highest count that a group asks for.
    pub highest: u64,
    /// The lowest count that a group comes down to.
    pub lowest: u64,
}

impl Pool {
    /// `None` if no group of a block of `threads` asks for more than it starts with.
    pub fn new(kernel: &Kernel, threads: u64) -> Option<Self> {
        let RegisterMoves { lowered_to, raised_to } = &kernel.register_moves;
        let start = u64::from(kernel.registers?).next_multiple_of(UNIT);
        let highest = u64::from(*raised_to.last()?);
        let lowest = lowered_to.first().map_or(start, |&count| start.min(count.into()));
        (highest > start && (1..=1024).contains(&threads)).then(|| Self {
            groups: threads.div_ceil(GROUP_THREADS),
            start,
            highest,
            lowest,
        })
    }

    pub fn total(&self) -> u64 {
        self.groups * self.start
    }

    /// What it takes for this many groups to have the highest count, if the others have the lowest.
    pub fn needed(&self, raised: u64) -> u64 {
        raised * self.highest + (self.groups - raised) * self.lowest
    }

    /// How many groups can have the highest count.
    fn supplied(&self) -> Option<u64> {
        (0..=self.groups).rfind(|&raised| self.needed(raised) <= self.total())
    }

    /// Whether the counts leave nothing of the block's registers that could be shared out.
    fn is_used_up(&self) -> bool {
        self.supplied().is_some_and(|raised| raised > 0 && self.total() - self.needed(raised) < self.groups * UNIT)
    }

    /// The most that the groups can ask for. Which takes which count is not known, only that each count is taken.
    fn most_needed(&self, moves: &RegisterMoves) -> u64 {
        let each_once = moves.counts().map(u64::from).take(self.groups as usize - 1);
        each_once.chain(std::iter::repeat(self.highest)).take(self.groups as usize).sum()
    }
}

/// Why a launch that can supply one warp group may not supply them all. Without a block, the largest is judged.
pub fn doubt(kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> Option<String> {
    let threads = launch.threads_of(kernel).or(max_block(kernel, gpu).map(u64::from))?;
    let pool = Pool::new(kernel, threads)?;
    let Pool { groups, start, highest, .. } = pool;
    if !threads.is_multiple_of(GROUP_THREADS) {
        return Some(format!("`setmaxnreg` is for whole warp groups, and {} is no multiple of 128", number(threads)));
    }
    let supplied = pool.supplied()?;
    // Counts that share out all that a block can have were chosen for that many groups.
    if pool.is_used_up() && gpu.limits().max_registers(threads).map(u64::from) == Some(start) {
        return None;
    }
    if supplied > 0 && pool.most_needed(&kernel.register_moves) <= pool.total() {
        let intended = intended_block(kernel, gpu).filter(|&intended| threads < intended && !pool.is_used_up())?;
        return Some(format!(
            "its counts for `setmaxnreg` suit a block of {}, and one of {} may lack the warp group that gives up its registers",
            number(intended),
            number(threads)
        ));
    }
    Some(format!(
        "{} threads of {start} registers let {supplied} of the {groups} warp groups rise to {highest}, and any other that asks \
         waits for ever in `setmaxnreg.inc`",
        number(threads)
    ))
}

/// The kernel's largest block, if its launch bound or its counts show that it was written for that one.
fn intended_block(kernel: &Kernel, gpu: &Gpu) -> Option<u64> {
    let largest = max_block(kernel, gpu)?;
    (kernel.launch_bound == Some(largest) || Pool::new(kernel, largest.into())?.is_used_up()).then_some(largest.into())
}

/// Whether a warp group may wait for ever for its registers.
pub fn may_hang(kernel: &Kernel, gpu: &Gpu, launch: &Launch) -> bool {
    doubt(kernel, gpu, launch).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Change, Outcome, Verdict, explain};

    fn verdict(start: u32, lowered_to: &[u32], raised_to: &[u32], threads: u32) -> Verdict {
        let mut kernel = Kernel::new("k");
        kernel.registers = Some(start);
        kernel.register_moves = RegisterMoves { lowered_to: lowered_to.to_vec(), raised_to: raised_to.to_vec() };
        explain(&kernel, &"h100".parse().unwrap(), &Launch::new(threads))
    }

    #[test]
    fn a_block_must_supply_its_warp_groups() {
        use Outcome::{Fits, Refused, Unknown};
        let cases: [(_, &[_], &[_], _, _); _] = [
            (168, &[40], &[232], 384, Fits),
            (165, &[24], &[240], 384, Fits),
            (128, &[32], &[160], 512, Fits),
            (128, &[40], &[216], 512, Fits),
            (128, &[40, 56], &[208], 512, Fits),
            (232, &[40], &[232], 256, Fits),
            (128, &[40], &[216], 256, Fits),
            (128, &[40], &[168], 384, Fits),
            (168, &[40], &[232], 256, Unknown),
            (168, &[40], &[240], 384, Unknown),
            (128, &[40], &[232], 384, Unknown),
            (104, &[40], &[232], 384, Unknown),
            (168, &[40], &[232], 288, Unknown),
            (96, &[40], &[232], 384, Refused),
            (168, &[40], &[232], 128, Refused),
            (168, &[], &[232], 384, Refused),
        ];
        for (start, lowered_to, raised_to, threads, outcome) in cases {
            let verdict = verdict(start, lowered_to, raised_to, threads);
            assert_eq!((verdict.outcome(), verdict.error), (outcome, None), "{verdict}");
        }
    }

    #[test]
    fn a_block_below_the_launch_bound_may_lack_the_producer() {
        let Verdict { mut kernel, gpu, launch, .. } = verdict(128, &[40], &[136], 256);
        assert_eq!(doubt(&kernel, &gpu, &launch), None);
        kernel.launch_bound = Some(384);
        assert!(doubt(&kernel, &gpu, &launch).unwrap().contains("suit a block of 384, and one of 256 may lack"));
        assert_eq!(doubt(&kernel, &gpu, &Launch::new(384)), None);
    }

    #[test]
    fn no_advice_leaves_a_warp_group_waiting() {
        let changes = |verdict: Verdict| Vec::from_iter(verdict.fixes.into_iter().flat_map(|fix| fix.changes));
        assert_eq!(changes(verdict(168, &[40], &[232], 512)), [Change::Block(384.into())]);
        assert_eq!(changes(verdict(168, &[40], &[232], 128)), [Change::Block(384.into()), Change::RegisterCap(232)]);
        assert_eq!(changes(verdict(96, &[40], &[232], 384)), [Change::RegisterCap(168)]);
        assert!(!verdict(168, &[40], &[232], 512).to_string().contains("at most"));
        assert_eq!(verdict(168, &[40], &[232], 384).next_step, None);
    }
}
