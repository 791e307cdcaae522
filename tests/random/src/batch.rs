//! A folder of compiled kernels and of what they must give. Running one needs a GPU, and no Rust.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result};
use launchfit_build::Profile;
use serde::{Deserialize, Serialize};

use crate::data::Argument;
use crate::indexing::{Launch, Outcome};

pub const PROFILES: [Profile; 2] = [Profile::Release, Profile::Debug];

#[derive(Serialize, Deserialize)]
pub struct Case {
    pub seed: u64,
    pub work: Work,
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    /// With the digest of the CPU's output.
    Once(Vec<Argument>, u64),
    /// Of a kernel that indexes.
    Launches(Vec<(Launch, Outcome)>),
}

/// A kernel that did not give the CPU's result.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    /// The name of its batch's folder, and its place there.
    pub batch: String,
    pub index: usize,
    pub seed: u64,
    pub profile: Profile,
    /// The ptxas that made the machine code. With none, the driver did.
    pub ptxas: Option<PathBuf>,
    pub fault: Fault,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Fault {
    Compiler(String),
    Assembler(String),
    Launch(String),
    /// With the GPU's output.
    Wrong(Vec<u8>),
    /// A kernel that indexes has another outcome on the GPU.
    Outcome(String),
    /// Its IR has another outcome on the CPU.
    Lowered(String),
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let through = self.ptxas.as_ref().map_or("the driver's JIT".into(), |path| path.display().to_string());
        write!(f, "seed {}, {:?}: ", self.seed, self.profile)?;
        match &self.fault {
            Fault::Compiler(why) => write!(f, "the compiler fails: {why}"),
            Fault::Assembler(why) => write!(f, "{through} refuses it: {why}"),
            Fault::Launch(why) => write!(f, "the launch fails through {through}: {why}"),
            Fault::Wrong(_) => write!(f, "the result is wrong through {through}"),
            Fault::Outcome(how) => write!(f, "through {through}, {how}"),
            Fault::Lowered(how) => write!(f, "in the compiler's IR, {how}"),
        }
    }
}

pub fn kernel_name(index: usize) -> String {
    format!("k{index}")
}

pub fn digest(output: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(output);
    hasher.finish()
}

pub fn ptx_path(batch: &Path, profile: Profile) -> PathBuf {
    batch.join(format!("{profile:?}.ptx").to_lowercase())
}

/// Those that a batch was built in.
pub fn profiles(batch: &Path) -> Vec<Profile> {
    PROFILES.into_iter().filter(|&profile| ptx_path(batch, profile).exists()).collect()
}

pub fn write(batch: &Path, modules: &[String], cases: &[Case]) -> Result<()> {
    fs::create_dir_all(batch)?;
    for (profile, ptx) in PROFILES.into_iter().zip(modules) {
        fs::write(ptx_path(batch, profile), ptx)?;
    }
    Ok(fs::write(batch.join("cases.json"), serde_json::to_vec(cases)?)?)
}

pub fn cases(batch: &Path) -> Result<Vec<Case>> {
    let path = batch.join("cases.json");
    Ok(serde_json::from_slice(&fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?)?)
}
