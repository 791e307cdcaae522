//! The resources that builds are compared by.

use serde::Serialize;

use crate::Kernel;

/// A resource that builds are compared by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Measure {
    /// Registers per thread.
    Registers,
    /// Stack per thread.
    StackBytes,
    /// Registers stored to local memory.
    SpillStoreBytes,
    /// Registers loaded from local memory.
    SpillLoadBytes,
    /// Static shared memory per block.
    StaticSharedBytes,
}

impl Measure {
    pub(crate) const ALL: [Self; 5] =
        [Self::Registers, Self::StackBytes, Self::SpillStoreBytes, Self::SpillLoadBytes, Self::StaticSharedBytes];

    pub(crate) fn of(self, kernel: &Kernel) -> Option<u64> {
        match self {
            Self::Registers => kernel.registers.map(u64::from),
            Self::StackBytes => kernel.stack_bytes,
            Self::SpillStoreBytes => kernel.spill_store_bytes,
            Self::SpillLoadBytes => kernel.spill_load_bytes,
            Self::StaticSharedBytes => kernel.static_shared_bytes,
        }
    }
}
