//! What a user of the launcher sees.

use cust::context::{CurrentContext, ResourceLimit};
use cust::prelude::*;
use launchfit_launch::{Argument, Error, Kernel, Launch, Launcher, Loaded, Resource, SharedOptIn};

use crate::ptx::Needs;
use crate::{checked, leave_free, load, one_block, result_of, unchecked};

const MIB: usize = 1 << 20;

fn causes(error: &Error) -> Vec<Resource> {
    let verdict = error.verdict().unwrap_or_else(|| panic!("no verdict: {error}"));
    verdict.violations.iter().map(|violation| violation.resource).collect()
}

pub fn refuses_before_the_driver_does(stream: &Stream) {
    let blur = load(&Needs::registers(96));
    assert_eq!((blur.kernel().name.as_str(), blur.kernel().registers), ("blur(float*)", Some(96)));
    assert_eq!(checked(&blur, stream, one_block(640)), Ok(()));
    let error = checked(&blur, stream, one_block(672)).unwrap_err();
    assert!(matches!(error, Error::Refused(_)));
    assert_eq!((causes(&error), error.result()), (vec![Resource::Registers], None));
    let text = error.to_string();
    assert!(text.starts_with("blur(float*) cannot launch 672 threads per block on "), "{text}");
    assert!(text.contains("launch at most 640 threads per block"), "{text}");
}

pub fn one_success_does_not_let_a_bad_launch_through(stream: &Stream) {
    let blur = load(&Needs::registers(96));
    let good = one_block(640).with_dynamic_shared(2000);
    let (mut together, mut lowered) = (good, good);
    (together.cooperative, lowered.shared_opt_in) = (true, SharedOptIn::Bytes(1000));
    for (first, second) in [
        (good, good.with_grid(0)),
        (good, good.with_grid((1, 65_536))),
        (good, good.with_dynamic_shared(1 << 20)),
        (good, one_block(672).with_dynamic_shared(2000)),
        (together, together.with_grid(100_000)),
    ] {
        assert_eq!(checked(&blur, stream, first), Ok(()));
        assert!(matches!(checked(&blur, stream, second), Err(Error::Refused(_))), "{second:?}");
    }
    assert_eq!(checked(&blur, stream, good), Ok(()));
    assert_eq!(unchecked(&blur, stream, lowered.with_dynamic_shared(0)), Ok(()));
    assert!(matches!(checked(&blur, stream, good), Err(Error::Refused(_))));
}

pub fn explains_the_drivers_refusal(stream: &Stream) {
    let error = unchecked(&load(&Needs::registers(96)), stream, one_block(672)).unwrap_err();
    assert_eq!(error.result().unwrap().name(), "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES");
    assert_eq!(causes(&error), [Resource::Registers]);
}

pub fn explains_a_launch_made_with_cust(stream: &Stream) {
    let blur = load(&Needs::directive(".maxntid 256"));
    let function = blur.function();
    // SAFETY: the kernel returns at once when given null.
    let failed = unsafe { launch!(function<<<1, 512, 0, stream>>>(0u64)) }.unwrap_err();
    assert_eq!(causes(&blur.explain(&one_block(512), failed)), [Resource::LaunchBound]);
    let unexplained = blur.explain(&one_block(256), failed).to_string();
    assert!(unexplained.contains("returned CUDA_ERROR_INVALID_VALUE (1)"), "{unexplained}");
}

pub fn checks_arguments(stream: &Stream) {
    let blur = load(&Needs { more_parameters: vec![4], ..Needs::default() });
    let launch = |arguments: &[&dyn Argument]| {
        // SAFETY: the kernel returns at once when given null.
        unsafe { blur.launch(stream, &one_block(32), arguments) }.map_err(|error| error.to_string())
    };
    assert_eq!(blur.kernel().parameter_bytes, Some(12));
    assert_eq!(launch(&[&0u64, &1u32]), Ok(()));
    assert_eq!(launch(&[&0u64]).unwrap_err(), "blur(float*) takes 2 arguments, but was given 1");
    assert_eq!(launch(&[&0u64, &1u64]).unwrap_err(), "argument 2 of blur(float*) has 8 bytes, but its parameter has 4");
}

