//! The launch that Triton records in `NAME.json`, beside `NAME.cubin` and `NAME.ptx`.

use serde::Deserialize;

use super::sources::Source;
use super::{Build, Entry};
use crate::model::WARP;
use crate::model::failure::Stated;
use crate::read::text;
use crate::{Dim3, Failure, Framework, Launch};

/// The columns of tensor memory in a Blackwell SM. Those of sm_107 are not known.
const TENSOR_COLUMNS: u64 = 512;

#[derive(Deserialize)]
struct Metadata {
    name: Option<String>,
    shared: u64,
    num_warps: Option<u32>,
    num_ctas: Option<u32>,
    tmem_size: Option<u64>,
}

/// Gives the kernels of `source` their launches, if Triton's metadata is beside it.
pub(super) fn add_launches(source: &Source, build: &mut Build) {
    let is_code = source.path.extension().is_some_and(|kind| kind == "cubin" || kind == "ptx");
    let Some(beside) = source.beside("json").filter(|_| is_code) else { return };
    let read = || -> Result<_, Box<dyn std::error::Error>> {
        let input = beside.open()?;
        let text = text::decode(&input)?;
        let is_tritons = ["\"shared\"", "\"num_warps\""].iter().any(|key| text.contains(key));
        Ok(is_tritons.then(|| serde_json::from_str::<Metadata>(&text)).transpose()?)
    };
    let metadata = match read() {
        Ok(Some(metadata)) => metadata,
        Ok(None) => return,
        Err(error) => {
            let name = beside.path.file_name().unwrap_or_default().display();
            return build.unknown.push(format!("Triton's launch cannot be read from {name}: {error}"));
        }
    };
    build.launch.framework = Some(Framework::Triton);
    let is_alone = build.entries.len() == 1;
    for Entry { kernel, launches, .. } in &mut build.entries {
        if is_alone || metadata.name.as_ref().is_none_or(|name| *name == kernel.symbol) {
            let threads = metadata.num_warps.map(|warps| warps.saturating_mul(WARP).into());
            let launch = Entry::launch_of(kernel.required_block.map(Dim3).or(threads), metadata.shared);
            let blocks = metadata.num_ctas.filter(|&blocks| blocks > 1);
            let cluster = blocks.map(|blocks| kernel.required_cluster.map_or(blocks.into(), Dim3));
            // Triton opts in to clusters of 16.
            launches.push(amended!(Launch { cluster, cluster_opt_in: blocks == Some(16), ..launch }));
            let columns = metadata
                .tmem_size
                .filter(|&columns| columns > TENSOR_COLUMNS && kernel.arch.is_some_and(|arch| arch.number() != 107));
            let failure = |columns| Failure::new(kernel.symbol.clone(), Stated::TensorMemory, columns, TENSOR_COLUMNS);
            build.failures.extend(columns.map(failure));
        }
    }
}
