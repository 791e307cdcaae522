//! A run of the benchmark, as it is saved.

use launchfit::ladder::protocol::Card;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Results {
    pub schema: u32,
    pub card: Card,
    /// The driver's own version, if nvidia-smi gives it.
    pub driver: Option<String>,
    pub nvcc: String,
    pub copy_bytes_per_second: f64,
    pub races: Vec<Race>,
    pub sizes: Vec<Size>,
    #[serde(default)]
    pub everyday: Vec<Everyday>,
}

/// An ordinary kernel in safe Rust, and the same in CUDA C++.
#[derive(Serialize, Deserialize)]
pub struct Everyday {
    pub name: String,
    /// Of the Rust's PTX and the C++'s source.
    pub fingerprint: String,
    pub rust: Entry,
    pub cpp: Entry,
    /// Of the Rust, and of the C++.
    pub stack_bytes: [u64; 2],
}

impl Everyday {
    pub fn current_fingerprint() -> String {
        launchfit::ladder::saved::code_fingerprint(&[everyday::PTX, everyday::CUDA])
    }

    pub fn speed(&self) -> f64 {
        self.cpp.ms / self.rust.ms
    }
}

/// A fixed step and its peers, on one input.
#[derive(Serialize, Deserialize)]
pub struct Race {
    pub name: String,
    /// `case/step`.
    pub step: String,
    /// Of its case's sources, as in a saved run of the suite.
    pub fingerprint: String,
    pub len: u64,
    pub moved_bytes: Option<u64>,
    /// With the block that the suite takes from the occupancy API.
    pub suite: Entry,
    /// With the tuner's block.
    pub tuned: Entry,
    /// With the best block of a full sweep.
    pub swept: Entry,
    /// Whether the step takes only one block, which all three then have.
    #[serde(default)]
    pub names_its_block: bool,
    /// The step before it in the ladder, where there are library peers.
    pub previous: Option<Entry>,
    pub peers: Vec<Entry>,
}

/// One contender's median time.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub block: Option<u32>,
    pub registers: Option<u32>,
    pub ms: f64,
}

/// A fixed step and its library peer at one length.
#[derive(Serialize, Deserialize)]
pub struct Size {
    pub name: String,
    pub len: u64,
    pub moved_bytes: u64,
    pub ms: f64,
    pub peer_ms: f64,
}

/// The name of the peer that is the step's own algorithm in CUDA C++.
pub const SAME: &str = "the same in C++";

impl Results {
    /// The geometric mean of the everyday kernels' speeds against nvcc's.
    pub fn everyday_speed(&self) -> f64 {
        (self.everyday.iter().map(|kernel| kernel.speed().ln()).sum::<f64>() / self.everyday.len() as f64).exp()
    }

    /// The rate of moving these bytes in this time, as a share of the copy rate.
    pub fn copy_share(&self, moved_bytes: u64, ms: f64) -> f64 {
        moved_bytes as f64 / (ms / 1e3) / self.copy_bytes_per_second
    }
}

impl Race {
    /// The fastest peer that is not the step's own algorithm.
    pub fn best_peer(&self) -> Option<&Entry> {
        self.peers.iter().filter(|peer| peer.name != SAME).min_by(|a, b| a.ms.total_cmp(&b.ms))
    }
}
