//! A ladder with its modules, as JSON: for a saved run, and for the worker.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::Ladder;
use crate::compile::Code;

/// A ladder, and a module for each step that is not a sweep's, or none at all.
#[derive(Debug, Serialize, Deserialize)]
pub struct Packed {
    #[serde(flatten)]
    ladder: serde_json::Map<String, serde_json::Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    modules: Vec<Module>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Module {
    Ptx(String),
    /// In Base64.
    Cubin(String),
}

impl Packed {
    /// `ladder`, with its modules if they are wanted.
    pub fn new(ladder: &Ladder, with_modules: bool) -> Result<Self> {
        let steps = ladder.steps.iter().filter(|step| with_modules && !step.swept);
        let modules = steps.map_while(|step| match &step.code {
            Code::Ptx(ptx) => Some(Module::Ptx(ptx.to_string())),
            Code::Cubin(cubin) => Some(Module::Cubin(BASE64_STANDARD.encode(cubin))),
            Code::Unknown => None,
        });
        Ok(Self { ladder: serde_json::from_value(serde_json::to_value(ladder)?)?, modules: modules.collect() })
    }

    /// The ladder again.
    pub fn unpack(self) -> Result<Ladder> {
        let mut ladder: Ladder = serde_json::from_value(self.ladder.into())?;
        let swept: Vec<_> = ladder.steps.extract_if(.., |step| step.swept).collect();
        for (step, module) in ladder.steps.iter_mut().zip(self.modules) {
            step.code = match module {
                Module::Ptx(ptx) => Code::Ptx(ptx.into()),
                Module::Cubin(cubin) => Code::Cubin(BASE64_STANDARD.decode(cubin)?),
            };
        }
        ladder.add_swept(swept)?;
        Ok(ladder)
    }
}
