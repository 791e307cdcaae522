//! A launch as plain data: its shape, and the state of the context that it goes into.

use serde::{Deserialize, Serialize};

use crate::{Dim3, Driver, Gpu, Kernel};

/// How much dynamic shared memory a kernel has been allowed: its `MAX_DYNAMIC_SHARED_SIZE_BYTES` attribute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SharedOptIn {
    /// The attribute is not set, so static and dynamic shared memory share 48 KiB.
    #[default]
    No,
    /// It is set to whatever the launch needs.
    AsNeeded,
    /// It is set to this many bytes.
    Bytes(u64),
    /// Its shared memory mode allows the oversized configuration, which leaves almost no L1 cache.
    Oversized,
}

/// What is known about a launch. Whatever is `None` goes unchecked.
///
/// ```
/// # use launchfit_model as launchfit;
/// let mut launch = launchfit::Launch::new((32, 32)).with_grid(80);
/// launch.free_memory_bytes = Some(1 << 30);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Launch {
    /// Threads per block.
    pub block: Option<Dim3>,
    /// Blocks per grid.
    pub grid: Option<Dim3>,
    /// Dynamic shared memory per block.
    pub dynamic_shared_bytes: u64,
    /// The dynamic shared memory that the kernel has been allowed.
    pub shared_opt_in: SharedOptIn,
    /// Whether all blocks must be resident at once.
    pub cooperative: bool,
    /// Blocks per cluster, if the launch names a cluster.
    pub cluster: Option<Dim3>,
    /// Whether the kernel has the `NON_PORTABLE_CLUSTER_SIZE_ALLOWED` attribute.
    pub cluster_opt_in: bool,
    /// The size of the arguments, when they are passed as one buffer.
    pub argument_bytes: Option<u64>,
    /// The context's stack limit per thread, whose memory is already reserved. `None` is the initial 1,024.
    pub stack_limit_bytes: Option<u64>,
    /// The context's heap limit, or 0 once the heap has been allocated.
    pub heap_limit_bytes: Option<u64>,
    /// Free device memory just before the launch.
    pub free_memory_bytes: Option<u64>,
    /// The percentage of an SM's shared memory that the kernel prefers to the L1 cache. `None` is all that it needs.
    pub carveout_percent: Option<u32>,
    /// The SMs of the context, where it has only some of the GPU's, as a green context does.
    pub context_sms: Option<u32>,
    /// The driver that has to load the kernel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver: Option<Driver>,
}

impl Launch {
    /// A launch with this block and nothing else known.
    pub fn new(block: impl Into<Dim3>) -> Self {
        Self { block: Some(block.into()), ..Self::default() }
    }

    /// The same launch with this grid.
    #[must_use]
    pub fn with_grid(self, grid: impl Into<Dim3>) -> Self {
        Self { grid: Some(grid.into()), ..self }
    }

    /// The same launch with this much dynamic shared memory.
    #[must_use]
    pub fn with_dynamic_shared(self, dynamic_shared_bytes: u64) -> Self {
        Self { dynamic_shared_bytes, ..self }
    }

    /// Threads per block.
    pub fn threads(&self) -> Option<u64> {
        self.block.map(Dim3::count)
    }

    /// The threads that a block runs with. The driver takes a block of one thread to mean the kernel's required block.
    pub(crate) fn threads_of(&self, kernel: &Kernel) -> Option<u64> {
        let required = kernel.required_block.filter(|_| self.threads() == Some(1));
        required.map(Dim3).or(self.block).map(Dim3::count)
    }

    /// The blocks in the grid.
    #[doc(hidden)]
    pub fn blocks_of(&self, kernel: &Kernel) -> Option<u64> {
        let each = self.cluster_of(kernel).filter(|_| kernel.grid_counts_clusters).map_or(1, Dim3::count);
        Some(self.grid?.count().saturating_mul(each))
    }

    /// The SMs that it can run on.
    #[doc(hidden)]
    pub fn sms_of(&self, gpu: &Gpu) -> Option<u32> {
        self.context_sms.or(gpu.sms())
    }

    /// The cluster in effect. To the driver, a cluster of 0 by 0 by 0 is none at all.
    pub(crate) fn cluster_of(&self, kernel: &Kernel) -> Option<Dim3> {
        let named = self.cluster.filter(|shape| shape.0 != [0; 3]);
        named.or(kernel.required_cluster.map(Dim3))
    }
}
