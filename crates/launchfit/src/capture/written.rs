//! What one launch has changed: each block that differs from the capture, as its place, its size and its bytes.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::layout::BLOCK_BYTES;

/// Adds a block to the bytes that a replay hands to its judge.
pub(super) fn push(written: &mut Vec<u8>, place: u64, block: &[u8]) {
    written.extend([place, block.len() as u64].map(u64::to_le_bytes).as_flattened());
    written.extend(block);
}

/// The blocks, by their places.
pub(super) type Blocks<'a> = BTreeMap<u64, &'a [u8]>;

pub(super) fn blocks(mut written: &[u8]) -> Result<Blocks<'_>> {
    let mut blocks = Blocks::new();
    while !written.is_empty() {
        let mut next = || {
            let mut number = || Some(u64::from_le_bytes(written.split_off(..8)?.try_into().ok()?));
            let (place, bytes) = (number()?, number().filter(|&bytes| bytes <= BLOCK_BYTES)?);
            Some((place, written.split_off(..bytes as usize)?))
        };
        blocks.extend([next().context("what a replay has written is cut short")?]);
    }
    Ok(blocks)
}
