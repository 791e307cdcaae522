//! What a Rust kernel demands of its launch, beyond what the driver knows.
//!
//! `launchfit-build` writes it into the module as `launchfit_demands_KERNEL`, an array of `u32`. The first three are the one
//! block that the kernel takes, or zeros. Each pair after those is an output that needs a thread for each element: its
//! number of dimensions, and the index of its first extent among the arguments. A kernel that also loops over an output does not
//! show which is which. Its outputs have 0 dimensions here, and the shortest needs the threads.
//!
//! An output that needs a block for each tile has 2 more than its dimensions, and its pair is followed by the tile's width and
//! height.

use std::ffi::CString;

use launchfit_model::{Dim3, Launch};

use crate::Error;
use crate::arguments::Arguments;
use crate::driver::Function;

#[derive(Debug, Default)]
pub(crate) struct Demands {
    pub block: Option<[u32; 3]>,
    outputs: Vec<[u32; 2]>,
    /// Each with its tile.
    tiled: Vec<([u32; 2], [u32; 2])>,
}

impl Demands {
    pub fn of(function: Function, symbol: &str) -> Result<Self, Error> {
        let name = CString::new(format!("launchfit_demands_{symbol}")).unwrap_or_default();
        let bytes = function.variable(&name)?.map_or(Ok(Vec::new()), |variable| variable.read())?;
        let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        Ok(Self::read(&words).unwrap_or_default())
    }

    fn read(words: &[u32]) -> Option<Self> {
        let (&block, rest) = words.split_first_chunk()?;
        let mut demands = Self { block: Some(block).filter(|block| !block.contains(&0)), ..Self::default() };
        let mut pairs = rest.as_chunks().0.iter().copied();
        while let Some([dimensions, index]) = pairs.next() {
            match dimensions {
                ..=2 => demands.outputs.push([dimensions, index]),
                _ => demands.tiled.push(([dimensions - 2, index], pairs.next().filter(|tile| !tile.contains(&0))?)),
            }
        }
        Some(demands)
    }

    /// Refuses a launch that would leave elements of an output unwritten. `kernel` gives its name.
    ///
    /// # Safety
    /// The arguments have the parameters' types.
    #[inline]
    pub unsafe fn check(
        &self,
        kernel: impl FnOnce() -> String,
        launch: &Launch,
        arguments: &Arguments<'_>,
    ) -> Result<(), Error> {
        let Some((Dim3(block), Dim3(grid))) = launch.block.zip(launch.grid) else {
            return Ok(());
        };
        // The driver takes a block of one thread to mean the kernel's own.
        let block = self.block.unwrap_or(block);
        let [x, y, z] = [0, 1, 2].map(|axis| u64::from(block[axis]) * u64::from(grid[axis]));
        // SAFETY: the kernel takes its extents there.
        let argument = |index: u32| unsafe { arguments.length(index as usize) }.unwrap_or(0);
        for &[dimensions, index] in &self.outputs {
            let shortest = || self.outputs.iter().filter(|it| it[0] == 0).map(|it| argument(it[1])).min().unwrap_or(0);
            let all = [x.saturating_mul(y).saturating_mul(z), 1];
            let (elements, threads) = match dimensions {
                0 => ([shortest(), 1], all),
                1 => ([argument(index), 1], all),
                _ => ([argument(index), argument(index + 1)], [x, y]),
            };
            if (threads[0] < elements[0] || threads[1] < elements[1]) && !elements.contains(&0) {
                return Err(Error::Uncovered { kernel: kernel(), elements, threads });
            }
        }
        for &([dimensions, index], tile) in &self.tiled {
            let along = |axis: u32| argument(index + axis).div_ceil(tile[axis as usize].into());
            let (tiles, blocks) = match dimensions {
                1 => ([along(0), 1], [Dim3(grid).count(), 1]),
                _ => ([along(0), along(1)], [grid[0].into(), grid[1].into()]),
            };
            if (blocks[0] < tiles[0] || blocks[1] < tiles[1]) && !tiles.contains(&0) {
                return Err(Error::TooFewBlocks { kernel: kernel(), tiles, blocks });
            }
        }
        Ok(())
    }
}
