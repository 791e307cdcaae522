//! Compiles IR into this process, with the LLVM library of the Rust toolchain.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::{env, ptr};

use anyhow::{Context, Result, anyhow, ensure};
use libloading::Library;

type Object = *mut c_void;

/// It stays loaded, and so does the code that it compiles.
static LLVM: LazyLock<Result<Mutex<Library>>> = LazyLock::new(|| load().map(Mutex::new));

/// Calls a function of LLVM's C API. The caller answers for its signature and its arguments.
macro_rules! call {
    ($llvm:expr, $name:expr, ($($argument:expr => $type:ty),*) -> $result:ty) => {
        $llvm.get::<unsafe extern "C" fn($($type),*) -> $result>($name.as_bytes())?($($argument),*)
    };
}

fn load() -> Result<Library> {
    let sysroot = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into())).arg("--print=sysroot").output()?;
    let dir = Path::new(str::from_utf8(&sysroot.stdout)?.trim()).join("lib");
    let files = dir.read_dir()?.flatten().filter(|file| file.file_name().to_string_lossy().starts_with("libLLVM."));
    let named = env::var_os("LAUNCHFIT_LLVM").filter(|path| !path.is_empty()).map(PathBuf::from);
    let path = named.or_else(|| files.map(|file| file.path()).max()).context("the toolchain has no libLLVM")?;
    let target = if cfg!(target_arch = "aarch64") { "AArch64" } else { "X86" };
    // SAFETY: the compiler loads the same library, and these functions take nothing.
    unsafe {
        let llvm = Library::new(path)?;
        for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter"] {
            call!(llvm, format!("LLVMInitialize{target}{part}"), () -> ());
        }
        Ok(llvm)
    }
}

pub struct Compiled(Object);

impl Compiled {
    /// Runs these passes on a module that names no target, and compiles it for this machine.
    pub fn new(ir: &str, passes: &str) -> Result<Self> {
        let llvm = LLVM.as_ref().map_err(|why| anyhow!("{why:#}"))?.lock().expect("no thread panics");
        let (text, passes) = (CString::new(ir)?, CString::new(passes)?);
        let (mut module, mut engine, mut why) = (ptr::null_mut(), ptr::null_mut(), ptr::null());
        // SAFETY: the signatures are those of LLVM's headers. Each object is used only after the call that made it has succeeded,
        // and a call that fails sets `why`.
        unsafe {
            let buffer = call!(llvm, "LLVMCreateMemoryBufferWithMemoryRangeCopy",
                (text.as_ptr() => *const c_char, ir.len() => usize, c"IR".as_ptr() => *const c_char) -> Object);
            let context = call!(llvm, "LLVMContextCreate", () -> Object);
            let failed = call!(llvm, "LLVMParseIRInContext",
                (context => Object, buffer => Object, &mut module => &mut Object, &mut why => &mut *const c_char) -> i32)
                != 0
                || call!(llvm, "LLVMCreateJITCompilerForModule",
                    (&mut engine => &mut Object, module => Object, 1 => u32, &mut why => &mut *const c_char) -> i32)
                    != 0;
            ensure!(!failed, "LLVM cannot compile the IR for the CPU: {}", CStr::from_ptr(why).to_string_lossy());
            let machine = call!(llvm, "LLVMGetExecutionEngineTargetMachine", (engine => Object) -> Object);
            let options = call!(llvm, "LLVMCreatePassBuilderOptions", () -> Object);
            let error = call!(llvm, "LLVMRunPasses",
                (module => Object, passes.as_ptr() => *const c_char, machine => Object, options => Object) -> Object);
            ensure!(error.is_null(), "LLVM cannot run {passes:?}");
        }
        Ok(Self(engine))
    }

    pub fn address(&self, function: &str) -> Result<usize> {
        let llvm = LLVM.as_ref().map_err(|why| anyhow!("{why:#}"))?.lock().expect("no thread panics");
        let name = CString::new(function)?;
        // SAFETY: the signature is that of LLVM's header, and the engine is never freed.
        let address = unsafe {
            call!(llvm, "LLVMGetFunctionAddress", (self.0 => Object, name.as_ptr() => *const c_char) -> usize)
        };
        ensure!(address != 0, "the IR has no {function}");
        Ok(address)
    }
}
