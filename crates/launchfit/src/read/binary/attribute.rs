//! The records of a cubin's `.nv.info` and `.nv.compat` sections. `cuobjdump -elf` prints them as `EIATTR_...`.

use super::{u16_at, u32_at};
use crate::read::Error;

// In the module's section. Each holds a symbol's index and a number.
pub(super) const FRAME_SIZE: u8 = 0x11;
pub(super) const MIN_STACK_SIZE: u8 = 0x12;
pub(super) const REGCOUNT: u8 = 0x2f;

// In a function's section.
pub(super) const MAX_THREADS: u8 = 0x05;
pub(super) const EXTERNS: u8 = 0x0f;
pub(super) const REQNTID: u8 = 0x10;
pub(super) const CBANK_PARAM_SIZE: u8 = 0x19;
pub(super) const CTA_PER_CLUSTER: u8 = 0x3d;
pub(super) const EXPLICIT_CLUSTER: u8 = 0x3e;
pub(super) const MAX_CLUSTER_RANK: u8 = 0x3f;
pub(super) const NUM_BARRIERS: u8 = 0x4c;
pub(super) const REG_RECONFIG: u8 = 0x54;
pub(super) const ANNOTATIONS: u8 = 0x55;
pub(super) const BLOCKS_ARE_CLUSTERS: u8 = 0x5b;

// In `.nv.compat`.
pub(super) const ACCELERATOR_TARGET: u8 = 0x09;

/// The format of a record whose 16-bit field is the length of what follows. In the others it is the value.
const SIZED: u8 = 4;

pub(super) struct Attribute<'a> {
    pub tag: u8,
    /// The value of a record that holds a single small number.
    pub short: u16,
    pub payload: &'a [u8],
}

impl Attribute<'_> {
    pub(super) fn words(&self) -> impl Iterator<Item = u32> {
        self.payload.as_chunks().0.iter().copied().map(u32::from_le_bytes)
    }

    /// The first `N` words, which a record of this kind must have.
    pub(super) fn first<const N: usize>(&self) -> Result<[u32; N], Error> {
        let mut words = [0; N];
        for (index, word) in words.iter_mut().enumerate() {
            *word = u32_at(self.payload, index * 4).ok_or(DAMAGED)?;
        }
        Ok(words)
    }
}

const DAMAGED: Error = Error::Corrupt("a cubin's attributes are damaged");

pub(super) fn parse(mut data: &[u8]) -> Result<Vec<Attribute<'_>>, Error> {
    let mut attributes = Vec::new();
    while !data.is_empty() {
        let short = u16_at(data, 2).ok_or(DAMAGED)?;
        let length = match data[0] {
            SIZED => short.into(),
            0..SIZED => 0,
            _ => return Err(DAMAGED),
        };
        let (payload, rest) = data[4..].split_at_checked(length).ok_or(DAMAGED)?;
        attributes.push(Attribute { tag: data[1], short, payload });
        data = rest;
    }
    Ok(attributes)
}
