//! Steps around the faults of the two programs that come after ours: LLVM's back end, and ptxas.
//!
//! Each remedy names its fault and the versions that have it, and keeps the meaning of the code for any version. A file
//! in `tests/kernels` shows that it takes effect, and `tests/random` finds the faults on a GPU.

pub mod calls;
pub mod llvm;
pub mod moved_registers;
pub mod ptxas;
