//! Typed launches on a GPU, from cudarc and from cust.

mod hopper;
#[path = "../support/needs.rs"]
mod needs;

use std::env;
use std::process::{Command, ExitCode};
use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, DeviceRepr};
use cust::memory::{DeviceBuffer, DeviceCopy};
use cust::stream::{Stream, StreamFlags};
use launchfit_device::prelude::bf16;
use launchfit_launch::{Buffer, BufferMut, Cudarc, Cust, Error, Launch, Launcher, Library, RawBuffer, Resource, tune};
use launchfit_typed_tests::Kernels;
use libtest_mimic::{Arguments, Failed, Trial};
use typed_probes::Line;

use crate::needs::Missing;

type Outcome = Result<(), Failed>;

trait Number: DeviceRepr + DeviceCopy + Default {}
impl<T: DeviceRepr + DeviceCopy + Default> Number for T {}

/// A library with the kernels loaded, and a stream that does not wait for the default one.
trait Gpu: Sized + Send + 'static {
    type L: Library;
    type Of<T: Number>: Buffer<Self::L, T> + BufferMut<Self::L, T>;

    fn open() -> Result<Self, Error>;
    fn parts(&self) -> (&Kernels<Self::L>, &<Self::L as Library>::Stream);
    fn upload<T: Number>(&self, values: &[T]) -> Self::Of<T>;
    fn download<T: Number>(&self, buffer: &Self::Of<T>) -> Vec<T>;
}

/// Its buffers are made and read on another stream than the launches'.
struct WithCudarc(Kernels<Cudarc>, Arc<CudaStream>, Arc<CudaStream>);

impl Gpu for WithCudarc {
    type L = Cudarc;
    type Of<T: Number> = CudaSlice<T>;

    fn open() -> Result<Self, Error> {
        // Where a stub stands in for the driver, cudarc could find another library.
        cust::init(cust::CudaFlags::empty())?;
        let context = launchfit_launch::cudarc_context(0)?;
        Ok(Self(Kernels::load(&context)?, context.new_stream()?, context.new_stream()?))
    }

    fn parts(&self) -> (&Kernels<Cudarc>, &CudaStream) {
        (&self.0, &self.1)
    }

    fn upload<T: Number>(&self, values: &[T]) -> CudaSlice<T> {
        self.2.clone_htod(values).unwrap()
    }

    fn download<T: Number>(&self, buffer: &CudaSlice<T>) -> Vec<T> {
        let values = self.2.clone_dtoh(buffer).unwrap();
        self.2.synchronize().map(|()| values).unwrap()
    }
}

struct WithCust(Stream, Kernels<Cust>);

impl Gpu for WithCust {
    type L = Cust;
    type Of<T: Number> = DeviceBuffer<T>;

    fn open() -> Result<Self, Error> {
        let context = cust::quick_init()?;
        Ok(Self(Stream::new(StreamFlags::NON_BLOCKING, None)?, Kernels::load(&context)?))
    }

    fn parts(&self) -> (&Kernels<Cust>, &Stream) {
        (&self.1, &self.0)
    }

    fn upload<T: Number>(&self, values: &[T]) -> DeviceBuffer<T> {
        DeviceBuffer::from_slice(values).unwrap()
    }

    fn download<T: Number>(&self, buffer: &DeviceBuffer<T>) -> Vec<T> {
        buffer.as_host_vec().unwrap()
    }
}

fn ramp(len: usize) -> Vec<f32> {
    (0..len).map(|i| i as f32).collect()
}

fn the_grid_covers_an_output_of_any_length<G: Gpu>(gpu: G) -> Outcome {
    let (kernels, stream) = gpu.parts();
    for len in [0, 1, 1025, 3_000_001] {
        let (x, mut out) = (gpu.upload(&ramp(len)), gpu.upload(&vec![-1.0; len]));
        for kernels in [kernels.clone(), kernels.with(Launch::new(96)), kernels.with(Launch::new((8, 3, 2)))] {
            kernels.add(stream, &x, &x, &mut out)?;
            kernels.scale_f32(stream, &mut out, 0.5)?;
            assert!(gpu.download(&out) == ramp(len), "{len}");
        }
    }
    Ok(())
}

