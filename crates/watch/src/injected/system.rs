//! The few C library calls that std does not wrap.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::{io, mem, ptr, slice};

const RTLD_LAZY: c_int = 1;
const RTLD_NOLOAD: c_int = 4;
const PROT_READ_WRITE: c_int = 3;
const MAP_SHARED: c_int = 1;
const AF_UNIX: u16 = 1;
const SOCK_STREAM_CLOEXEC: c_int = 0o2_000_001;

unsafe extern "C" {
    fn dlopen(file: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    safe fn dlerror() -> *const c_char;
    fn mmap(at: *mut c_void, bytes: usize, prot: c_int, flags: c_int, fd: c_int, offset: i64) -> *mut c_void;
    fn memmem(bytes: *const c_void, length: usize, part: *const c_void, part_length: usize) -> *mut c_void;
    #[link_name = "socket"]
    safe fn c_socket(domain: c_int, kind: c_int, protocol: c_int) -> c_int;
    #[link_name = "connect"]
    fn c_connect(fd: c_int, address: *const c_void, bytes: u32) -> c_int;
    safe fn __errno_location() -> *mut c_int;
}

/// A shared library that stays loaded for good.
pub struct Library(*mut c_void);

impl Library {
    /// Loads one of NVIDIA's libraries. The error is the loader's own text.
    pub fn load(file: &OsStr) -> Result<Self, String> {
        Self::open(file, RTLD_LAZY)
    }

    /// The library of this name, if the program has loaded it.
    pub fn loaded(file: &str) -> Option<Self> {
        Self::open(file.as_ref(), RTLD_LAZY | RTLD_NOLOAD).ok()
    }

    fn open(file: &OsStr, flags: c_int) -> Result<Self, String> {
        let file = CString::new(file.as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: `file` is a C string. NVIDIA's libraries are made to be loaded at any time.
        let handle = unsafe { dlopen(file.as_ptr(), flags) };
        if handle.is_null() {
            // SAFETY: `dlerror` gives null or a C string.
            return Err(unsafe { text(dlerror()) });
        }
        Ok(Self(handle))
    }

    /// The function of this name.
    ///
    /// # Safety
    /// `F` must be the function pointer type that the library declares for it.
    pub unsafe fn function<F>(&self, name: &CStr) -> Option<F> {
        // SAFETY: the handle came from `dlopen` and is never closed.
        let address = unsafe { dlsym(self.0, name.as_ptr()) };
        if address.is_null() {
            // Leave no error for the program's next `dlerror`.
            dlerror();
            return None;
        }
        // SAFETY: the caller vouches for the type.
        Some(unsafe { mem::transmute_copy(&address) })
    }
}

/// A copy of a C string. Null gives the empty string.
///
/// # Safety
/// `pointer` must be null or point to a C string.
pub unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: the caller vouches for it.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}

pub fn contains(bytes: &[u8], part: &[u8]) -> bool {
    // SAFETY: it reads each slice within its length.
    !unsafe { memmem(bytes.as_ptr().cast(), bytes.len(), part.as_ptr().cast(), part.len()) }.is_null()
}

/// Maps `count` counters of `file` for good, shared with every other process that maps it.
pub fn map_counters(file: &File, count: usize) -> Option<&'static [AtomicU64]> {
    let bytes = count * size_of::<AtomicU64>();
    if file.metadata().ok()?.len() < bytes as u64 {
        return None;
    }
    // SAFETY: the kernel picks the address, so no existing mapping changes.
    let start = unsafe { mmap(ptr::null_mut(), bytes, PROT_READ_WRITE, MAP_SHARED, file.as_raw_fd(), 0) };
    // SAFETY: the mapping is page-aligned, is never unmapped, and lies within a file that nothing shortens.
    (start as isize != -1).then(|| unsafe { slice::from_raw_parts(start.cast(), count) })
}

/// A socket that is not connected yet. std's `connect` takes no timeout, and waits for good when the queue is full.
pub fn socket() -> io::Result<UnixStream> {
    match c_socket(AF_UNIX.into(), SOCK_STREAM_CLOEXEC, 0) {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, and nothing else owns it.
        fd => Ok(unsafe { UnixStream::from_raw_fd(fd) }),
    }
}

/// Connects within the socket's timeout for writing.
pub fn connect(socket: &UnixStream, path: &Path) -> io::Result<()> {
    let address = [&AF_UNIX.to_ne_bytes(), path.as_os_str().as_bytes(), &[0]].concat();
    // SAFETY: these bytes are a `sockaddr_un`, and the kernel reads no more than their length.
    match unsafe { c_connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as u32) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub fn errno() -> c_int {
    // SAFETY: the pointer is to this thread's `errno`.
    unsafe { *__errno_location() }
}

pub fn set_errno(value: c_int) {
    // SAFETY: the pointer is to this thread's `errno`.
    unsafe { *__errno_location() = value };
}
