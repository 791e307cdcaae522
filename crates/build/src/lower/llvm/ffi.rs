//! Loads LLVM's shared library, and declares functions of its C API.

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::sync::atomic::{AtomicPtr, Ordering};

static LIBRARY: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

#[cfg(unix)]
unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: i32) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    safe fn dlerror() -> *const c_char;
}

#[cfg(unix)]
pub fn load(path: &Path) -> Result<(), String> {
    const LAZILY: i32 = 1;
    let path = std::ffi::CString::new(path.as_os_str().as_encoded_bytes()).map_err(|error| error.to_string())?;
    // SAFETY: the path is a C string, and the user's toolchain or the user chose the library.
    let library = unsafe { dlopen(path.as_ptr(), LAZILY) };
    LIBRARY.store(library, Ordering::Relaxed);
    if library.is_null() { Err(String::from_raw(dlerror())) } else { Ok(()) }
}

#[cfg(not(unix))]
pub fn load(_path: &Path) -> Result<(), String> {
    Err("it can be loaded only on Unix: on Windows, build in WSL".into())
}

/// The address of a function. `name` ends in a NUL.
pub fn find(name: &str) -> Option<usize> {
    #[cfg(unix)]
    // SAFETY: the library is loaded, and the name is a C string.
    let address = unsafe { dlsym(LIBRARY.load(Ordering::Relaxed), name.as_ptr().cast()) }.expose_provenance();
    #[cfg(not(unix))]
    let address = 0;
    (address != 0).then_some(address)
}

/// A result as Rust has it, made from the one that C gives.
pub trait Returned {
    type Raw;
    fn from_raw(raw: Self::Raw) -> Self;
}

impl Returned for bool {
    type Raw = i32;

    fn from_raw(raw: i32) -> bool {
        raw != 0
    }
}

impl Returned for String {
    type Raw = *const c_char;

    fn from_raw(raw: *const c_char) -> String {
        // SAFETY: LLVM gives null or a C string.
        if raw.is_null() { String::new() } else { unsafe { CStr::from_ptr(raw) }.to_string_lossy().into_owned() }
    }
}

/// Types that Rust and C lay out alike.
macro_rules! same_in_c {
    ($($type:ty),*) => {$(
        impl $crate::llvm::ffi::Returned for $type {
            type Raw = Self;

            fn from_raw(raw: Self) -> Self {
                raw
            }
        }
    )*};
}

same_in_c!((), u32, u64, usize, f64, *const u8);

/// Pointers to LLVM's objects. A null one is `None`.
macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(std::ptr::NonNull<std::ffi::c_void>);

        $crate::llvm::ffi::same_in_c!($name, Option<$name>);
    )*};
}

/// Functions and methods that each call one function of LLVM, with the same arguments.
macro_rules! c_api {
    ($($(#[$doc:meta])* $visibility:vis fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $symbol:ident;)*) => {$(
        $(#[$doc])*
        #[allow(clippy::too_many_arguments, clippy::unused_unit)]
        $visibility fn $name($($argument: $type),*) $(-> $result)? {
            use $crate::llvm::ffi::{Returned, find};
            static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
            let address = ADDRESS.get_or_init(|| find(concat!(stringify!($symbol), "\0")).expect(stringify!($symbol)));
            #[allow(unused_parens)]
            type Raw = <($($result)?) as Returned>::Raw;
            // SAFETY: the declaration has the signature of LLVM's header.
            let function: extern "C" fn($($type),*) -> Raw = unsafe { std::mem::transmute(*address) };
            Returned::from_raw(function($($argument),*))
        }
    )*};
}

pub(super) use {c_api, handles, same_in_c};