pub fn keeps_results_that_cust_loses(stream: &Stream) {
    let mut launch = Launch::new(256).with_grid(100_000);
    launch.cooperative = true;
    let error = unchecked(&load(&Needs::default()), stream, launch).unwrap_err();
    assert_eq!(error.result().unwrap().to_string(), "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE (720)");
    assert_eq!(causes(&error), [Resource::Cooperative]);
}

pub fn opts_in_only_when_asked(stream: &Stream) {
    let blur = load(&Needs::default());
    let mut launch = one_block(32).with_dynamic_shared(60_000);
    assert_eq!(causes(&checked(&blur, stream, launch).unwrap_err()), [Resource::SharedMemory]);
    assert_eq!(result_of(&unchecked(&blur, stream, launch)).code(), 1);
    launch.shared_opt_in = SharedOptIn::Bytes(55_000);
    assert_eq!(result_of(&unchecked(&blur, stream, launch)).code(), 1);
    launch.shared_opt_in = SharedOptIn::AsNeeded;
    assert_eq!(checked(&blur, stream, launch), Ok(()));
    let error = unchecked(&blur, stream, launch.with_dynamic_shared(1 << 20)).unwrap_err();
    assert_eq!(causes(&error), [Resource::SharedMemory]);
}

pub fn sees_an_opt_in_made_elsewhere(stream: &Stream) {
    let module = Module::from_ptx(Needs::default().ptx(), &[]).unwrap();
    let [first, second] = [(); 2].map(|()| Launcher::new(&module, crate::ptx::SYMBOL).unwrap());
    first.suggest(|_| 60_000).unwrap();
    assert_eq!(checked(&second, stream, one_block(32).with_dynamic_shared(60_000)), Ok(()));
    stream.synchronize().unwrap();
}

pub fn names_the_heap(stream: &Stream) {
    CurrentContext::set_resource_limit(ResourceLimit::MallocHeapSize, 2048 * MIB).unwrap();
    let mut compiled = Kernel::default();
    compiled.uses_heap = Some(true);
    let (plain, unknown) = (load(&Needs::default()), load(&Needs::malloc()));
    let known = load(&Needs::malloc()).with_compiled(&compiled);
    let _taken = leave_free(512 * MIB);
    assert!(plain.verdict(&one_block(32)).launches());
    assert_eq!(checked(&plain, stream, one_block(32)), Ok(()));
    assert!(unknown.verdict(&one_block(32)).unchecked.contains(&Resource::Heap));
    assert!(!known.verdict(&one_block(32)).launches());
    let error = checked(&unknown, stream, one_block(32)).unwrap_err();
    assert_eq!((causes(&error), error.result().unwrap().code()), (vec![Resource::Heap], 701));
}

pub fn names_the_stack_reservation(stream: &Stream) {
    let blur = load(&Needs::stack(16_384));
    let growth_bytes = launchfit::stack_reservation(blur.gpu(), 16_384 - 1024).unwrap();
    let _taken = leave_free(growth_bytes as usize - 32 * MIB);
    let error = checked(&blur, stream, one_block(32)).unwrap_err();
    assert_eq!((causes(&error), error.result().unwrap().code()), (vec![Resource::StackReservation], 2));
}

pub fn suggests_a_launch_that_runs(stream: &Stream) {
    let blur = load(&Needs::registers(96));
    let launch = blur.suggest(|_| 0).unwrap();
    assert_eq!((launch.threads(), launch.grid), (Some(640), blur.gpu().sms().map(Into::into)));
    let launch = blur.suggest(|threads| 50_000 + 16 * u64::from(threads)).unwrap();
    assert_eq!(launch.dynamic_shared_bytes, 50_000 + 16 * launch.threads().unwrap());
    assert_eq!(checked(&blur, stream, launch), Ok(()));
    assert_eq!(causes(&blur.suggest(|_| u64::MAX).unwrap_err()), [Resource::SharedMemory]);
}

