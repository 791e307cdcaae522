//! The subscription to CUPTI's callbacks.

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::sync::OnceLock;
use std::{ptr, slice};

use super::calls::{CudaCall, PER_THREAD, WATCHED};
use super::search;
use super::system::{self, Library};
use crate::CUPTI_VARIABLE;

/// The oldest CUDA whose driver is watched.
const OLDEST_DRIVER: u32 = 11;
const HELD: &str = "a profiler or debugger already holds CUPTI";
const SITE_EXIT: u32 = 1;
const RESOURCES: u32 = 3;
const MODULE_LOADED: u32 = 6;
const MODULE_UNLOADING: u32 = 7;
/// How CUPTI says that it has a subscriber: `MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED`, and `MAX_LIMIT_REACHED` before it.
const TAKEN: [u32; 2] = [39, 12];

static LISTENER: OnceLock<(fn(Event<'_>), bool)> = OnceLock::new();

/// What CUPTI tells of.
pub enum Event<'a> {
    Calling(&'a CudaCall),
    Returned(&'a CudaCall),
    /// A module's number, and its cubin unless it is being unloaded.
    Module(u32, Option<&'a [u8]>),
}

type Handle = *mut c_void;
type Callback = unsafe extern "C" fn(*mut c_void, u32, u32, *const CallbackData);
type Subscribe = unsafe extern "C" fn(&mut Handle, Callback, *mut c_void) -> u32;
type SubscribeNamed = unsafe extern "C" fn(&mut Handle, Callback, *mut c_void, &mut Subscriber) -> u32;
type EnableCallback = unsafe extern "C" fn(u32, Handle, u32, u32) -> u32;
type ResultString = unsafe extern "C" fn(u32, &mut *const c_char) -> u32;

/// `CUpti_SubscriberParams`.
#[repr(C)]
struct Subscriber {
    bytes: usize,
    name: *const c_char,
    holder: *mut c_char,
    holder_bytes: usize,
    allows_others: u8,
    padding: [u8; 7],
}

/// The start of `CUpti_CallbackData`.
#[repr(C)]
struct CallbackData {
    site: u32,
    function_name: *const c_char,
    parameters: *const c_void,
    result: *const u32,
    symbol: *const c_char,
    context: Handle,
    context_uid: u32,
    correlation_data: *const u64,
    correlation: u32,
}

/// `CUpti_ResourceData`, for a module.
#[repr(C)]
struct ResourceData {
    context: Handle,
    stream: Handle,
    module: *const ModuleData,
}

/// `CUpti_ModuleResourceData`.
#[repr(C)]
struct ModuleData {
    id: u32,
    bytes: usize,
    cubin: *const u8,
}

enum Refusal {
    /// With the name of whoever holds it, if CUPTI says.
    Taken(String),
    Unusable(String),
}

/// Has the first CUPTI that works tell `listener` of the watched functions, and if asked of modules. The error is for
/// the user.
pub fn subscribe(driver_major: u32, listener: fn(Event<'_>), with_modules: bool) -> Result<(), String> {
    LISTENER.get_or_init(|| (listener, with_modules));
    if (1..OLDEST_DRIVER).contains(&driver_major) {
        return Err(format!(
            "the driver is too old: it is for CUDA {driver_major}, and watching needs CUDA {OLDEST_DRIVER} or newer"
        ));
    }
    let mut first_problem = None;
    for file in search::candidates(driver_major) {
        match subscribe_with(&file) {
            Ok(()) => return Ok(()),
            Err(Refusal::Taken(holder)) if holder.is_empty() => return Err(HELD.into()),
            Err(Refusal::Taken(holder)) => return Err(format!("{HELD}: {holder}")),
            // A bare name is only a guess at what the loader can find.
            Err(Refusal::Unusable(problem)) if file.components().count() > 1 => {
                first_problem.get_or_insert(problem);
            }
            Err(Refusal::Unusable(_)) => {}
        }
    }
    let problem = first_problem.unwrap_or_else(|| "CUPTI was not found".into());
    let package = match driver_major {
        ..13 => format!("nvidia-cuda-cupti-cu{driver_major}"),
        _ => format!("nvidia-cuda-cupti=={driver_major}.*"),
    };
    Err(format!("{problem}; install it with `pip install '{package}'`, or set {CUPTI_VARIABLE} to a libcupti.so"))
}

fn subscribe_with(file: &Path) -> Result<(), Refusal> {
    let library =
        Library::load(file.as_os_str()).map_err(|error| Refusal::Unusable(format!("CUPTI did not load ({error})")))?;
    // SAFETY: the types are those of cupti_callbacks.h and cupti_result.h.
    let functions = unsafe {
        (
            library.function::<Subscribe>(c"cuptiSubscribe"),
            library.function::<EnableCallback>(c"cuptiEnableCallback"),
            library.function::<ResultString>(c"cuptiGetResultString"),
        )
    };
    let (Some(subscribe), Some(enable), Some(result_string)) = functions else {
        return Err(Refusal::Unusable(format!("{} is not CUPTI", file.display())));
    };

    let mut subscriber = ptr::null_mut();
    let mut holder = [0; 128];
    let mut named = Subscriber {
        bytes: size_of::<Subscriber>(),
        name: c"launchfit".as_ptr(),
        holder: holder.as_mut_ptr(),
        holder_bytes: holder.len() - 1,
        allows_others: 1,
        padding: [0; 7],
    };
    // A newer CUPTI can serve several subscribers. Where it cannot, or does not know how to be asked, this is the one.
    // SAFETY: the types are CUPTI's, and this library is never unloaded.
    let result = unsafe {
        let shared = library.function::<SubscribeNamed>(c"cuptiSubscribe_v2");
        match shared.map(|subscribe| subscribe(&mut subscriber, callback, ptr::null_mut(), &mut named)) {
            Some(0) => 0,
            _ => subscribe(&mut subscriber, callback, ptr::null_mut()),
        }
    };
    if TAKEN.contains(&result) {
        // SAFETY: its last byte is still zero.
        return Err(Refusal::Taken(unsafe { system::text(holder.as_ptr()) }));
    }
    if result != 0 {
        let mut name = ptr::null();
        // SAFETY: it leaves `name` null, or points it at a C string.
        let name = unsafe {
            result_string(result, &mut name);
            system::text(name)
        };
        return Err(Refusal::Unusable(format!("{} failed with {name}", file.display())));
    }
    let modules = [(RESOURCES, MODULE_LOADED), (RESOURCES, MODULE_UNLOADING)];
    let modules = modules.into_iter().filter(|_| LISTENER.get().is_some_and(|&(_, with_modules)| with_modules));
    for (domain, id) in WATCHED.into_iter().map(|(domain, id, _)| (domain, id)).chain(modules) {
        // SAFETY: the subscriber is live. An older CUPTI refuses the functions that it does not know.
        unsafe { enable(1, subscriber, domain, id) };
    }
    Ok(())
}

unsafe extern "C" fn callback(_: *mut c_void, domain: u32, id: u32, data: *const CallbackData) {
    let Some((listener, _)) = LISTENER.get() else { return };
    if domain == RESOURCES {
        // SAFETY: for a module, CUPTI passes a `CUpti_ResourceData`, whose cubin lasts as long as this call.
        unsafe {
            let Some(module) = (*data.cast::<ResourceData>()).module.as_ref() else { return };
            let is_loaded = id == MODULE_LOADED && !module.cubin.is_null();
            return listener(Event::Module(
                module.id,
                is_loaded.then(|| slice::from_raw_parts(module.cubin, module.bytes)),
            ));
        }
    }
    let Some(&(.., api)) = WATCHED.iter().find(|row| (row.0, row.1) == (domain, id)) else {
        return;
    };
    // SAFETY: for these functions, CUPTI passes a `CUpti_CallbackData`.
    let data = unsafe { &*data };
    let has_returned = data.site == SITE_EXIT;
    let call = CudaCall {
        api,
        // SAFETY: on exit, this points to the function's result.
        result: if has_returned { unsafe { *data.result } } else { 0 },
        is_per_thread: PER_THREAD.contains(&id),
        context: data.context_uid,
        correlation: data.correlation,
        parameters: data.parameters,
        symbol: data.symbol,
    };
    listener(if has_returned { Event::Returned(&call) } else { Event::Calling(&call) });
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_old_driver_is_named_as_the_obstacle() {
        let reason = super::subscribe(10, |_| (), false).unwrap_err();
        assert!(reason.contains("too old: it is for CUDA 10"), "{reason}");
    }
}
