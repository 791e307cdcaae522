//! Launch shapes from the driver's occupancy API.

use launchfit_model::{Dim3, Launch, SharedOptIn, max_block, moves};

use crate::driver::context_sms;
use crate::{Error, Launcher, Library};

pub(crate) const WARP: u32 = 32;

impl<L: Library> Launcher<'_, L> {
    /// The block sizes worth trying, in rising order: every whole number of warps up to the kernel's limit, and the
    /// limit itself.
    ///
    /// A kernel that is [known](Self::with_compiled) to move its registers is written for one block, and can hang in another.
    /// It has only the largest block that supplies its warp groups, or none.
    pub fn block_sizes(&self) -> impl DoubleEndedIterator<Item = u32> + Clone + use<L> {
        let kernel = self.kernel();
        let most = max_block(&kernel, self.gpu()).unwrap_or(WARP);
        let sizes = (1..=most.div_ceil(WARP)).map(move |warps| (warps * WARP).min(most));
        let is_supplied = |&threads: &u32| !moves::may_hang(&kernel, self.gpu(), &Launch::new(threads));
        let only = (!kernel.register_moves.is_empty()).then(|| sizes.clone().rfind(is_supplied));
        sizes.filter(move |&threads| only.is_none_or(|only| only == Some(threads)))
    }

    /// How many blocks of `launch` an SM holds at once, by the driver's count. It makes the opt-ins that `launch` names.
    pub fn blocks_per_sm(&self, launch: &Launch) -> Result<u32, Error> {
        let threads = launch.threads().ok_or(Error::NoShape)?;
        let limits = self.gpu().limits();
        // The driver's arithmetic is in `int`.
        if !(1..=limits.threads_per_block.into()).contains(&threads)
            || launch.dynamic_shared_bytes > limits.shared_bytes_per_sm.into()
        {
            return Ok(0);
        }
        self.opt_in(launch)?;
        self.handle.blocks_per_sm(threads as i32, launch.dynamic_shared_bytes as usize)
    }

    /// The largest of the blocks with the best occupancy, and the grid that just fills the device with them.
    ///
    /// `dynamic_shared_bytes` gives the dynamic shared memory for a block size: `|_| 0` for none. Where that is more
    /// than a kernel has by default, the opt-in is made. A kernel that does not loop over its data needs a grid that
    /// covers the data instead: set it with [`Launch::with_grid`]. For a Rust kernel that calls `own()`, a launch with too few
    /// threads is [`Error::Uncovered`].
    pub fn suggest(&self, mut dynamic_shared_bytes: impl FnMut(u32) -> u64) -> Result<Launch, Error> {
        let sms = context_sms().or(self.gpu().sms()).unwrap_or(1);
        let mut best = (0, Launch::default());
        let mut refusal = None;
        let blocks: Vec<Dim3> = match self.kernel().required_block {
            Some(block) => vec![Dim3(block)],
            None => self.block_sizes().map(Dim3::from).collect(),
        };
        if blocks.is_empty() {
            let largest = max_block(&self.kernel(), self.gpu()).unwrap_or(WARP);
            return Err(Error::Refused(self.verdict(&Launch::new(largest)).into()));
        }
        for block in blocks {
            let threads = block.count() as u32;
            let mut launch = Launch::new(block).with_dynamic_shared(dynamic_shared_bytes(threads));
            launch.shared_opt_in = SharedOptIn::AsNeeded;
            if let Err(error) = self.check(&launch) {
                refusal.get_or_insert(error);
                continue;
            }
            let blocks = self.blocks_per_sm(&launch)?;
            if blocks * threads >= best.0 {
                best = (blocks * threads, launch.with_grid(blocks * sms));
            }
        }
        match best {
            (0, _) => Err(refusal.unwrap_or(Error::NoShape)),
            (_, launch) => Ok(launch),
        }
    }
}
