//! Outputs, reductions, memories, parameters and the heap.

use cust::launch;
use cust::memory::DeviceCopy;
use cust::prelude::*;
use launchfit_device::output::Output;

use crate::{Gpu, Outcome, Test, read};

pub const TESTS: &[Test] = &[
    ("each_element_has_one_thread", visits),
    ("reductions", reductions),
    ("scans", scans),
    ("usual_and_other_launches_agree", columns),
    ("atomics_anywhere", atomics_anywhere),
    ("float_extremes", extremes),
    ("parameters_and_constants", parameters),
    ("long_copies", copies),
    ("collections", collections),
];

fn visits(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    let (width, height) = (37_usize, 11_usize);
    let [all, cells, rows, plane, by_warp] = [(); 5].map(|()| DeviceBuffer::<u32>::zeroed(width * height + 1).unwrap());
    // SAFETY: each array is one element longer than the kernel is told.
    unsafe {
        launch!(module.visit<<<(5, 3, 2), (8, 4, 2), 0, stream>>>(
            all.as_device_ptr(), width * height, cells.as_device_ptr(), width * height,
            rows.as_device_ptr(), width, height, plane.as_device_ptr(), width, height
        ))?;
        launch!(module.visit_by_warp<<<(1, 2), (8, 4, 2), 0, stream>>>(by_warp.as_device_ptr(), width, height))?;
    }
    for array in [all, cells, rows, plane] {
        assert_eq!(read(&array), [vec![1; width * height], vec![0]].concat());
    }
    assert_eq!(read(&by_warp), (0..(width * height) as u32).chain([0]).collect::<Vec<_>>());
    Ok(())
}

fn reductions(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    for (x, y) in [(1, 1), (7, 1), (32, 1), (11, 4), (96, 1), (25, 10), (16, 16)] {
        let size: u32 = x * y;
        let out = DeviceBuffer::<[u32; 8]>::zeroed(2 * size as usize)?;
        // SAFETY: there is an element for each thread.
        unsafe { launch!(module.reductions<<<2, (x, y), 0, stream>>>(out.as_device_ptr(), out.len())) }?;
        for (me, row) in (0..size).cycle().zip(read(&out)) {
            let (first, total) = (me / 32 * 32, (0..size).sum::<u32>());
            let warp = first..size.min(first + 32);
            let expected = [
                warp.clone().sum(),
                total,
                2 * total,
                2 * (0..size).max_by_key(|thread| thread * 37 % 1031).unwrap(),
                size.div_ceil(3),
                if size > 40 { 1 } else { 2 },
                if me % 2 == 1 { first + 1 } else { 0 },
                warp.filter(|thread| thread / 4 == me / 4).map(|thread| 1 << (thread - first)).sum(),
            ];
            assert_eq!(row, expected, "thread {me} of {size}");
        }
    }
    Ok(())
}

fn scans(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    for (x, y) in [(1, 1), (7, 1), (11, 3), (25, 10), (32, 32)] {
        for gone in [2, 32, 100, u32::MAX] {
            let out = DeviceBuffer::<[u32; 2]>::zeroed((x * y) as usize)?;
            // SAFETY: there is an element for each thread.
            unsafe { launch!(module.scans<<<1, (x, y), 0, stream>>>(out.as_device_ptr(), out.len(), gone)) }?;
            let stays = |thread: &u32| !(thread + 1).is_multiple_of(gone);
            let expected = |me| if stays(&me) { [(0..=me).filter(stays).sum(), 1] } else { [0; 2] };
            assert_eq!(read(&out), Vec::from_iter((0..x * y).map(expected)), "{x} by {y}, without one in {gone}");
        }
    }
    Ok(())
}

fn columns(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    let (width, height) = (37_usize, 11_usize);
    let x = DeviceBuffer::from_slice(&Vec::from_iter(0..(width * height) as u32))?;
    let right = |i: usize| i + usize::from(i % width < width - 1);
    let expected =
        Vec::from_iter((0..x.len()).map(|i| ((i..x.len()).step_by(4 * width).sum::<usize>() + right(i)) as u32));
    for (grid, len) in [((10, 2, 1), x.len()), ((10, 2, 2), x.len()), ((1 << 21, 2, 1), x.len()), ((10, 2, 1), 1 << 32)]
    {
        let out = DeviceBuffer::<u32>::zeroed(x.len())?;
        // SAFETY: the kernel reads no further than `width * height`, whatever length it is told.
        unsafe {
            launch!(module.columns<<<grid, (4, 8), 0, stream>>>(x.as_device_ptr(), len, out.as_device_ptr(), width, height))
        }?;
        assert_eq!(read(&out), expected, "{grid:?} with a length of {len}");
    }
    Ok(())
}