fn a_grid_that_leaves_elements_unwritten_is_refused<G: Gpu>(gpu: G) -> Outcome {
    let (kernels, stream) = gpu.parts();
    let (x, mut out, small) =
        (gpu.upload(&ramp(1000)), gpu.upload(&ramp(1000)), kernels.with(Launch::new(64).with_grid(2)));
    let said = small.add(stream, &x, &x, &mut out).unwrap_err().to_string();
    assert!(
        said.starts_with("add needs a thread for each of its output's 1000 elements, and this launch has 128 threads"),
        "{said}"
    );
    let said = small.by_element(stream, (&mut gpu.upload(&[0; 30]), 10)).unwrap_err().to_string();
    assert!(said.contains("10 by 3 elements, and this launch has 128 by 1 threads"), "{said}");
    let (mut ones, mut sums) = (gpu.upload(&[1.0; 1280]), gpu.upload(&[0.0; 128]));
    small.partial_sums(stream, &mut ones, &mut sums)?;
    assert_eq!(gpu.download(&sums), [10.0; 128]);
    assert!(matches!(small.partial_sums(stream, &mut ones, &mut out), Err(Error::Uncovered { .. })));
    small.scale_f32(stream, &mut out, 0.0)?;
    assert_eq!(gpu.download(&out), [0.0; 1000]);
    Ok(())
}

fn rows_and_planes<G: Gpu>(gpu: G) -> Outcome {
    let (kernels, stream) = gpu.parts();
    for (width, height) in [(1, 1), (70, 333), (999, 2), (1, 2_200_000), (0, 0)] {
        let expected: Vec<u32> =
            (0..height).flat_map(|row| (0..width).map(move |column| 1000 * row + column)).collect();
        let [mut a, mut b, mut c, mut d] = [(); 4].map(|()| gpu.upload(&vec![u32::MAX; expected.len()]));
        kernels.by_warp(stream, (&mut a, width as usize))?;
        kernels.by_block(stream, (&mut b, width as usize))?;
        kernels.by_element(stream, (&mut c, width as usize))?;
        kernels.by_tile(stream, (&mut d, width as usize))?;
        assert!([a, b, c, d].iter().all(|out| gpu.download(out) == expected), "{width} by {height}");
    }
    let said = kernels.by_warp(stream, (&mut gpu.upload(&[0; 10]), 3)).unwrap_err().to_string();
    assert_eq!(said, "the buffer for `out` of by_warp has 10 elements, which are not whole rows of 3");
    Ok(())
}

fn each_chunk_and_tile_needs_a_block<G: Gpu>(gpu: G) -> Outcome {
    let (kernels, stream) = gpu.parts();
    for launch in [Launch::default(), Launch::new(1), Launch::new((11, 3)), Launch::new(1024)] {
        let mut out = gpu.upload(&[0; 1001]);
        kernels.with(launch).by_chunk(stream, &mut out)?;
        assert_eq!(gpu.download(&out), Vec::from_iter(0..1001), "{launch:?}");
    }
    let (small, mut out) = (kernels.with(Launch::new(64).with_grid(10)), gpu.upload(&[0; 1001]));
    let said = small.by_chunk(stream, &mut out).unwrap_err().to_string();
    assert!(said.contains("11 tiles, and this launch has 10 blocks"), "{said}");
    let said = small.by_tile(stream, (&mut out, 7)).unwrap_err().to_string();
    assert!(said.contains("1 by 4 tiles, and this launch has 10 by 1 blocks"), "{said}");
    Ok(())
}

