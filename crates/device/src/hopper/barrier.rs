//! PTX's `mbarrier`.

use core::cell::UnsafeCell;

/// A barrier that some threads arrive at and others wait for. Declare it with [`shared!`](crate::shared!).
///
/// It works in rounds, which are counted from 0. A round ends when all its arrivals have been made and all the bytes that
/// they announced have been copied. What a thread did before it arrived is then visible to those that waited.
#[repr(transparent)]
pub struct Barrier(UnsafeCell<u64>);

impl crate::sealed::Sealed for Barrier {}
impl crate::shared::Cells for Barrier {
    const KIND: crate::shared::Kind = crate::shared::Kind::Barriers;
}

impl Barrier {
    /// Starts round 0, and sets how many arrivals end a round. One thread does this. Before any other uses the barrier, they
    /// all pass `sync_threads`, or [`sync_barriers`](super::cluster::sync_barriers) if other blocks use it too.
    ///
    /// # Safety
    ///
    /// Nothing has started the barrier before, and `arrivals` is from 1 to 2^20 - 1.
    #[inline(always)]
    pub unsafe fn init(&self, arrivals: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            instruction!(
                "mbarrier.init.shared::cta.b64 [{}], {};",
                "fence.mbarrier_init.release.cluster;",
                in(reg32) super::address(self), in(reg32) arrivals,
            )
        }
    }

    /// Arrives.
    ///
    /// # Safety
    ///
    /// The barrier has been [started](Self::init), and its round still lacks an arrival.
    #[inline(always)]
    pub unsafe fn arrive(&self) {
        // SAFETY: the caller's promise.
        unsafe { instruction!("mbarrier.arrive.shared::cta.b64 _, [{}];", in(reg32) super::address(self),) }
    }

    /// Arrives, and makes the round also wait for copies of this many bytes.
    ///
    /// # Safety
    ///
    /// As for [`arrive`](Self::arrive), and the round expects fewer than 2^20 bytes.
    #[inline(always)]
    pub unsafe fn arrive_expecting(&self, bytes: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            instruction!(
                "mbarrier.arrive.expect_tx.shared::cta.b64 _, [{}], {};",
                in(reg32) super::address(self), in(reg32) bytes,
            )
        }
    }

    /// Arrives at the same barrier in the block of this [rank](super::cluster::rank), to say that this thread has read what
    /// it needs. It makes no write of this thread visible there.
    ///
    /// # Safety
    ///
    /// As for [`arrive`](Self::arrive). The cluster has that block, which does not end before the arrival has reached it.
    #[inline(always)]
    pub unsafe fn arrive_in(&self, rank: u32) {
        // SAFETY: the caller's promise.
        unsafe {
            instruction!(
                "{{ .reg .b32 there; mapa.shared::cluster.u32 there, {}, {};",
                "mbarrier.arrive.shared::cluster.b64 _, [there]; }}",
                in(reg32) super::address(self), in(reg32) rank,
            )
        }
    }

    /// Waits until `round` has ended. A barrier only knows whether its round is odd, so this must be the present round or the
    /// one before it. The one before round 0 is `u32::MAX`, and counts as ended.
    #[inline(always)]
    #[allow(named_asm_labels, reason = "in PTX, braces make a label local")]
    pub fn wait(&self, round: u32) {
        // SAFETY: it only reads the barrier.
        unsafe {
            instruction!(
                "{{ .reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [{}], {};",
                "@!ended bra again; }}",
                in(reg32) super::address(self), in(reg32) round % 2,
            )
        }
    }
}
