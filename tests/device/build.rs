//! Builds each module of probes in both profiles, and those for rust-cuda's interface with its builder.

use std::env;
use std::error::Error;
use std::path::PathBuf;

use cuda_builder::CudaBuilder;
use launchfit_build::{Panic, Profile, PtxBuilder};

fn main() -> Result<(), Box<dyn Error>> {
    for module in ["arithmetic", "basics", "features", "panics", "prints", "tiles"] {
        let builder = PtxBuilder::new("kernels").cfg("case", module);
        let builder = if module == "tiles" { builder.arch("sm_80") } else { builder };
        // Any panic that printing could reach then shows, as `core::fmt` in the module.
        let release = if module == "prints" { builder.clone().panic(Panic::Message) } else { builder.clone() };
        release.name(format!("{module}.release")).build()?;
        builder.name(format!("{module}.debug")).profile(Profile::Debug).build()?;
    }

    PtxBuilder::new("kernels").cfg("case", "panic_message").panic(Panic::Message).name("panic_message").build()?;

    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    CudaBuilder::new("rust_cuda").copy_to(out_dir.join("rust_cuda.ptx")).build()?;
    (CudaBuilder::new("rust_cuda").build_args(&["--features", "settings"]).generate_line_info(false))
        .fma_contraction(false)
        .ftz(true)
        .fast_div(true)
        .fast_sqrt(true)
        .use_constant_memory_space(true)
        .launchfit(|builder| builder.max_registers(40))
        .final_module_path(out_dir.join("settings.ll"))
        .copy_to(out_dir.join("settings.ptx"))
        .build()?;
    Ok(())
}
