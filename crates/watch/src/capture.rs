//! What the library and `launchfit run --capture` say to each other, on [`CAPTURE_SOCKET_FILE`](crate::CAPTURE_SOCKET_FILE).
//!
//! The library connects and sends an [`Offer`]. While the program waits, the command puts each [`Question`] that it has,
//! and then hangs up. So the command decides what is saved, and the library only reads.

use std::io::{self, ErrorKind, Read, Write};

use crate::Observation;
pub use crate::wire::Wire;
use crate::wire::structs;

/// The most that one frame holds.
const FRAME_BYTES: u64 = 2 << 30;
/// The bit of a frame's length that marks it as the reason why a question has no answer.
const REFUSED: u64 = 1 << 63;

structs! {
    /// A launch that could be saved: a kernel's first, its largest grid or block so far, the one that was asked for, or its first that failed.
    pub struct Offer {
        /// The same for the offers before and after one call.
        pub id: u64,
        /// How often the process has launched the kernel before.
        pub earlier: u64,
        /// The launch. Its result is 0 if the call is still to be made.
        pub seen: Observation,
        /// Whether it is a node of a graph, or is being recorded as one.
        pub is_in_graph: bool,
    }

    /// What is known of a launch once the work before it has finished.
    pub struct Start {
        /// The offset and the size of each parameter.
        pub parameters: Vec<(u64, u64)>,
        /// The context's stack for each thread.
        pub stack_limit_bytes: Option<u64>,
        /// The text of `/proc/self/maps`.
        pub maps: String,
    }

    /// Memory that the driver knows.
    pub struct Allocation {
        /// Where it starts.
        pub address: u64,
        /// Its size.
        pub bytes: u64,
        /// Whether it is pinned host memory.
        pub is_host: bool,
    }
}

/// What the command asks about the launch on offer.
#[derive(Debug, PartialEq, Eq)]
pub enum Question {
    /// Waits for the stream's earlier work: a [`Start`].
    Start,
    /// The bytes of the parameters, each at its offset.
    Parameters,
    /// One of the loaded cubins that hold the kernel's name, counted from the newest. It is empty past the last.
    Cubin(u64),
    /// The address and the size of each of these variables in the kernel's module: a `Vec<Option<(u64, u64)>>`.
    Variables(Vec<String>),
    /// The allocations that these ascending addresses are in, or just past: a `Vec<Allocation>`.
    Find(Vec<u64>),
    /// The memory at this address, of this size.
    Read(u64, u64),
}

impl Wire for Question {
    fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Start => 0_u32.put(out),
            Self::Parameters => 1_u32.put(out),
            Self::Cubin(index) => (2_u32, *index).put(out),
            Self::Variables(names) => (3_u32, names.clone()).put(out),
            Self::Find(addresses) => (4_u32, addresses.clone()).put(out),
            Self::Read(address, bytes) => (5_u32, (*address, *bytes)).put(out),
        }
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(match u32::take(bytes)? {
            0 => Self::Start,
            1 => Self::Parameters,
            2 => Self::Cubin(Wire::take(bytes)?),
            3 => Self::Variables(Wire::take(bytes)?),
            4 => Self::Find(Wire::take(bytes)?),
            5 => Self::Read(Wire::take(bytes)?, Wire::take(bytes)?),
            _ => return None,
        })
    }
}

/// Sends some bytes, or the reason why there are none.
pub fn send(mut peer: impl Write, frame: Result<&[u8], &str>) -> io::Result<()> {
    let (mark, bytes) = frame.map_or_else(|reason| (REFUSED, reason.as_bytes()), |bytes| (0, bytes));
    peer.write_all(&(mark | bytes.len() as u64).to_le_bytes())?;
    peer.write_all(bytes)
}

/// Puts the bytes that the peer sends in `frame`. Its reason for sending none is the error.
pub fn receive(mut peer: impl Read, frame: &mut Vec<u8>) -> io::Result<()> {
    let mut length = [0; 8];
    peer.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    let bytes = Some(length & !REFUSED).filter(|&bytes| bytes <= FRAME_BYTES).ok_or(ErrorKind::InvalidData)? as usize;
    if frame.len() < bytes {
        *frame = vec![0; bytes];
    }
    frame.truncate(bytes);
    peer.read_exact(frame)?;
    match length & REFUSED {
        0 => Ok(()),
        _ => Err(io::Error::other(String::from_utf8_lossy(frame))),
    }
}
