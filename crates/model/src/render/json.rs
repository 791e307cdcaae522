//! The JSON documents.

use serde::{Serialize, Serializer};

use crate::text::acts;
use crate::{DriverError, Fix, Gpu, Kernel, Launch, Limiter, OccupancyStep, Outcome, Resource, Verdict, Violation};

/// A document of `"schema": 1` and the fields of `body`.
///
/// # Panics
///
/// If `body` does not serialise as a struct, or as a map with string keys.
pub fn json(body: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Envelope<T> {
        schema: u32,
        #[serde(flatten)]
        body: T,
    }
    pretty(&Envelope { schema: 1, body })
}

pub fn pretty(object: &impl Serialize) -> String {
    let text = serde_json::to_string_pretty(object).expect("the body is a JSON object");
    // JSON escapes only ASCII controls, but a terminal acts on some others too.
    if text.is_ascii() && !text.contains('\x7f') {
        return text + "\n";
    }
    let mut safe = String::with_capacity(text.len() + 1);
    for c in text.chars() {
        match c != '\n' && acts(c) {
            true => safe += &format!("\\u{:04x}", u32::from(c)),
            false => safe.push(c),
        }
    }
    safe + "\n"
}

/// The document `{"schema": 1, "kernels": [...]}`.
pub fn kernels_json(kernels: &[impl Serialize]) -> String {
    #[derive(Serialize)]
    struct Body<T> {
        kernels: T,
    }
    json(&Body { kernels })
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Entry<'a> {
            #[serde(flatten)]
            kernel: &'a Kernel,
            gpu: Option<&'a Gpu>,
            launch: &'a Launch,
            launches: Option<bool>,
            outcome: Outcome,
            unknown: Option<&'a str>,
            error: Option<DriverError>,
            error_code: Option<u32>,
            violations: &'a [Violation],
            max_block: Option<u32>,
            max_registers: Option<u32>,
            suggested_block: Option<u32>,
            blocks_per_sm: Option<u32>,
            occupancy: Option<f64>,
            limiter: Option<Limiter>,
            next_step: Option<OccupancyStep>,
            unchecked: &'a [Resource],
            fixes: &'a [Fix],
        }
        let decided = self.launch.block.is_some() && self.unknown.is_none() || !self.launches();
        let entry = Entry {
            kernel: &self.kernel,
            gpu: Some(&self.gpu).filter(|gpu| !gpu.is_described()),
            launch: &self.launch,
            launches: decided.then(|| self.launches()),
            outcome: self.outcome(),
            unknown: self.unknown.as_deref().filter(|_| self.launches()),
            error: self.error,
            error_code: self.error.map(DriverError::code),
            violations: &self.violations,
            max_block: self.max_block,
            max_registers: self.max_registers,
            suggested_block: self.suggested_block,
            blocks_per_sm: self.blocks_per_sm(),
            occupancy: self.occupancy.map(|occupancy| occupancy.fraction()),
            limiter: self.occupancy.map(|occupancy| occupancy.limiter),
            next_step: self.next_step,
            unchecked: &self.unchecked,
            fixes: &self.fixes,
        };
        entry.serialize(serializer)
    }
}
