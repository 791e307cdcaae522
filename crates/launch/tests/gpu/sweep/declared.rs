//! What a kernel declares or a context withholds, against the live driver.

use std::ffi::{CStr, c_void};
use std::process::Command;
use std::{fs, mem, ptr};

use cust::prelude::*;
use cust::sys;
use launchfit::read;
use launchfit_launch::{Launch, Launcher, current_gpu};

use super::Tally;
use crate::ptx::{Needs, SYMBOL};
use crate::{checked, load, one_block, result_of};

/// The kernel of `ptx`, with what launchfit reads from that text.
fn load_read(ptx: &str) -> Launcher<'static> {
    let module = Box::leak(Box::new(Module::from_ptx(ptx, &[]).unwrap()));
    Launcher::new(module, SYMBOL).unwrap().with_compiled(&read::ptx(ptx, "").unwrap()[0])
}

fn together(threads: u32, blocks: u32) -> Launch {
    let mut launch = Launch::new(threads).with_grid(blocks);
    launch.cooperative = true;
    launch
}

pub fn cluster_directives(stream: &Stream) {
    let mut tally = Tally::default();
    for directive in [".maxclusterrank 2", ".explicitcluster"] {
        let launcher = load_read(&Needs::directive(directive).ptx());
        for cluster in [None, Some(1), Some(2), Some(4)] {
            let mut launch = Launch::new(128).with_grid(8);
            launch.cluster = cluster.map(Into::into);
            tally.launch(&launcher, stream, launch);
        }
    }
    // The driver's own attributes tell of this one.
    tally.launch(&load(&Needs::directive(".explicitcluster")), stream, one_block(32));
    tally.finish();
}

pub fn a_grid_of_clusters(stream: &Stream) {
    let mut tally = Tally::default();
    let ptx = Needs::directive(".blocksareclusters .reqntid 128 .reqnctapercluster 2").ptx();
    let ptx = ptx.replace(".version 8.1", ".version 9.0");
    for (block, grid) in [(128, 1), (128, 3), (128, 4), (64, 4)] {
        tally.launch(&load_read(&ptx), stream, Launch::new(block).with_grid(grid));
    }
    // A launcher that has not been told must not refuse it either.
    let module = Module::from_ptx(&ptx, &[]).unwrap();
    checked(&Launcher::new(&module, SYMBOL).unwrap(), stream, Launch::new(128).with_grid(3)).unwrap();
    stream.synchronize().unwrap();
    tally.finish();
}

pub fn a_block_of_one_is_the_required_block(stream: &Stream) {
    let mut tally = Tally::default();
    let launcher = load_read(&Needs::directive(".reqntid 128").ptx());
    let resident = launcher.blocks_per_sm(&Launch::new(128)).unwrap() * launcher.gpu().sms().unwrap();
    for blocks in [1, resident, resident + 1] {
        tally.launch(&launcher, stream, together(1, blocks));
    }
    tally.finish();
}

pub fn large_static_arrays(stream: &Stream) {
    let mut tally = Tally::default();
    let gpu = current_gpu().unwrap();
    let ptx = Needs { static_shared_bytes: 80_000, ..Needs::default() }.ptx();
    let launcher = load_read(&ptx.replace("8.1\n.target sm_75", &format!("8.8\n.target {}a", gpu.arch())));
    let room = u64::from(gpu.limits().shared_bytes_opt_in) - 80_000;
    for bytes in [0, 1, room, room + 1] {
        tally.launch(&launcher, stream, one_block(32).with_dynamic_shared(bytes));
    }
    checked(&launcher, stream, one_block(32)).unwrap();
    tally.finish();
}

