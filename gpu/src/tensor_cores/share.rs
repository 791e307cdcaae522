//! Gives every cluster the same number of steps, though the tiles do not divide evenly.
//!
//! The clusters take whole tiles in turn until fewer than two each are left. Those are laid end to end and cut into equal
//! shares. With three clusters and five tiles:
//!
//! ```text
//!   tile       |    0    |    1    |    2    |    3    |    4    |
//!   cluster    |       0       |        1        |       2       |
//!                        |head |tail|        |head|tail|
//! ```
//!
//! A cluster does its head first and its tail last, so the sums that its tail starts from have long been ready.

/// The fewest steps of a head or a tail.
const LEAST: u32 = 4;
/// Cuts must save more steps than this, because the sums take time to pass on, and clusters that are at different steps share
/// less of what is in L2.
const COST: u32 = 16;

pub struct Share {
    own: u32,
    clusters: u32,
    steps: u32,
    /// How many whole tiles each cluster takes in turn.
    turns: u32,
    /// The tile and the step at which the share of the rest starts, and those at which it ends.
    cuts: [(u32, u32); 2],
}

impl Share {
    /// That of cluster `own`, of `tiles` that take `steps` each.
    #[inline(always)]
    pub fn new(tiles: u32, steps: u32, (own, clusters): (u32, u32)) -> Self {
        let clusters = clusters.max(1);
        let (rounds, odd) = (tiles / clusters, tiles % clusters);
        // The limits keep the products below within 32 bits.
        let is_small = clusters < 1 << 10 && steps < 1 << 22;
        if rounds == 0 || odd == 0 || !is_small || steps * (clusters - odd) <= COST * clusters {
            return Self { own, clusters, steps, turns: rounds + u32::from(own < odd), cuts: [(0, 0); 2] };
        }
        let cut = |cluster: u32| {
            let (whole, part) = (cluster + cluster * odd / clusters, cluster * odd % clusters);
            let step = (part * steps / clusters).min(steps - LEAST);
            ((rounds - 1) * clusters + whole, if step < LEAST { 0 } else { step })
        };
        Self { own, clusters, steps, turns: rounds - 1, cuts: [cut(own), cut(own + 1)] }
    }

    /// The tiles that this cluster starts, each with the number of its steps that it takes. Only the head has fewer than all.
    #[inline(always)]
    pub fn started(&self) -> impl Iterator<Item = (u32, u32)> {
        let Self { own, clusters, steps, turns, cuts: [(first, tail), (last, head)] } = *self;
        let (first_whole, heads) = (first + u32::from(tail > 0), u32::from(head > 0));
        (0..turns + heads + last - first_whole).map(move |turn| match turn.checked_sub(turns) {
            None => (turn * clusters + own, steps),
            Some(0) if head > 0 => (last, head),
            Some(later) => (first_whole + later - heads, steps),
        })
    }

    /// The tile that it finishes for the cluster before it, and the step at which that stopped.
    #[inline(always)]
    pub fn tail(&self) -> Option<(u32, u32)> {
        Some(self.cuts[0]).filter(|&(_, step)| step > 0)
    }
}
