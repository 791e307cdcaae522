//! Makes a kernel's launches on the GPU.

use std::ffi::c_void;
use std::fmt::Write;

use anyhow::Result;
use cust::prelude::*;

use super::launch::{LONG_BYTES, Launch, Outcome, SHORT, noise};

/// The same PTX with two changes. A trap would ruin the process for CUDA, so a thread that panics counts itself and exits. And the
/// block's index and the grid include the blocks that a launch skips.
pub fn counting_panics(ptx: &str) -> String {
    let mut text = String::new();
    for line in ptx.lines() {
        let _ = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [".address_size", _] => {
                writeln!(text, "{line}\n.visible .global .u32 panics;\n.visible .const .u32 skipped;")
            }
            ["trap;", ..] => writeln!(text, "red.global.add.u32 [panics], 1;\nexit;"),
            ["mov.u32", register, "%ctaid.x;" | "%nctaid.x;"] => writeln!(
                text,
                "{line}\n{{ .reg .u32 %more; ld.const.u32 %more, [skipped]; add.u32 {register} {register} %more; }}"
            ),
            _ => writeln!(text, "{line}"),
        };
    }
    text
}

/// The long memory and the short one on the GPU.
pub struct Arrays([DeviceBuffer<u8>; 2]);

impl Arrays {
    pub fn new() -> Result<Self> {
        let long = DeviceBuffer::zeroed(LONG_BYTES)?;
        for (at, bytes) in noise() {
            long.index(at..at + bytes.len()).copy_from(&bytes)?;
        }
        Ok(Self([long, DeviceBuffer::from_slice(&SHORT)?]))
    }

    /// Says how the first launch that has another outcome differs. `run` runs the kernel to its end.
    pub fn difference(
        &mut self,
        module: &Module,
        launches: &[(Launch, Outcome)],
        run: impl Fn([u32; 3], [u32; 3], &[*mut c_void]) -> Result<()>,
    ) -> Result<Option<String>> {
        let (mut panics, mut skipped) = (module.get_global::<u32>(c"panics")?, module.get_global::<u32>(c"skipped")?);
        let mut short = SHORT.clone();
        for (launch, right) in launches {
            let (mut words, mut count) = (launch.words(self.0.each_ref().map(|it| it.as_device_ptr().as_raw())), 0);
            self.0[1].copy_from(&SHORT[..])?;
            panics.copy_from(&count)?;
            skipped.copy_from(&launch.skipped)?;
            run(launch.grid, launch.block, &words.each_mut().map(|word| std::ptr::from_mut(word).cast()))
                .map_err(|why| why.context(format!("{launch:?}")))?;
            panics.copy_to(&mut count)?;
            self.0[1].copy_to(&mut short[..])?;
            let found = Outcome::new(count, &short);
            if found != *right {
                return Ok(Some(launch.difference(found, right)));
            }
        }
        Ok(None)
    }
}
