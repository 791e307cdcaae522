//! `cuda_builder`, with no GPU.

use cuda_builder::{CudaBuilder, CudaBuilderError, NvvmArch};

use crate::{Outcome, RUST_CUDA};

pub fn has_rust_cudas_defaults() -> Outcome {
    // Contraction, line info, and libdevice's exponential in the place of libm's.
    for part in ["fma.rn.f32", "rust_cuda/src/kernels.rs\"", "ex2.approx", ".target sm_75"] {
        assert!(RUST_CUDA.contains(part), "{part} is missing");
    }
    Ok(())
}

pub fn says_what_it_cannot_do() -> Outcome {
    assert!(matches!(CudaBuilder::new("nowhere").build(), Err(CudaBuilderError::CratePathDoesntExist(_))));
    assert!(CudaBuilder::new(".").optix(true).build().unwrap_err().to_string().contains("OptiX"));
    Ok(())
}

pub fn names_architectures() -> Outcome {
    use NvvmArch::*;
    assert_eq!(("compute_90a".parse(), Compute120f.to_string()), (Ok(Compute90a), "compute_120f".into()));
    assert_eq!(
        (Compute103a.base_architecture(), Compute86.major_version(), Compute86.minor_version()),
        (Compute103, 8, 6)
    );
    assert_eq!(Compute60.all_target_features(), [Compute50, Compute52, Compute53, Compute60]);
    assert_eq!(Compute90.get_variants(), [Compute90, Compute90a]);
    Ok(())
}

pub fn passes_each_setting_on() -> Outcome {
    let ptx = include_str!(concat!(env!("OUT_DIR"), "/settings.ptx"));
    for part in ["div.full.ftz.f32", "sqrt.approx.ftz.f32", "mul.rn.ftz.f32", "ld.const", ".maxnreg 40", ".func kept"] {
        assert!(ptx.contains(part), "{part} is missing from {ptx}");
    }
    assert!(
        !ptx.contains(".loc") && include_str!(concat!(env!("OUT_DIR"), "/settings.ll")).contains("define ptx_kernel")
    );
    Ok(())
}
