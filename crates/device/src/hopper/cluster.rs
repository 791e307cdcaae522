//! Blocks that run at the same time and can reach each other's shared memory. The launch says how many make a cluster.

/// This block's number in its cluster.
#[inline(always)]
pub fn rank() -> u32 {
    let rank;
    // SAFETY: it reads a special register.
    unsafe { instruction!("mov.u32 {}, %cluster_ctarank;", out(reg32) rank,) };
    rank
}

/// The blocks in a cluster. It is 1 in a launch that has no clusters.
#[inline(always)]
pub fn size() -> u32 {
    let size;
    // SAFETY: it reads a special register.
    unsafe { instruction!("mov.u32 {}, %cluster_nctarank;", out(reg32) size,) };
    size
}

/// Waits for all the threads of the cluster, which can then use the [`Barrier`](super::Barrier)s that any of them has started.
/// It makes no other write visible.
#[inline(always)]
pub fn sync_barriers() {
    // SAFETY: it only waits.
    unsafe { instruction!("barrier.cluster.arrive.relaxed;", "barrier.cluster.wait;",) }
}
