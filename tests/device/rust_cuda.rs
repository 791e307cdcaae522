//! rust-cuda's interface, launched as cust programs launch it.

use std::env;
use std::process::Command;

use cust::context::{CurrentContext, ResourceLimit};
use cust::launch;
use cust::prelude::*;
use rust_cuda_probes::{TILE, exact, near};
use sha2::{Digest, Sha256};

use crate::{Gpu, Outcome, Test, read};

/// Set for a child that only launches `speaks`, to its argument.
pub const SPEAK: &str = "PROBES_SPEAK";

pub const TESTS: &[Test] = &[
    ("tiled_product", product),
    ("sha256", hashes),
    ("libraries", libraries),
    ("lanes", lanes),
    ("memories", memories),
    ("printing_and_assertions", speaking),
];

fn product(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    let (rows, columns, depth) = (37, 50, 45);
    // Small whole numbers, so that the sums are exact in any order.
    let matrix = |len: usize| (0..len).map(|i| (i * 7 % 11) as f32 - 5.0).collect::<Vec<_>>();
    let (a, b) = (matrix(rows * depth), matrix(depth * columns));
    let (on_a, on_b) = (DeviceBuffer::from_slice(&a)?, DeviceBuffer::from_slice(&b)?);
    let (c, shape, side) =
        (DeviceBuffer::<f32>::zeroed(rows * columns)?, [rows, columns, depth].map(|n| n as u32), TILE as u32);
    // SAFETY: the matrices have this shape.
    unsafe {
        launch!(module.product<<<(4, 3), (side, side), 0, stream>>>(
            on_a.as_device_ptr(), on_a.len(), on_b.as_device_ptr(), on_b.len(), c.as_device_ptr(), shape
        ))
    }?;
    let element = |i: usize| (0..depth).map(|k| a[i / columns * depth + k] * b[k * columns + i % columns]).sum();
    assert_eq!(read(&c), (0..rows * columns).map(element).collect::<Vec<f32>>());
    Ok(())
}

fn hashes(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    let text: Vec<u8> = (0..300_u32).map(|i| (i * i) as u8).collect();
    let (input, out) = (DeviceBuffer::from_slice(&text)?, DeviceBuffer::<[u8; 32]>::zeroed(text.len() + 1)?);
    // SAFETY: there is a hash for each length.
    unsafe { launch!(module.hashes<<<5, 64, 0, stream>>>(input.as_device_ptr(), input.len(), out.as_device_ptr())) }?;
    assert_eq!(read(&out), (0..=text.len()).map(|len| Sha256::digest(&text[..len]).into()).collect::<Vec<[u8; 32]>>());
    Ok(())
}

fn libraries(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    let (integers, floats) = (DeviceBuffer::<[u128; 8]>::zeroed(256)?, DeviceBuffer::<[f32; 8]>::zeroed(256)?);
    // SAFETY: each has an element for each thread.
    unsafe { launch!(module.libraries<<<4, 64, 0, stream>>>(integers.as_device_ptr(), floats.as_device_ptr())) }?;
    assert_eq!(read(&integers), (0..256).map(exact).collect::<Vec<_>>());
    for (i, row) in read(&floats).into_iter().enumerate() {
        let expected = near(i as f32 / 64.0);
        assert!(
            row.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-6 * b.abs().max(1.0)),
            "{row:?}, not {expected:?}"
        );
    }
    Ok(())
}

fn lanes(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    let out = DeviceBuffer::<[u32; 14]>::zeroed(32)?;
    // SAFETY: there is a row for each lane.
    unsafe { launch!(module.lanes<<<1, 32, 0, stream>>>(out.as_device_ptr())) }?;
    for (lane, row) in (0..).zip(read(&out)) {
        let from = |is_valid: bool, source: u32| if is_valid { source + 100 } else { lane };
        let expected = [
            from(lane % 8 >= 3, lane.wrapping_sub(3)),
            from(lane % 8 < 5, lane + 3),
            // A group can read from those before it.
            from(lane & 8 != 0, lane ^ 8),
            from(true, lane / 16 * 16 + 5),
            lane ^ 1,
            7,
            1,
            0xFFFF << (lane & 16),
            !1,
            if lane < 16 { 120 } else { 376 },
            -26_i32 as u32,
            24,
            2,
            if lane == 0 { 33 } else { 32 },
        ];
        assert_eq!(row, expected, "lane {lane}");
    }
    Ok(())
}

fn memories(Gpu { module, stream, .. }: &Gpu) -> Outcome {
    module.get_global::<f32>(c"STEP")?.copy_from(&2.0)?;
    let (system, words) = (DeviceBuffer::<f32>::zeroed(1)?, DeviceBuffer::<u32>::zeroed(3)?);
    let (out, mut total) = (DeviceBuffer::<f64>::zeroed(12)?, 0.0);
    // SAFETY: threads share memory only through atomics and across barriers.
    unsafe {
        launch!(module.memories<<<1, 48, 64, stream>>>(system.as_device_ptr(), words.as_device_ptr(), out.as_device_ptr()))
    }?;
    assert_eq!(read(&out), [-24.0, 41.0, 1.0, 0.0, 1.0, 64.0, 1.0, 8.0, 2_f32.next_up().into(), -1.0, 6.0, 4.25]);
    module.get_global::<f32>(c"TOTAL")?.copy_to(&mut total)?;
    assert_eq!((total, read(&system), read(&words)), (96.0, vec![48.0], vec![47, 48, 9]));
    Ok(())
}

pub fn speak(Gpu { module, stream, .. }: &Gpu, expected: u32) {
    CurrentContext::set_resource_limit(ResourceLimit::StackSize, 4096).unwrap();
    // SAFETY: it takes one number.
    let result = unsafe { launch!(module.speaks<<<1, 1, 0, stream>>>(expected)) }.and_then(|()| stream.synchronize());
    println!("{result:?}");
    // A failed assertion has ruined the context, which cannot be dropped.
    std::process::exit(0);
}

fn speaking(_: &Gpu) -> Outcome {
    let child = |expected| Command::new(env::current_exe()?).env(SPEAK, expected).output();
    assert_eq!(String::from_utf8(child("2")?.stdout)?, "   é is 100%s (1.5, [2])\nOk(())\n");
    let failed = child("3")?;
    let text = String::from_utf8([failed.stdout, failed.stderr].concat())?;
    for part in ["left: 2, right: 3 in speaks", "Err(AssertError)", "1 + 1 == expected", "kernels.rs:"] {
        assert!(text.contains(part), "{text}");
    }
    Ok(())
}
