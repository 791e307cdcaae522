//! Builds each module of probes in both profiles.

use launchfit_build::{Error, Profile, PtxBuilder};

fn main() -> Result<(), Error> {
    for module in ["arithmetic", "basics", "features"] {
        let builder = PtxBuilder::new("kernels").cfg("case", module);
        builder.clone().name(format!("{module}.release")).build()?;
        builder.name(format!("{module}.debug")).profile(Profile::Debug).build()?;
    }
    Ok(())
}