pub fn carveouts(stream: &Stream) {
    let mut tally = Tally::default();
    let launcher = load(&Needs { static_shared_bytes: 16 << 10, ..Needs::default() });
    for percent in [0, 10, 25, 50, 100] {
        let carveout = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
        // SAFETY: the function is live.
        unsafe { sys::cuFuncSetAttribute(launcher.function().to_raw(), carveout, percent) };
        let per_sm = launcher.blocks_per_sm(&Launch::new(128)).unwrap();
        let resident = per_sm * launcher.gpu().sms().unwrap();
        for blocks in [resident, resident + 1] {
            let verdict = tally.launch(&launcher, stream, together(128, blocks));
            tally.same("blocks per SM", &verdict, verdict.blocks_per_sm(), Some(per_sm));
        }
    }
    tally.finish();
}

/// Calls a function of CUDA 12.4 that takes only pointers and integers.
///
/// # Safety
/// The arguments must be what that function takes, followed by zeros.
unsafe fn call(name: &CStr, [a, b, c, d, e, f]: [usize; 6]) {
    let mut address = ptr::null_mut::<c_void>();
    // SAFETY: the caller vouches for the arguments, and C ignores those that a function does not take.
    let result = unsafe {
        sys::cuGetProcAddress(name.as_ptr(), &mut address, 12040, 0);
        let function: Option<extern "C" fn(usize, usize, usize, usize, usize, usize) -> u32> = mem::transmute(address);
        function.expect("the driver has green contexts")(a, b, c, d, e, f)
    };
    assert_eq!(result, 0, "{name:?}");
}

pub fn green_contexts(_: &Stream) {
    fn at<T>(value: &mut T) -> usize {
        ptr::from_mut(value).expose_provenance()
    }
    let (mut all, mut part, mut groups) = ([0u64; 32], [0u64; 32], 1u32);
    let (mut description, mut green, mut context) = (0usize, 0usize, 0usize);
    // SAFETY: the arguments are those of cuda.h, and the buffers are larger than a `CUdevResource`.
    unsafe {
        call(c"cuDeviceGetDevResource", [0, at(&mut all), 1, 0, 0, 0]);
        call(c"cuDevSmResourceSplitByCount", [at(&mut part), at(&mut groups), at(&mut all), 0, 0, 16]);
        call(c"cuDevResourceGenerateDesc", [at(&mut description), at(&mut part), 1, 0, 0, 0]);
        call(c"cuGreenCtxCreate", [at(&mut green), description, 0, 1, 0, 0]);
        call(c"cuCtxFromGreenCtx", [at(&mut context), green, 0, 0, 0, 0]);
        call(c"cuCtxPushCurrent", [context, 0, 0, 0, 0, 0]);
    }
    let mut tally = Tally::default();
    let (launcher, stream) = (load(&Needs::default()), Stream::new(StreamFlags::NON_BLOCKING, None).unwrap());
    let resident = launcher.blocks_per_sm(&Launch::new(1024)).unwrap() * part[12] as u32;
    for blocks in [1, resident, resident + 1, launcher.gpu().sms().unwrap()] {
        tally.launch(&launcher, &stream, together(1024, blocks));
    }
    assert_eq!(result_of(&checked(&launcher, &stream, together(1024, resident + 1))).code(), 720);
    stream.synchronize().unwrap();
    tally.finish();
}

/// The driver's compiler and launchfit give a fatbin's PTX the same cap. This needs the toolkit.
pub fn stored_caps(_: &Stream) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.ptx"), Needs::registers(96).ptx().replace(".maxnreg 96", "")).unwrap();
    let mut fatbinary = Command::new("fatbinary");
    fatbinary.args(["--create=k.fatbin", "-64", "--cmdline=-maxrregcount=40", "--image3=kind=ptx,sm=75,file=k.ptx"]);
    assert!(fatbinary.current_dir(&folder).status().unwrap().success());
    let fatbin = fs::read(folder.path().join("k.fatbin")).unwrap();
    let module = Module::from_fatbin(&fatbin, &[]).unwrap();
    let loaded = Launcher::new(&module, SYMBOL).unwrap();
    let read = launchfit::load::bytes(&fatbin, Some(loaded.gpu().arch())).unwrap();
    assert_eq!([read.kernels[0].registers, loaded.kernel().registers], [Some(40); 2]);
}