fn atomics_anywhere(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    let (cells, words) = (DeviceBuffer::<usize>::zeroed(3)?, DeviceBuffer::<u32>::zeroed(4)?);
    let (bytes, wide) = (DeviceBuffer::<u8>::zeroed(4)?, DeviceBuffer::<u64>::zeroed(1)?);
    // SAFETY: threads share memory only through atomics and across barriers.
    unsafe {
        launch!(module.atomics_anywhere<<<1, 100, 0, stream>>>(
            cells.as_device_ptr(), words.as_device_ptr(), bytes.as_device_ptr(), wide.as_device_ptr()
        ))
    }?;
    assert_eq!((read(&cells), read(&words)), (vec![200, 300, 200], vec![300, 400, 300, 100_u32.wrapping_neg()]));
    assert_eq!((read(&bytes), read(&wide)), (vec![0, 100, 255, 0], vec![99 << 40]));
    Ok(())
}

fn extremes(gpu: &Gpu) -> Outcome {
    fn of<T: DeviceCopy + Default + From<f32>>(Gpu { module, stream, .. }: &Gpu, name: &str) -> Vec<T> {
        let values: Vec<T> = (0..5000).map(|i| if i % 7 == 1 { f32::NAN } else { i as f32 - 3000.5 }.into()).collect();
        let values = DeviceBuffer::from_slice(&values).unwrap();
        let (out, function) =
            (DeviceBuffer::from_slice(&[f32::NAN, 0.0].map(T::from)).unwrap(), module.get_function(name).unwrap());
        let (largest, smallest) = (out.as_device_ptr(), out.as_device_ptr().wrapping_add(1));
        // SAFETY: threads share the two cells only through atomics.
        let launch = |block: u32| unsafe {
            launch!(function<<<8, block, 0, stream>>>(values.as_device_ptr(), values.len(), largest, smallest))
        };
        assert_eq!((launch(129), launch(128)), (Err(cust::error::CudaError::InvalidValue), Ok(())));
        read(&out)
    }
    assert_eq!(of::<f32>(gpu, "extremes_f32"), [1997.5, -3000.5]);
    assert_eq!(of::<f64>(gpu, "extremes_f64"), [1997.5, -3000.5]);
    Ok(())
}

fn parameters(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    #[derive(Clone, Copy, DeviceCopy)]
    #[repr(C)]
    struct Settings(i8, u64, f32);

    module.get_global::<[f32; 4]>(c"WEIGHTS")?.copy_from(&[0.0, 6.0, 7.0, 8.0])?;
    let (values, out) = (DeviceBuffer::from_slice(&[1.5_f32, 2.0, 4.0])?, DeviceBuffer::<f32>::zeroed(9)?);
    let settings = Settings(-3, values.as_device_ptr().as_raw(), 10.0);
    // SAFETY: one thread writes, and the arguments are those of the kernel.
    unsafe {
        launch!(module.parameters<<<1, 1, 0, stream>>>(
            [-300_i16, 1], settings, -5_i8, true, values.as_device_ptr(), values.len(), 9_u128 << 100, 0_u64, 0_usize,
            out.as_device_ptr()
        ))
    }?;
    assert_eq!(read(&out), [-299.0, 12.0, -5.0, 1.0, 7.5, 9.0, 1.0, 8.0, 1.0]);
    Ok(())
}

fn copies(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    let rows: Vec<[u32; 301]> = (0..70).map(|row| std::array::from_fn(|k| row * 1000 + k as u32)).collect();
    let (input, out) = (DeviceBuffer::from_slice(rows.as_flattened())?, DeviceBuffer::<u32>::zeroed(70 * 301)?);
    for len in [0_usize, 1, 150, 301] {
        // SAFETY: both arrays have that many rows.
        unsafe {
            launch!(module.copies<<<2, 32, 0, stream>>>(input.as_device_ptr(), rows.len(), len, out.as_device_ptr(), rows.len()))
        }?;
        let mut expected = vec![[0; 301]; 70];
        probes::features::copies(&rows, len, Output::new(&mut expected));
        assert!(read(&out) == expected.as_flattened(), "with {len} copied");
    }
    Ok(())
}

fn collections(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    let out = DeviceBuffer::<[usize; 3]>::zeroed(60)?;
    // SAFETY: it is told the array's length.
    unsafe { launch!(module.collections<<<2, 32, 0, stream>>>(out.as_device_ptr(), out.len())) }?;
    let mut expected = vec![[0; 3]; 60];
    probes::features::collections(Output::new(&mut expected));
    assert_eq!((read(&out), expected[59]), (expected.clone(), [66_729, 59, 59]));
    Ok(())
}
