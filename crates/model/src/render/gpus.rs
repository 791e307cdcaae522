//! The table of GPUs.

use serde::Serialize;

use super::Align::{Left, Right};
use super::{Document, Table, json, number, or_unknown, size};
use crate::{Arch, Gpu, Limits};

/// Every known architecture and product.
pub fn gpus() -> Document {
    let mut architectures = Table::new(&[
        ("architecture", Left),
        ("family", Left),
        ("threads/SM", Right),
        ("blocks/SM", Right),
        ("registers/block", Right),
        ("registers/thread", Right),
        ("shared/block", Right),
        ("shared/SM", Right),
    ]);
    for gpu in Gpu::architectures() {
        let limits = gpu.limits();
        architectures.row([
            gpu.to_string(),
            gpu.family().unwrap_or_default().to_owned(),
            number(limits.threads_per_sm),
            number(limits.blocks_per_sm),
            number(limits.registers_per_block),
            number(limits.registers_per_thread),
            size(limits.shared_bytes_opt_in.into()),
            size(limits.shared_bytes_per_sm.into()),
        ]);
    }
    let mut products = Table::new(&[("product", Left), ("architecture", Left), ("SMs", Right), ("memory", Right)]);
    for gpu in Gpu::products() {
        let memory = gpu.memory_bytes().map(size).unwrap_or_else(|| "-".to_owned());
        products.row([gpu.to_string(), gpu.arch().to_string(), or_unknown(gpu.sms()), memory]);
    }
    let mut document = Document::new();
    document.table(architectures).paragraph("Shared memory above 48 KiB per block needs an opt-in.").table(products);
    document
}

/// Every known architecture, with all its limits and their source, and every product.
pub fn gpus_json() -> String {
    #[derive(Serialize)]
    struct Architecture {
        arch: Arch,
        family: Option<&'static str>,
        #[serde(flatten)]
        limits: Limits,
        source: Option<&'static str>,
    }
    #[derive(Serialize)]
    struct Body {
        architectures: Vec<Architecture>,
        products: Vec<Gpu>,
    }
    let describe =
        |gpu: Gpu| Architecture { arch: gpu.arch(), family: gpu.family(), limits: *gpu.limits(), source: gpu.source() };
    json(&Body { architectures: Gpu::architectures().map(describe).collect(), products: Gpu::products().collect() })
}