fn a_kernel_gets_its_one_block<G: Gpu>(gpu: G) -> Outcome {
    let ((kernels, stream), mut out) = (gpu.parts(), gpu.upload(&[0; 40 * 20]));
    kernels.tiled(stream, (&mut out, 40))?;
    assert_eq!(gpu.download(&out), [1608; 40 * 20]);
    let refusal = kernels.with(Launch::new(128)).tiled(stream, (&mut out, 40)).unwrap_err();
    assert!(
        matches!(&refusal, Error::Refused(verdict) if verdict.violations[0].resource == Resource::LaunchBound),
        "{refusal}"
    );
    assert_eq!(kernels.launcher("tiled")?.suggest(|_| 0)?.block, Some((16, 8).into()));
    Ok(())
}

fn values_of_every_kind<G: Gpu>(gpu: G) -> Outcome {
    let ((kernels, stream), mut out, mut words) = (gpu.parts(), gpu.upload(&[0.0; 3]), gpu.upload(&[0; 2]));
    kernels.evaluate(stream, Line { is_on: true, slope: 2.0, offset: 0.25 }, (), (1, 10), &mut out)?;
    kernels.scale_f64(stream, &mut out, 4.0)?;
    kernels.with_(stream, 7, &mut words)?;
    assert_eq!((gpu.download(&out), gpu.download(&words)), (vec![9.0, 89.0, 169.0], vec![7, 7]));
    Ok(())
}

fn references_cells_and_vectors<G: Gpu>(gpu: G) -> Outcome {
    let ((kernels, stream), data) = (gpu.parts(), gpu.upload(&(0..400_000).map(|i| i as u8).collect::<Vec<_>>()));
    let (weights, mut bins, mut total) = (gpu.upload(&[1, 2, 3, 4]), gpu.upload(&[0; 4]), gpu.upload(&[0]));
    kernels.count(stream, &data, &weights, &mut bins, &mut total)?;
    assert_eq!((gpu.download(&bins), gpu.download(&total)), (vec![100_000, 200_000, 300_000, 400_000], vec![400_000]));
    let said = kernels.count(stream, &data, &weights, &mut total, &mut bins).unwrap_err().to_string();
    assert_eq!(said, "the buffer for `bins` of count must have a length of 4, and has 1");

    let mut out = gpu.upload(&[0.0; 3]);
    kernels.firsts(stream, &gpu.upload(&ramp(12)), &mut out)?;
    assert_eq!(gpu.download(&out), [0.0, 4.0, 8.0]);
    assert!(matches!(kernels.firsts(stream, &gpu.upload(&ramp(13)), &mut out), Err(Error::Buffer { .. })));
    // SAFETY: the launch is refused.
    let misaligned = unsafe { RawBuffer::<f32>::new(4, 12) };
    assert!(matches!(kernels.firsts(stream, &misaligned, &mut out), Err(Error::Buffer { .. })));
    Ok(())
}

fn vectors_of_halves_take_plain_halves(gpu: WithCust) -> Outcome {
    let ((kernels, stream), from, to) = (gpu.parts(), gpu.upload(&Vec::from_iter(0..16_u16)), gpu.upload(&[0_u16; 16]));
    // SAFETY: each has 16 numbers of that size, and the launch waits.
    let [halves, mut out] =
        [&from, &to].map(|bits| unsafe { RawBuffer::<bf16>::new(bits.as_device_ptr().as_raw(), 16) });
    kernels.with(Launch::new(32).with_grid(1)).reverse_halves(stream, &halves, &mut out)?;
    assert_eq!(gpu.download(&to), Vec::from_iter((0..16).map(|i| i ^ 7)));
    Ok(())
}

fn a_kernel_that_hides_its_work_needs_a_grid<G: Gpu>(gpu: G) -> Outcome {
    let ((kernels, stream), mut out) = (gpu.parts(), gpu.upload(&[0]));
    assert_eq!(kernels.dynamic(stream, &mut out), Err(Error::NoGrid("dynamic".into())));
    assert_eq!(kernels.by_hand(stream, &mut out), Err(Error::NoGrid("by_hand".into())));
    assert_eq!(kernels.counted(stream, 5000, &mut out), Err(Error::NoGrid("counted".into())));
    kernels.strided(stream, 5000, &mut out)?;
    assert_eq!(gpu.download(&out), [5000]);
    kernels.with(Launch::new(1).with_grid(1).with_dynamic_shared(60_000)).dynamic(stream, &mut out)?;
    assert_eq!(gpu.download(&out), [15_000]);
    Ok(())
}

