//! Calls a benchmark's CUDA C++ peer, which shares this process's context and so its data.

use std::ffi::{c_int, c_uint, c_void};

use anyhow::{Result, ensure};
use libloading::Library;

use super::CUstream;
use crate::ladder::protocol::Peer;

type Function = unsafe extern "C" fn(*const *const c_void, c_uint, CUstream, *mut c_int) -> c_int;

pub struct PeerFunction {
    function: Function,
    peer: Peer,
}

impl PeerFunction {
    pub fn load(peer: &Peer) -> Result<Self> {
        // SAFETY: the benchmark has just built this library, whose functions all have this type. It is never unloaded.
        let function = unsafe { *Box::leak(Box::new(Library::new(&peer.library)?)).get(peer.symbol.as_str())? };
        Ok(Self { function, peer: peer.clone() })
    }

    /// Queues its work, and returns its kernel's registers if it says.
    pub fn call(&self, stream: CUstream, arguments: &[Vec<u8>]) -> Result<Option<u32>> {
        let addresses: Vec<*const c_void> = arguments.iter().map(|argument| argument.as_ptr().cast()).collect();
        let mut registers = 0;
        // SAFETY: a peer takes the arguments of the step that it is compared with.
        let code = unsafe { (self.function)(addresses.as_ptr(), self.peer.block, stream, &mut registers) };
        ensure!(code == 0, "{} returned CUDA error {code}", self.peer.symbol);
        Ok(u32::try_from(registers).ok().filter(|&registers| registers > 0))
    }
}
