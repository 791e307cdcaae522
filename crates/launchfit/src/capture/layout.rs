//! Where everything is in a replay, and what it holds before the launch.
//!
//! A *place* is the program's own address for memory. The parameters and the variables, which have no address that
//! lasts, have places above every address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use super::Capture;

pub(crate) const PARAMETERS: u64 = 1 << 59;
const VARIABLES: u64 = 1 << 60;
/// Each variable has more room than a capture has bytes.
const VARIABLE_ROOM: u64 = 1 << 36;
/// The driver maps memory in pages of this size.
const PAGE_BYTES: u64 = 2 << 20;
/// The pools of `cuMemAllocAsync` start here, and the driver keeps the page below for itself.
const POOLS: u64 = 0x3_0200_0000;
/// What is compared, and kept if it has changed, as one.
pub(super) const BLOCK_BYTES: u64 = 64 << 10;

/// What lies between and around the program's allocations. A kernel that reads a little past an array finds numbers
/// that are near zero as floats and harmless as indices, and one that writes there is seen, even if it writes zeros.
static FILLING: LazyLock<Vec<u8>> =
    LazyLock::new(|| (0..BLOCK_BYTES as u32 / 4).flat_map(|index| (index % 13 + 1).to_le_bytes()).collect());

pub(crate) fn variable_place(index: usize) -> u64 {
    VARIABLES + index as u64 * VARIABLE_ROOM
}

/// The variable that `place` is in, and how far in.
pub(super) fn variable_at(place: u64) -> Option<(usize, u64)> {
    place.checked_sub(VARIABLES).map(|above| ((above / VARIABLE_ROOM) as usize, above % VARIABLE_ROOM))
}

/// Pages that are mapped as one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub addresses: Range<u64>,
    pub is_host: bool,
}

impl Capture {
    /// The pages that hold the program's allocations, with one more on either side.
    pub(super) fn spans(&self) -> Vec<Span> {
        // Whether each page is the host's, if it holds anything.
        let mut pages = BTreeMap::<u64, Option<bool>>::new();
        for region in &self.index.regions {
            let own = region.address / PAGE_BYTES..(region.address + region.data.bytes).div_ceil(PAGE_BYTES);
            for page in own.start.saturating_sub(u64::from(own.start != POOLS / PAGE_BYTES))..=own.end {
                let is_host = pages.entry(page).or_default();
                if own.contains(&page) {
                    *is_host = Some(region.is_host && is_host.unwrap_or(true));
                }
            }
        }
        let mut spans: Vec<Span> = Vec::new();
        for (page, is_host) in pages {
            let (start, is_host) = (page * PAGE_BYTES, is_host == Some(true));
            match spans.last_mut().filter(|last| last.addresses.end == start && last.is_host == is_host) {
                Some(last) => last.addresses.end += PAGE_BYTES,
                None => spans.push(Span { addresses: start..start + PAGE_BYTES, is_host }),
            }
        }
        spans
    }

    /// The places of each variable.
    pub(super) fn variable_places(&self) -> impl Iterator<Item = Range<u64>> {
        let variables = self.index.variables.iter().enumerate();
        variables.map(|(index, variable)| variable_place(index)..variable_place(index) + variable.data.bytes)
    }

    /// Fills `into` with what was at `place` and after it when the kernel would have started.
    pub(super) fn image(&self, place: u64, into: &mut [u8]) {
        if let Some((index, _)) = variable_at(place) {
            if let Some(variable) = self.index.variables.get(index) {
                overlay(into, place, self.data(variable.data), variable_place(index));
            }
            return;
        }
        if place >= PARAMETERS {
            return overlay(into, place, self.data(self.index.arguments), PARAMETERS);
        }
        let (regions, end) = (&self.index.regions, place + into.len() as u64);
        let first = regions.partition_point(|region| region.address + region.data.bytes <= place);
        if regions.get(first).is_none_or(|region| region.address > place || region.address + region.data.bytes < end) {
            for block in place / BLOCK_BYTES..end.div_ceil(BLOCK_BYTES) {
                overlay(into, place, &FILLING, block * BLOCK_BYTES);
            }
        }
        for region in regions[first..].iter().take_while(|region| region.address < end) {
            overlay(into, place, self.data(region.data), region.address);
        }
    }

    /// The eight bytes at `place`.
    pub(super) fn word(&self, place: u64) -> u64 {
        let mut word = [0; 8];
        self.image(place, &mut word);
        u64::from_le_bytes(word)
    }
}

/// Copies as much of `bytes`, which start at `bytes_place`, as falls within `into`, which starts at `into_place`.
pub(super) fn overlay(into: &mut [u8], into_place: u64, bytes: &[u8], bytes_place: u64) {
    let start = into_place.max(bytes_place);
    let end = (into_place + into.len() as u64).min(bytes_place + bytes.len() as u64);
    if start < end {
        let within = |base: u64| (start - base) as usize..(end - base) as usize;
        into[within(into_place)].copy_from_slice(&bytes[within(bytes_place)]);
    }
}
