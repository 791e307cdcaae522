//! What a kernel must reach, and the limits that order the compiler to reach it.

use super::lever::{Kind, Setting};
use crate::{Gpu, Kernel, Launch, Verdict, occupancy};

/// ptxas gives no kernel fewer registers than this, whatever its limit.
const LEAST_REGISTERS: u32 = 24;
/// How many steps of occupancy are tried for speed, upwards and downwards.
const STEPS: [usize; 2] = [4, 3];

/// What is wanted, besides that the block launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Goal {
    /// The most registers per thread.
    pub registers: Option<u32>,
    /// The least resident blocks per SM.
    pub blocks_per_sm: Option<u32>,
}

impl Goal {
    /// Whether the launch succeeds and has what is wanted.
    pub fn is_met(self, verdict: &Verdict) -> bool {
        verdict.launches()
            && self.registers.is_none_or(|most| verdict.kernel.registers.is_some_and(|own| own <= most))
            && verdict.blocks_per_sm() >= self.blocks_per_sm
    }

    /// The most registers with which it is met. `None` if something other than registers keeps the blocks off an SM.
    pub fn most_registers(self, verdict: &Verdict) -> Option<u32> {
        let Verdict { kernel, gpu, launch, .. } = verdict;
        let for_blocks = match self.blocks_per_sm {
            Some(blocks) => Some(registers_for(kernel, gpu, launch, blocks)?),
            None => None,
        };
        [verdict.max_registers, self.registers, for_blocks].into_iter().flatten().min()
    }
}

/// The most registers at which an SM holds this many blocks.
fn registers_for(kernel: &Kernel, gpu: &Gpu, launch: &Launch, blocks: u32) -> Option<u32> {
    let mut kernel = kernel.clone();
    (1..=gpu.limits().registers_per_thread).rfind(|&registers| {
        kernel.registers = Some(registers);
        occupancy(&kernel, gpu, launch).is_some_and(|occupancy| occupancy.blocks_per_sm >= blocks)
    })
}

/// The limits that keep the kernel of `verdict` within `registers`.
///
/// A bound of the author's keeps its threads, and only its count of blocks changes: with more threads, a launch that was
/// refused would run a kernel that is not written for it.
pub(super) fn limits(verdict: &Verdict, registers: u32) -> Vec<(Kind, Setting)> {
    let (kernel, gpu) = (&verdict.kernel, &verdict.gpu);
    let asked = verdict.launch.threads().and_then(|threads| u32::try_from(threads).ok());
    let bounds = kernel.launch_bound.or(asked).filter(|_| kernel.required_block.is_none()).and_then(|threads| {
        // ptxas works its limit out from the threads alone.
        let allowed = |blocks| registers_for(&Kernel::default(), gpu, &Launch::new(threads), blocks);
        let mut counts = (1..).map_while(|blocks| Some((blocks, allowed(blocks)?)));
        let (fewest, most) = counts.find(|&(_, most)| most <= registers)?;
        // Several counts can mean one limit, and the largest is what an SM then holds.
        let blocks = counts.take_while(|count| fewest > 1 && count.1 == most).last().map_or(fewest, |count| count.0);
        Some((threads, blocks))
    });
    let mut limits = Vec::from_iter(bounds.map(|(threads, blocks)| Setting::Bounds(threads, Some(blocks))));
    if kernel.launch_bound.is_none() {
        limits.extend(bounds.filter(|bounds| bounds.1 == 1).map(|(threads, _)| Setting::Bounds(threads, None)));
        limits.push(Setting::Cap(registers));
    }
    let kind = |setting| if matches!(setting, Setting::Cap(_)) { Kind::Cap } else { Kind::LaunchBounds };
    limits.into_iter().map(|setting| (kind(setting), setting)).collect()
}

/// The register counts, of at most `most`, at which an SM holds a few more blocks than now, as many, or a few fewer.
pub(super) fn steps(verdict: &Verdict, most: u32) -> Vec<u32> {
    let Verdict { kernel, gpu, launch, .. } = verdict;
    let all = (1..).map_while(|blocks| registers_for(kernel, gpu, launch, blocks));
    let mut all: Vec<u32> = all.filter(|&count| count >= LEAST_REGISTERS).map(|count| count.min(most)).collect();
    all.dedup();
    let (fewer, more) = all.split_at(all.partition_point(|&count| Some(count) >= kernel.registers));
    // With one block to an SM the compiler takes all the registers that it wants.
    let freest = fewer.first().filter(|_| fewer.len() > STEPS[1]);
    more.iter().take(STEPS[0]).chain(fewer.iter().rev().take(STEPS[1])).chain(freest).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explain;

    fn verdict(registers: u32, bound: Option<u32>, threads: u32) -> Verdict {
        let mut kernel = Kernel::new("k");
        (kernel.registers, kernel.launch_bound) = (Some(registers), bound);
        explain(&kernel, &"h100".parse().unwrap(), &Launch::new(threads))
    }

    #[test]
    fn a_goal_is_a_count_of_registers() {
        let most = |registers, blocks_per_sm| Goal { registers, blocks_per_sm }.most_registers(&verdict(96, None, 256));
        assert_eq!([most(None, None), most(Some(70), Some(3)), most(None, Some(3))], [Some(255), Some(70), Some(80)]);
        assert_eq!(most(None, Some(9)), None);
    }

    #[test]
    fn a_bound_keeps_its_threads() {
        let settings = |bound| Vec::from_iter(limits(&verdict(96, bound, 128), 64).into_iter().map(|limit| limit.1));
        assert_eq!(settings(Some(256)), [Setting::Bounds(256, Some(4))]);
        assert_eq!(limits(&verdict(96, Some(256), 256), 32)[0].1, Setting::Bounds(256, Some(8)));
        assert_eq!(settings(None), [Setting::Bounds(128, Some(8)), Setting::Cap(64)]);
    }

    #[test]
    fn steps_go_both_ways() {
        assert_eq!(steps(&verdict(72, None, 256), 255), [64, 48, 40, 32, 80, 128, 255]);
        assert_eq!(steps(&verdict(96, None, 1024), 64), [64, 32]);
    }
}