pub fn refuses_a_grid_that_leaves_elements_unwritten(stream: &Stream) {
    let ptx = Needs { more_parameters: vec![8], ..Needs::default() }.ptx();
    let demands = format!(".visible .global .u32 launchfit_demands_{}[] = {{0, 0, 0, 1, 1}};", crate::ptx::SYMBOL);
    let module = Module::from_ptx(ptx + &demands, &[]).unwrap();
    let blur = Launcher::new(&module, crate::ptx::SYMBOL).unwrap();
    let suggested = blur.suggest(|_| 0).unwrap();
    let threads = suggested.threads().unwrap() * suggested.grid.unwrap().count();
    // SAFETY: the kernel returns at once when given null.
    let launch = |len: u64| unsafe { blur.launch(stream, &suggested, &[&0u64, &len]) };
    assert_eq!(launch(threads), Ok(()));
    assert!(matches!(launch(threads + 1), Err(Error::Uncovered { .. })));
    stream.synchronize().unwrap();
}

pub fn refuses_nonsense_without_panicking(stream: &Stream) {
    let blur = load(&Needs::default());
    assert_eq!(checked(&blur, stream, Launch::new(32)), Err(Error::NoShape));
    let huge = Launch::new([u32::MAX; 3]).with_grid([u32::MAX; 3]);
    for launch in [one_block(0), Launch::new(32).with_grid(0), huge, one_block(32).with_dynamic_shared(1 << 32)] {
        assert!(matches!(checked(&blur, stream, launch), Err(Error::Refused(_))), "{launch:?}");
        assert_eq!(result_of(&unchecked(&blur, stream, launch)).code(), 1, "{launch:?}");
    }
    assert_eq!(blur.blocks_per_sm(&huge), Ok(0));
    let module = Module::from_ptx(Needs::default().ptx(), &[]).unwrap();
    for name in ["absent", "nul\0"] {
        assert_eq!(Launcher::new(&module, name).unwrap_err(), Error::NoKernel(name.into()));
    }
}

/// A kernel of three warp groups, whose producer gives registers to two consumers. Only the mock can load it.
fn with_roles(registers: u32) -> String {
    let moves = "setmaxnreg.dec.sync.aligned.u32 40;\nsetmaxnreg.inc.sync.aligned.u32 168;\nret; }";
    Needs { registers, ..Needs::directive(".maxntid 384") }.ptx().replace("ret; }", moves)
}

pub fn offers_no_block_that_leaves_a_warp_group_waiting(stream: &Stream) {
    let module = Module::from_ptx(with_roles(128), &[]).unwrap();
    let mut compiled = launchfit::read::ptx(&with_roles(128), "").unwrap().remove(0);
    let launcher = |compiled: &Kernel| Launcher::new(&module, crate::ptx::SYMBOL).unwrap().with_compiled(compiled);
    // Two blocks of 256 fill an SM better, and ptxas may have ignored the instructions.
    assert_eq!(launcher(&compiled).suggest(|_| 0).unwrap().threads(), Some(256));

    compiled.registers = Some(128);
    let known = launcher(&compiled);
    assert_eq!(Vec::from_iter(known.block_sizes()), [384]);
    assert_eq!(checked(&known, stream, known.suggest(|_| 0).unwrap()), Ok(()));
    assert_eq!(causes(&checked(&known, stream, one_block(128)).unwrap_err()), [Resource::Registers]);
}

pub fn typed_launches_read_the_register_moves(_: &Stream) {
    let (context, symbol) = (cust::quick_init().unwrap(), crate::ptx::SYMBOL);
    let suggested = |registers| {
        Loaded::load(&context, &with_roles(registers), &[symbol]).unwrap().launcher(symbol).unwrap().suggest(|_| 0)
    };
    assert_eq!(suggested(128).unwrap().threads(), Some(384));
    let error = suggested(96).unwrap_err().to_string();
    assert!(error.contains("waits for ever in `setmaxnreg.inc`"), "{error}");
}

pub fn works_with_an_old_driver(stream: &Stream) {
    let blur = load(&Needs::default());
    assert_eq!(blur.kernel().parameter_bytes, None);
    assert_eq!(checked(&blur, stream, one_block(32)), Ok(()));
    let mut launch = one_block(32);
    launch.cluster = Some(1.into());
    assert_eq!(checked(&blur, stream, launch), Err(Error::OldDriver("cuLaunchKernelEx")));
}
