//! The architecture that a kernel is compiled for. `cfg(target_feature = "compute_75")` knows the newer ones too.

/// A compute capability, up to 8.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "each is named for its number")]
pub enum ComputeCapability {
    Compute35,
    Compute37,
    Compute50,
    Compute52,
    Compute53,
    Compute60,
    Compute61,
    Compute62,
    Compute70,
    Compute72,
    Compute75,
    Compute80,
}

impl ComputeCapability {
    /// The newest of these that the builder's `arch` has. On the CPU it is the oldest.
    #[inline(always)]
    pub fn from_cuda_arch_env() -> Self {
        macro_rules! newest {
            ($($variant:ident $feature:literal)*) => {
                $(if cfg!(target_feature = $feature) { Self::$variant } else)* { Self::Compute35 }
            };
        }
        newest!(Compute80 "compute_80" Compute75 "compute_75" Compute72 "compute_72" Compute70 "compute_70"
            Compute62 "compute_62" Compute61 "compute_61" Compute60 "compute_60" Compute53 "compute_53"
            Compute52 "compute_52" Compute50 "compute_50")
    }
}
