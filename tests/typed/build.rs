//! Builds the probes.

fn main() -> Result<(), launchfit_build::Error> {
    launchfit_build::PtxBuilder::new("hopper/group.rs").arch("sm_90a").build()?;
    launchfit_build::PtxBuilder::new("kernels").build().map(drop)
}
