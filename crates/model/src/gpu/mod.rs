//! A GPU: an architecture's limits and, for a product, its SM count and memory.

mod limits;
mod lookup;
mod products;

use std::fmt;

use serde::Serialize;

use crate::Arch;
pub use limits::Limits;
pub use limits::WARP;
pub use lookup::UnknownGpu;

/// The GPU that a launch is judged on.
///
/// ```
/// # use launchfit_model as launchfit;
/// let gpu: launchfit::Gpu = "NVIDIA GeForce RTX 3090".parse()?;
/// assert_eq!((gpu.arch().to_string().as_str(), gpu.sms()), ("sm_86", Some(82)));
/// assert_eq!(gpu.limits().max_block(96), 640);
/// # Ok::<(), launchfit::UnknownGpu>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Gpu {
    name: String,
    arch: Arch,
    sms: Option<u32>,
    memory_bytes: Option<u64>,
    #[serde(skip)]
    limits: Limits,
    /// The least and the most memory of the products that share its name, if they differ.
    #[serde(skip)]
    variants_bytes: Option<(u64, u64)>,
    #[serde(skip)]
    is_described: bool,
}

impl Gpu {
    /// Any GPU of this architecture. Its SM count and memory are unknown.
    pub fn from_arch(arch: Arch) -> Result<Self, UnknownGpu> {
        let row = limits::find(arch).ok_or_else(|| UnknownGpu::arch(arch))?;
        Ok(Self {
            name: arch.to_string(),
            arch,
            sms: None,
            memory_bytes: None,
            limits: row.limits,
            variants_bytes: None,
            is_described: false,
        })
    }

    /// A GPU of which nothing is known but the limit on shared memory that a message quotes. It has the largest limits
    /// otherwise, so what it refuses fails anywhere.
    #[doc(hidden)]
    pub fn described(shared_limit_bytes: Option<u64>) -> Self {
        let mut gpu = Self::from_arch(Arch::new(9, 0)).expect("it is in the table");
        (gpu.name, gpu.is_described) = ("the message's GPU".to_owned(), true);
        if let Some(bytes) = shared_limit_bytes.map(|bytes| bytes.min(1 << 30) as u32) {
            let limits = &mut gpu.limits;
            (limits.shared_bytes_opt_in, limits.shared_bytes_reserved) = (bytes, 0);
            limits.shared_bytes_per_block = limits.shared_bytes_per_block.min(bytes);
        }
        gpu
    }

    /// Whether it is no real architecture, but only the limits that a message gives.
    #[doc(hidden)]
    pub fn is_described(&self) -> bool {
        self.is_described
    }

    /// The least and the most memory that a GPU of this name has.
    pub(crate) fn memory_range_bytes(&self) -> Option<(u64, u64)> {
        self.memory_bytes.map(|bytes| (bytes, bytes)).or(self.variants_bytes)
    }

    /// A device of a known architecture.
    pub fn device(name: &str, arch: Arch, sms: u32, memory_bytes: u64) -> Result<Self, UnknownGpu> {
        Ok(Self { name: name.to_owned(), sms: Some(sms), memory_bytes: Some(memory_bytes), ..Self::from_arch(arch)? })
    }

    /// A live device, with the limits that its driver reports, so that an architecture newer than this crate works.
    ///
    /// `attribute` is `cuDeviceGetAttribute`: it takes the number of a `CUdevice_attribute` and gives its value, or
    /// `None` on an error. What the driver does not report, such as allocation units, comes from the newest known
    /// architecture that is no newer than the device, as does a limit more than 16 times above or below that one's.
    /// The result is `None` without a compute capability of 2.0 or more.
    pub fn query(name: &str, memory_bytes: u64, mut attribute: impl FnMut(i32) -> Option<i32>) -> Option<Self> {
        let mut get = |number| u32::try_from(attribute(number)?).ok();
        let arch = Arch::new(get(75)?.try_into().ok()?, get(76)?.try_into().ok()?);
        let nearest = Self::from_arch(limits::TABLE.iter().rfind(|row| row.arch <= arch)?.arch).ok()?;
        let mut limits = nearest.limits;
        let [block_x, block_y, block_z] = &mut limits.block_extents;
        let [grid_x, grid_y, grid_z] = &mut limits.grid_extents;
        for (number, limit) in [
            (1, &mut limits.threads_per_block),
            (2, block_x),
            (3, block_y),
            (4, block_z),
            (5, grid_x),
            (6, grid_y),
            (7, grid_z),
            (8, &mut limits.shared_bytes_per_block),
            (12, &mut limits.registers_per_block),
            (39, &mut limits.threads_per_sm),
            (81, &mut limits.shared_bytes_per_sm),
            (82, &mut limits.registers_per_sm),
            (97, &mut limits.shared_bytes_opt_in),
            (106, &mut limits.blocks_per_sm),
            (111, &mut limits.shared_bytes_reserved),
            (150, &mut limits.shared_bytes_oversized),
        ] {
            *limit = get(number).filter(|&value| is_plausible(value, *limit)).unwrap_or(*limit);
        }
        limits.cooperative = get(95).map_or(limits.cooperative, |flag| flag != 0);
        Some(Self { name: name.to_owned(), arch, sms: get(16), memory_bytes: Some(memory_bytes), limits, ..nearest })
    }

    /// Every known architecture, oldest first.
    pub fn architectures() -> impl Iterator<Item = Self> {
        let known = limits::TABLE.iter().map(|row| Self::from_arch(row.arch));
        known.flatten()
    }

    /// Every known product, by architecture.
    pub fn products() -> impl Iterator<Item = Self> {
        products::TABLE.iter().map(products::Product::gpu)
    }

    /// The product's name, or else the architecture's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its compute capability.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// Its streaming multiprocessors.
    pub fn sms(&self) -> Option<u32> {
        self.sms
    }

    /// Its memory. For a product from the table this is the nominal size, a little above what a program can use.
    pub fn memory_bytes(&self) -> Option<u64> {
        self.memory_bytes
    }

    /// What it allows a launch.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The name of its generation, such as `Hopper`.
    pub fn family(&self) -> Option<&'static str> {
        limits::find(self.arch).map(|row| row.family)
    }

    /// The documents that its architecture's limits come from.
    pub fn source(&self) -> Option<&'static str> {
        limits::find(self.arch).map(|row| row.source)
    }
}

/// Whether a driver's limit is near enough to the `known` one to be a GPU's. The model divides by limits, and counts up
/// to them. Only the reserve of shared memory is ever known as 0.
fn is_plausible(reported: u32, known: u32) -> bool {
    const FACTOR: u32 = 16;
    let scale = if known == 0 { 1024 } else { known };
    (scale / FACTOR..=scale.saturating_mul(FACTOR)).contains(&reported)
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
