//! What the library tells `launchfit run`.

use std::collections::BTreeMap;

use crate::wire::{Wire, structs};

/// The driver's answers, by the attribute's number in `cuda.h`.
pub type Attributes = BTreeMap<i32, i32>;

/// The `CUdevice_attribute`s that are read: those that limit a launch. Some others take a millisecond to read.
pub const DEVICE_ATTRIBUTES: [i32; 20] = [1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 39, 75, 76, 81, 82, 95, 97, 106, 111, 150];
/// The `CUfunction_attribute`s that are read.
pub const FUNCTION_ATTRIBUTES: [i32; 12] = [0, 1, 3, 4, 8, 9, 10, 11, 12, 13, 14, 17];

/// One thing that happened in a watched process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// The process has initialised CUDA, and its launches are being watched.
    Watching,
    /// The process runs unwatched, for this reason.
    CannotWatch(String),
    /// A launch unlike any that the process has described before.
    Launch(Box<Observation>),
}

structs! {
    /// A launch, its result, and what the driver said about it straight afterwards.
    pub struct Observation {
        /// What the program asked for.
        pub call: Call,
        /// The `CUresult` of the launch, or the `cudaError_t` if the runtime refused it first.
        pub result: u32,
        /// The driver's name for `result`.
        pub result_name: String,
        /// The kernel's name in the binary, or nothing if the handle was not a kernel's.
        pub symbol: String,
        /// The kernel's attributes.
        pub function: Attributes,
        /// The size of its parameter list. Drivers before CUDA 12.4 do not say.
        pub parameter_bytes: Option<u64>,
        /// The device of the context that it was launched in.
        pub device: Option<Device>,
        /// The SMs of that context, for a cooperative launch. Drivers before CUDA 12.4 do not say.
        pub context_sms: Option<u32>,
        /// The context's limits, read only after a failure.
        pub memory: Option<Memory>,
    }

    /// The arguments of a launch call.
    pub struct Call {
        /// Blocks per grid.
        pub grid: [u32; 3],
        /// Threads per block.
        pub block: [u32; 3],
        /// Dynamic shared memory per block.
        pub dynamic_shared_bytes: u32,
        /// Blocks per cluster, if the call sets them.
        pub cluster: Option<[u32; 3]>,
        /// Whether all blocks must be resident at once.
        pub cooperative: bool,
        /// The size of the argument buffer, if the arguments came packed in one.
        pub argument_bytes: Option<u64>,
        /// Whether it is one node of a graph that failed as a whole, so that the fault may be another's.
        pub in_graph: bool,
        /// The attributes of the function that the call overrides.
        pub overrides: Attributes,
    }

    /// A GPU as the driver describes it.
    pub struct Device {
        /// The product's name.
        pub name: String,
        /// Its attributes.
        pub attributes: Attributes,
        /// All of its memory.
        pub memory_bytes: u64,
    }

    /// The device memory that a launch may need beyond the program's own allocations.
    pub struct Memory {
        /// Free device memory.
        pub free_bytes: u64,
        /// The stack per thread that the context has reserved.
        pub stack_limit_bytes: u64,
        /// The size of the heap behind the device's `malloc`.
        pub heap_limit_bytes: u64,
    }
}

impl Message {
    /// The size above which a reader need not go on. Only a name of megabytes would reach it.
    pub const MAX_BYTES: u64 = 4 << 20;

    /// The bytes to send.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Watching => out.push(0),
            Self::CannotWatch(reason) => {
                out.push(1);
                reason.put(&mut out);
            }
            Self::Launch(observation) => {
                out.push(2);
                observation.put(&mut out);
            }
        }
        out
    }

    /// The message that is exactly these bytes.
    pub fn decode(mut bytes: &[u8]) -> Option<Self> {
        let message = match bytes.split_off_first()? {
            0 => Self::Watching,
            1 => Self::CannotWatch(Wire::take(&mut bytes)?),
            2 => Self::Launch(Box::new(Wire::take(&mut bytes)?)),
            _ => return None,
        };
        bytes.is_empty().then_some(message)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn launch() -> impl Strategy<Value = Message> {
        any::<(String, [u32; 3], Option<[u32; 3]>, Option<u64>)>().prop_map(|(symbol, block, cluster, free_bytes)| {
            let mut seen = Observation::default();
            seen.function.insert(4, block[0].cast_signed());
            (seen.symbol, seen.call.block, seen.call.cluster) = (symbol, block, cluster);
            seen.memory = free_bytes.map(|free_bytes| Memory { free_bytes, ..Memory::default() });
            Message::Launch(Box::new(seen))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_message_survives_the_trip(message in launch()) {
            prop_assert_eq!(Message::decode(&message.encode()), Some(message));
        }

        #[test]
        fn a_message_cut_short_is_refused(message in launch(), cut: prop::sample::Index) {
            let bytes = message.encode();
            prop_assert_eq!(Message::decode(&bytes[..cut.index(bytes.len())]), None);
        }

        #[test]
        fn a_damaged_message_is_refused_or_read_whole(message in launch(), at: prop::sample::Index, byte: u8) {
            let mut bytes = message.encode();
            *at.get_mut(&mut bytes) = byte;
            if let Some(read) = Message::decode(&bytes) {
                prop_assert_eq!(read.encode().len(), bytes.len());
            }
        }
    }
}
