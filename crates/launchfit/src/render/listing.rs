//! The resources of many kernels, one to a row.

use std::collections::HashMap;

use serde::Serialize;

use super::{Align, Document, Length, Table, Tone, number};
use crate::{Gpu, Kernel, max_block};

/// Kernels with the largest block that each can launch. It serialises as the body of `list`'s JSON.
#[derive(Debug, Serialize)]
pub struct Listing<'a> {
    compiler: Option<&'a str>,
    kernels: Vec<Row<'a>>,
    unknown: &'a [String],
}

#[derive(Debug, Serialize)]
struct Row<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<&'a str>,
    #[serde(flatten)]
    kernel: &'a Kernel,
    max_block: Option<u32>,
}

/// A column after the name. One in which nothing is known is left out.
type Column = (&'static str, Align, fn(&Row<'_>) -> Option<String>);

const COLUMNS: [Column; 9] = [
    ("arch", Align::Left, |row| row.kernel.arch.map(|arch| arch.to_string())),
    ("registers", Align::Right, |row| row.kernel.registers.map(number)),
    ("stack", Align::Right, |row| stack(row.kernel)),
    ("spills", Align::Right, |row| spills(row.kernel)),
    ("shared", Align::Right, |row| row.kernel.static_shared_bytes.map(number)),
    ("params", Align::Right, |row| row.kernel.parameter_bytes.map(number)),
    ("max block", Align::Right, |row| row.max_block.map(number)),
    ("needs", Align::Left, |row| needs(row.kernel)),
    ("module", Align::Code, |row| row.module.map(str::to_owned)),
];

impl<'a> Listing<'a> {
    /// Judges each kernel on `gpu`, or else on its own architecture. `compiler` is the version that built them.
    pub fn new(kernels: &'a [Kernel], gpu: Option<&Gpu>, compiler: Option<&'a str>) -> Self {
        let mut gpus = HashMap::new();
        let row = |kernel: &'a Kernel| {
            let of_arch = || Gpu::from_arch(kernel.arch?).ok();
            let own = gpus.entry(kernel.arch).or_insert_with(of_arch);
            let max_block = gpu.or(own.as_ref()).and_then(|gpu| max_block(kernel, gpu));
            Row { module: None, kernel, max_block }
        };
        Self { compiler, kernels: kernels.iter().map(row).collect(), unknown: &[] }
    }

    /// The same list, with what could not be read.
    #[must_use]
    pub fn lacking(self, unknown: &'a [String]) -> Self {
        Self { unknown, ..self }
    }

    /// The same list, with the file that each kernel is in.
    #[must_use]
    pub fn within(mut self, modules: &'a [Option<String>]) -> Self {
        self.kernels.iter_mut().zip(modules).for_each(|(row, module)| row.module = module.as_deref());
        self
    }

    /// The table, with names that fit `length`.
    pub fn fitted(&self, length: Length) -> Document {
        let is_known = |(_, _, cell): &&Column| self.kernels.iter().any(|row| cell(row).is_some());
        let columns: Vec<_> = COLUMNS.iter().filter(is_known).collect();
        let mut headings = vec![("kernel", Align::Code)];
        headings.extend(columns.iter().map(|&&(heading, align, _)| (heading, align)));
        let mut table = Table::new(&headings);
        for row in &self.kernels {
            let cells = columns.iter().map(|&&(heading, _, cell)| {
                cell(row).unwrap_or_else(|| if heading == "needs" { "" } else { "-" }.to_owned())
            });
            table.row([row.kernel.name.clone()].into_iter().chain(cells));
        }
        let mut document = super::names::fitted(table, length);
        for gap in self.unknown {
            document.message(Tone::Unknown, gap);
        }
        if self.kernels.iter().any(|row| row.kernel.stack_is_lower_bound) {
            document.message(Tone::Note, "a stack marked + is a lower bound: the kernel's calls can take more");
        }
        document
    }
}

fn stack(kernel: &Kernel) -> Option<String> {
    match kernel.stack_is_lower_bound {
        true => Some(format!("{}+", number(kernel.stack_bytes.unwrap_or(0)))),
        false => kernel.stack_bytes.map(number),
    }
}

/// With its callees', or a lower bound if those are unknown.
fn spills(kernel: &Kernel) -> Option<String> {
    kernel.all_spill_store_bytes().map(number).or_else(|| Some(format!("{}+", number(kernel.spill_store_bytes?))))
}

/// What else the kernel asks of its launch.
fn needs(kernel: &Kernel) -> Option<String> {
    let shape = |what: &str, [x, y, z]: [u32; 3]| format!("{what} {x}x{y}x{z}");
    let needs = [
        kernel.launch_bound.map(|threads| format!("launch bound {threads}")),
        kernel.required_block.map(|block| shape("block", block)),
        kernel.required_cluster.map(|cluster| shape("cluster", cluster)),
        (kernel.uses_heap == Some(true)).then(|| "heap".to_owned()),
    ];
    let needs: Vec<_> = needs.into_iter().flatten().collect();
    (!needs.is_empty()).then(|| needs.join(", "))
}