fn raw_pointers<G: Gpu>(gpu: G) -> Outcome {
    let ((kernels, stream), mut out) = (gpu.parts(), gpu.upload(&[1.0; 2000]));
    // SAFETY: both have as many elements.
    unsafe { kernels.negate(stream, &gpu.upload(&ramp(2000)), &mut out, 1.0) }?;
    assert_eq!(gpu.download(&out), ramp(2000).iter().map(|x| -x).collect::<Vec<_>>());
    Ok(())
}

fn buffers_outlast_a_queued_launch<G: Gpu>(gpu: G) -> Outcome {
    let ((kernels, stream), mut out) = (gpu.parts(), gpu.upload(&[0; 4096]));
    kernels.slow_copy(stream, &gpu.upload(&[1; 4096]), 2_000_000, &mut out)?;
    // This takes the input's memory, if that has been freed.
    let _next = gpu.upload(&[2; 4096]);
    assert_eq!(gpu.download(&out), [1; 4096]);
    Ok(())
}

fn the_tuner_times_only_launches<G: Gpu>(gpu: G) -> Outcome {
    let ((kernels, stream), mut runs) = (gpu.parts(), 0);
    let candidates = [Launch::new(2048), Launch::new(32).with_grid(1), Launch::new(1), Launch::new(256)];
    let (x, mut out) = (gpu.upload(&ramp(1 << 20)), gpu.upload(&ramp(1 << 20)));
    let tuning = tune(candidates, |launch| {
        runs += 1;
        kernels.with(launch).add(stream, &x, &x, &mut out)
    })?;
    assert_eq!((tuning.timings.len(), tuning.best.launch), (2, Launch::new(256)));
    assert_eq!(runs, 4 + tuning.timings.iter().map(|timing| timing.runs).sum::<usize>());
    assert_eq!(tune(candidates, |_| Ok(())), Err(Error::NothingToTune));
    Ok(())
}

fn any_module_is_checked_with_cudarc(gpu: WithCudarc) -> Outcome {
    let ((kernels, stream), x, mut out, len) = (gpu.parts(), gpu.upload(&ramp(100)), gpu.upload(&ramp(100)), 100_usize);
    let add = Launcher::from_cudarc(kernels.module(), "add")?;
    let mut run = |launch: Launch| {
        // SAFETY: these are the kernel's arguments.
        unsafe { add.builder(stream).arg(&x).arg(&len).arg(&x).arg(&len).arg(&mut out).arg(&len).launch(&launch) }
    };
    assert!(matches!(run(Launch::new(2048).with_grid(1)), Err(Error::Refused(_))));
    assert!(matches!(run(Launch::new(32).with_grid(3)), Err(Error::Uncovered { .. })));
    run(Launch::new(32).with_grid(4))?;
    assert_eq!(gpu.download(&out)[99], 198.0);
    if add.kernel().parameter_bytes.is_some() {
        // SAFETY: the launch is refused.
        let outcome =
            unsafe { add.builder(stream).arg(&x).arg(&x).arg(&mut out).launch(&Launch::new(128).with_grid(1)) };
        assert_eq!(outcome.unwrap_err().to_string(), "add takes 6 arguments, but was given 3");
    }
    let other = launchfit_launch::cudarc_context(0)?.default_stream().clone_htod(&ramp(100))?;
    assert!(matches!(kernels.add(stream, &other, &x, &mut out), Err(Error::OtherContext(_))));
    Ok(())
}

fn a_write_waits_for_readers_on_every_stream(gpu: WithCudarc) -> Outcome {
    let ((kernels, slow), mut from) = (gpu.parts(), gpu.upload(&[1; 4096]));
    let (fast, [mut first, mut second]) = (slow.context().new_stream()?, [(); 2].map(|()| gpu.upload(&[0; 4096])));
    kernels.slow_copy(slow, &from, 2_000_000, &mut first)?;
    kernels.slow_copy(&fast, &from, 1, &mut second)?;
    kernels.with_(&fast, 2, &mut from)?;
    assert_eq!(gpu.download(&first), [1; 4096]);
    Ok(())
}

