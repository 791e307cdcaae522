//! The part of LLVM's C API that lowering needs.
//!
//! Handles are plain pointers, and nothing is ever freed: this process lives for one module. Using a handle of the wrong
//! kind, or one that was erased, is a bug that ends it, and the builder reports that as a failure of LLVM.

mod attributes;
mod block;
mod builder;
mod ffi;
mod metadata;
mod module;
mod opcode;
mod predicate;
mod types;
mod value;

use std::ffi::{CString, c_char};
use std::path::Path;

pub use builder::{Builder, Operation, Ordering};
use ffi::{c_api, handles};
pub use metadata::Place;
pub use module::{Linkage, Machine, Module};
pub use opcode::Opcode;
pub use predicate::Predicate;
pub use types::Type;

handles! {
    /// A function, a variable, an instruction, an argument or a constant.
    Value,
    /// A basic block.
    Block,
    Context
}

/// NVPTX's address spaces.
pub mod space {
    pub const GENERIC: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const SHARED: u32 = 3;
    pub const CONSTANT: u32 = 4;
    pub const LOCAL: u32 = 5;
    pub const PARAMETER: u32 = 101;
}

c_api! {
    fn context() -> Context = LLVMGetGlobalContext;
    fn version(major: &mut u32, minor: &mut u32, patch: &mut u32) = LLVMGetVersion;
    fn parse_options(count: i32, options: *const *const c_char, overview: usize) = LLVMParseCommandLineOptions;
    fn target_info() = LLVMInitializeNVPTXTargetInfo;
    fn target() = LLVMInitializeNVPTXTarget;
    fn target_code() = LLVMInitializeNVPTXTargetMC;
    fn printer() = LLVMInitializeNVPTXAsmPrinter;
    fn scope_id(context: Context, name: *const u8, len: usize) -> u32 = LLVMGetSyncScopeID;
}

/// Loads the library, which must be of this major version, and sets its global options.
pub fn start(library: &Path, major: u32, options: &[String]) -> Result<(), String> {
    ffi::load(library)?;
    ffi::find("LLVMGetVersion\0").ok_or("it is not LLVM, or is a very old one")?;
    let mut found = 0;
    version(&mut found, &mut 0, &mut 0);
    if found != major {
        return Err(format!("it is LLVM {found}, and rustc writes for LLVM {major}"));
    }
    ffi::find("LLVMInitializeNVPTXTarget\0").ok_or("it was built without the NVPTX target")?;
    [target_info, target, target_code, printer].iter().for_each(|initialise| initialise());
    let options: Vec<_> = ["launchfit"].into_iter().chain(options.iter().map(String::as_str)).map(c).collect();
    let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    parse_options(pointers.len() as i32, pointers.as_ptr(), 0);
    Ok(())
}

/// The number of an atomic's scope: `block`, `device`, or nothing for the whole system.
pub fn scope(name: &str) -> u32 {
    scope_id(context(), name.as_ptr(), name.len())
}

fn c(text: &str) -> CString {
    CString::new(text).expect("names and options have no NUL")
}

/// Text that LLVM gives as a pointer and a length.
fn text(pointer: *const u8, len: usize) -> String {
    // SAFETY: LLVM has that many bytes there.
    let bytes = if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(pointer, len) } };
    String::from_utf8_lossy(bytes).into_owned()
}

/// A linked list, copied so that its items can be erased on the way.
fn list<T: Copy>(first: Option<T>, next: fn(T) -> Option<T>) -> Vec<T> {
    std::iter::successors(first, |&item| next(item)).collect()
}
