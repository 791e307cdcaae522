//! Builds the kernels with nvcc's own default for contraction.

fn main() -> Result<(), launchfit_build::Error> {
    launchfit_build::PtxBuilder::new("kernels").fma_contraction(true).build().map(drop)
}
