//! The GPU in this machine, from a driver that is loaded only when it is asked for.

use std::ffi::{CStr, c_char, c_int, c_uint};

use libloading::Library;

use crate::Gpu;

const DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// The first GPU that CUDA can see, with the limits that its driver reports. `None` without a driver or a device.
pub fn local_gpu() -> Option<Gpu> {
    // SAFETY: this is NVIDIA's driver library, whose initialisers have no preconditions.
    let driver = unsafe { Library::new(DRIVER) }.ok()?;
    // An initialised driver has threads of its own, so it must stay loaded.
    let driver: &Library = Box::leak(Box::new(driver));
    let succeeded = |result: c_int| (result == 0).then_some(());
    let (mut device, mut name, mut memory_bytes) = (0, [0u8; 256], 0);
    // SAFETY: each signature is the one in cuda.h, and each pointer is to a local of the size that the call writes.
    unsafe {
        let init = driver.get::<unsafe extern "system" fn(c_uint) -> c_int>("cuInit").ok()?;
        let get = driver.get::<unsafe extern "system" fn(*mut c_int, c_int) -> c_int>("cuDeviceGet").ok()?;
        let get_name =
            driver.get::<unsafe extern "system" fn(*mut c_char, c_int, c_int) -> c_int>("cuDeviceGetName").ok()?;
        let get_memory =
            driver.get::<unsafe extern "system" fn(*mut usize, c_int) -> c_int>("cuDeviceTotalMem_v2").ok()?;
        let get_attribute =
            driver.get::<unsafe extern "system" fn(*mut c_int, c_int, c_int) -> c_int>("cuDeviceGetAttribute").ok()?;
        succeeded(init(0))?;
        succeeded(get(&mut device, 0))?;
        succeeded(get_name(name.as_mut_ptr().cast(), name.len() as c_int, device))?;
        succeeded(get_memory(&mut memory_bytes, device))?;
        let name = CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy();
        Gpu::query(&name, memory_bytes as u64, |attribute| {
            let mut value = 0;
            succeeded(get_attribute(&mut value, attribute, device)).map(|()| value)
        })
    }
}
