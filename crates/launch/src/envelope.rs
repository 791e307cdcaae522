//! A shortcut through the launch model, whose full check would add about 5% to a launch.

use launchfit::{Dim3, Gpu, Launch, LoadedKernel, SharedOptIn, max_block, occupancy, violations};

const WARP: u64 = 32;

/// The launches that are known to pass the model for a kernel as it stands, with no opt-in left to make.
#[derive(Debug)]
pub(crate) struct Envelope {
    ordinary: Option<Largest>,
    /// For each number of warps in a block, what the last cooperative launch of that size could have had.
    resident: [Resident; 33],
    /// The last other launch that passed.
    last: Option<Launch>,
}

/// The device holds this many blocks at once, if none has more dynamic shared memory than this.
#[derive(Clone, Copy, Debug, Default)]
struct Resident {
    blocks: u64,
    shared_bytes: u64,
}

impl Envelope {
    pub fn new(loaded: &LoadedKernel, gpu: &Gpu) -> Self {
        Self { ordinary: Largest::new(loaded, gpu), resident: [Resident::default(); _], last: None }
    }

    /// Takes in a launch that has passed the model, and whose opt-ins have been made.
    pub fn admit(&mut self, loaded: &LoadedKernel, gpu: &Gpu, launch: &Launch) {
        self.last = Some(*launch);
        if launch.cooperative
            && let Some(resident) = self.resident.get_mut(warps(launch))
            && let Some(full) = occupancy(&loaded.kernel, gpu, &loaded.with_opt_ins(*launch))
        {
            *resident = Resident {
                blocks: u64::from(full.blocks_per_sm) * u64::from(gpu.sms().unwrap_or(0)),
                shared_bytes: launch.dynamic_shared_bytes,
            };
        }
    }

    #[inline]
    pub fn contains(&self, launch: &Launch) -> bool {
        let is_covered = (self.ordinary.as_ref()).is_some_and(|largest| largest.covers(launch));
        (is_covered && (!launch.cooperative || self.is_resident(launch))) || self.last.as_ref() == Some(launch)
    }

    #[inline]
    fn is_resident(&self, launch: &Launch) -> bool {
        let known = self.resident.get(warps(launch)).zip(launch.grid);
        known.is_some_and(|(resident, grid)| {
            grid.count() <= resident.blocks && launch.dynamic_shared_bytes <= resident.shared_bytes
        })
    }
}

#[inline]
fn warps(launch: &Launch) -> usize {
    let warps = launch.threads().unwrap_or(0).div_ceil(WARP);
    warps.try_into().unwrap_or(usize::MAX)
}

/// The largest ordinary launch that the model accepts. It accepts any that asks for no more.
#[derive(Debug)]
struct Largest {
    block: [u32; 3],
    threads: u32,
    grid: [u32; 3],
    shared_bytes: u64,
    opt_in: SharedOptIn,
}

impl Largest {
    /// `None` for a kernel that demands an exact shape, or that cannot launch at all.
    fn new(loaded: &LoadedKernel, gpu: &Gpu) -> Option<Self> {
        let (kernel, limits) = (&loaded.kernel, gpu.limits());
        let largest = Self {
            block: limits.block_extents,
            threads: max_block(kernel, gpu)?,
            grid: limits.grid_extents,
            shared_bytes: loaded.dynamic_shared_limit_bytes(gpu),
            opt_in: loaded.shared_opt_in,
        };
        let launch = Launch::new(largest.threads).with_grid(largest.grid).with_dynamic_shared(largest.shared_bytes);
        let any_shape = kernel.required_block.is_none() && kernel.required_cluster.is_none() && !kernel.needs_cluster;
        (any_shape && violations(kernel, gpu, &loaded.with_opt_ins(launch)).is_empty()).then_some(largest)
    }

    /// Whether a cooperative launch can be resident is left to the caller.
    #[inline]
    fn covers(&self, launch: &Launch) -> bool {
        let Some((block, grid)) = launch.block.zip(launch.grid) else {
            return false;
        };
        let within = |Dim3(shape), most: [u32; 3]| (0..3).all(|axis| (1..=most[axis]).contains(&shape[axis]));
        let mut ordinary = Launch::new(block).with_grid(grid).with_dynamic_shared(launch.dynamic_shared_bytes);
        ordinary.cooperative = launch.cooperative;
        ordinary.shared_opt_in = match launch.shared_opt_in {
            SharedOptIn::Bytes(_) => self.opt_in,
            other => other,
        };
        *launch == ordinary
            && within(block, self.block)
            && within(grid, self.grid)
            && block.count() <= self.threads.into()
            && launch.dynamic_shared_bytes <= self.shared_bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loaded(gpu: &Gpu, registers: i32, max_threads: i32) -> LoadedKernel {
        let attributes = [(0, max_threads), (1, 152), (3, 0), (4, registers)];
        LoadedKernel::query("f", gpu, |number| Some(attributes.iter().find(|pair| pair.0 == number)?.1))
    }

    #[test]
    fn one_cooperative_launch_admits_the_grids_that_the_model_accepts_and_no_others() {
        let together = |block: u32, grid: u32, shared_bytes| {
            let mut launch = Launch::new(block).with_grid(grid).with_dynamic_shared(shared_bytes);
            launch.cooperative = true;
            launch
        };
        for gpu in ["p100", "t4", "h100"].map(|name| name.parse::<Gpu>().unwrap()) {
            let loaded = loaded(&gpu, 40, 1024);
            let mut envelope = Envelope::new(&loaded, &gpu);
            assert!(!envelope.contains(&together(128, 1, 0)));
            envelope.admit(&loaded, &gpu, &together(128, 1, 9000));
            for grid in 0..5000 {
                for (block, shared_bytes) in [(128, 9000), (97, 9000), (128, 0), (128, 20_000), (129, 9000)] {
                    let launch = together(block, grid, shared_bytes);
                    let accepted = violations(&loaded.kernel, &gpu, &launch).is_empty();
                    let is_alike = block <= 128 && shared_bytes == 9000;
                    match envelope.contains(&launch) {
                        true => assert!(accepted, "{gpu}: {launch:?}"),
                        false => assert!(!(accepted && is_alike), "{gpu}: {launch:?}"),
                    }
                }
            }
        }
    }

    #[test]
    fn holds_exactly_the_ordinary_launches_that_the_model_accepts() {
        let extents = [0, 1, 2, 33, 64, 65, 640, 641, 1024, 1025, 65_536, u32::MAX];
        let shapes = extents.into_iter().flat_map(|x| extents.into_iter().flat_map(move |y| [[x, y, 1], [1, x, y]]));
        for gpu in Gpu::architectures() {
            for (registers, max_threads) in [(16, 1024), (40, 100), (63, 1024)] {
                let loaded = loaded(&gpu, registers, max_threads);
                let envelope = Envelope::new(&loaded, &gpu);
                for (shape, shared_bytes) in shapes.clone().zip([0, 49_000, 49_001, 1, u64::MAX].into_iter().cycle()) {
                    for launch in [Launch::new(shape).with_grid(1), Launch::new(32).with_grid(shape)] {
                        let launch = launch.with_dynamic_shared(shared_bytes);
                        let accepted = violations(&loaded.kernel, &gpu, &launch).is_empty();
                        assert_eq!(envelope.contains(&launch), accepted, "{gpu}: {launch:?}");
                    }
                }
            }
        }
    }
}