fn threads_share_the_kernels(gpu: WithCudarc) -> Outcome {
    let work = || {
        let (stream, mut out) = (gpu.1.context().new_stream().unwrap(), gpu.upload(&[1.0; 5000]));
        (0..10).for_each(|_| gpu.0.scale_f32(&stream, &mut out, 2.0).unwrap());
        assert_eq!(gpu.download(&out), [1024.0; 5000]);
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));
    Ok(())
}

/// Set for a child process, since a panic ruins its context.
const PANIC_WITH: &str = "LAUNCHFIT_TEST_PANIC_WITH";

/// Reads past the end of an input. cudarc's launch is queued, and nothing asks about it.
fn panic_in<G: Gpu>(gpu: G) -> Result<(), Error> {
    let ((kernels, stream), mut out) = (gpu.parts(), gpu.upload(&ramp(100)));
    let (short, long) = (gpu.upload(&ramp(99)), gpu.upload(&ramp(100)));
    let outcome = kernels.with(Launch::new(64)).add(stream, &long, &short, &mut out);
    outcome.inspect_err(|error| assert!(matches!(error, Error::Panicked(_))))
}

fn a_panic_is_told_once(library: &str) -> Outcome {
    let said = String::from_utf8(Command::new(env::current_exe()?).env(PANIC_WITH, library).output()?.stderr)?;
    let message = "in block 1, thread 35:\nindex out of bounds: the len is 99 but the index is 99\n";
    assert!(
        said.starts_with("kernel `add` panicked at ") && said.ends_with(message) && said.lines().count() == 2,
        "{said}"
    );
    Ok(())
}

fn trial<G: Gpu>(name: String, test: fn(G) -> Outcome) -> Trial {
    let probe =
        || cust::init(cust::CudaFlags::empty()).map_err(|error| Missing::Gpu(format!("CUDA cannot start: {error:?}")));
    needs::test(name, probe, move |()| test(G::open()?))
}

fn main() -> ExitCode {
    if let Ok(library) = env::var(PANIC_WITH) {
        let outcome =
            if library == "cust" { WithCust::open().and_then(panic_in) } else { WithCudarc::open().and_then(panic_in) };
        _ = outcome.inspect_err(|error| eprintln!("{error}"));
        return ExitCode::SUCCESS;
    }
    macro_rules! trials {
        ($library:literal, $gpu:ty: $($test:ident)*) => { vec![$(trial::<$gpu>(format!("{}::{}", $library, stringify!($test)), $test)),*] };
        ($($test:ident)*) => { [trials!("cudarc", WithCudarc: $($test)*), trials!("cust", WithCust: $($test)*)] };
    }
    let both = trials! {
        the_grid_covers_an_output_of_any_length a_grid_that_leaves_elements_unwritten_is_refused rows_and_planes
        each_chunk_and_tile_needs_a_block
        a_kernel_gets_its_one_block values_of_every_kind references_cells_and_vectors a_kernel_that_hides_its_work_needs_a_grid
        raw_pointers buffers_outlast_a_queued_launch the_tuner_times_only_launches
    };
    let mut trials = trials!("cudarc", WithCudarc: any_module_is_checked_with_cudarc a_write_waits_for_readers_on_every_stream threads_share_the_kernels);
    trials.push(trial::<WithCudarc>("cudarc::a_panic_is_told_once".into(), |_| a_panic_is_told_once("cudarc")));
    trials.push(trial::<WithCust>("cust::a_panic_is_told_once".into(), |_| a_panic_is_told_once("cust")));
    trials.extend(trials!("cust", WithCust: vectors_of_halves_take_plain_halves));
    trials.extend(both.into_iter().flatten().chain(hopper::trials()));
    libtest_mimic::run(&Arguments { test_threads: Some(1), ..Arguments::from_args() }, trials).exit_code()
}
