//! Finds what could be a pointer in bytes whose types are not known. A number that only looks like one saves too much.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

/// Up to this size, bytes can be a packed struct, so a pointer is looked for at every offset.
const PACKED_BYTES: usize = 16 << 10;
/// The driver starts each allocation at a multiple of this, so in an array one address stands for that many.
const ALIGNMENT: u64 = 256;
/// The addresses that a GPU's memory can have.
const ADDRESSES: Range<u64> = 1 << 32..1 << 48;

/// What the process has at some addresses.
struct Mapping {
    addresses: Range<u64>,
    /// Whether it is memory that the host can read, and not the driver's or a reservation.
    is_ordinary: bool,
}

pub struct Pointers {
    maps: Vec<Mapping>,
    /// The addresses of the module's variables, in order.
    variables: Vec<Range<u64>>,
    asked: HashSet<u64>,
    /// The addresses to ask the driver about.
    waiting: BTreeSet<u64>,
    /// The places of the pointers to variables.
    pub links: Vec<u64>,
}

impl Pointers {
    /// `maps` is the text of the process's `/proc/self/maps`, which has the driver's reservations too.
    pub fn new(maps: &str, mut variables: Vec<Range<u64>>) -> Self {
        let mapping = |line: &str| {
            let (start, end) = line.split(' ').next()?.split_once('-')?;
            let addresses = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
            Some(Mapping { addresses, is_ordinary: line.contains(" r") && !line.contains("/dev/nvidia") })
        };
        variables.sort_by_key(|variable| variable.start);
        let maps = maps.lines().filter_map(mapping).collect();
        Self { maps, variables, asked: HashSet::new(), waiting: BTreeSet::new(), links: Vec::new() }
    }

    /// Looks through `bytes`, which start at `place`.
    pub fn scan(&mut self, place: u64, bytes: &[u8]) {
        if bytes.len() <= PACKED_BYTES {
            for (place, word) in (place..).zip(bytes.array_windows()) {
                let value = u64::from_le_bytes(*word);
                if (ADDRESSES.contains(&value) || self.mapping(value).is_some()) && !self.links_to(place, value) {
                    self.ask(value);
                }
            }
            return;
        }
        let skipped = place.next_multiple_of(8) - place;
        let (words, mut index, mut last) = (bytes[skipped as usize..].as_chunks::<8>().0, 0, 0);
        // A gigabyte passes through this loop, also where nothing is optimised.
        while index < words.len() {
            if let [.., fifth, sixth, 0, 0] = words[index]
                && fifth | sixth != 0
            {
                let value = u64::from_le_bytes(words[index]);
                if !self.links_to(place + skipped + 8 * index as u64, value) && value / ALIGNMENT != last {
                    last = value / ALIGNMENT;
                    if self.maps.is_empty() || self.mapping(value).is_some() {
                        self.ask(last * ALIGNMENT);
                    }
                }
            }
            index += 1;
        }
    }

    /// The ascending addresses that have been found since the last call.
    pub fn take(&mut self) -> Vec<u64> {
        std::mem::take(&mut self.waiting).into_iter().collect()
    }

    /// Every address that has been found.
    pub fn all(&self) -> impl Iterator<Item = u64> {
        self.asked.iter().copied()
    }

    /// Whether the host has ordinary memory at `address`, or else something, or with `None` nothing.
    pub fn is_ordinary(&self, address: u64) -> Option<bool> {
        self.mapping(address).filter(|_| address >= ADDRESSES.start).map(|mapping| mapping.is_ordinary)
    }

    fn ask(&mut self, address: u64) {
        if self.asked.insert(address) {
            self.waiting.insert(address);
        }
    }

    fn mapping(&self, address: u64) -> Option<&Mapping> {
        let next = self.maps.get(self.maps.partition_point(|mapping| mapping.addresses.end <= address));
        next.filter(|mapping| mapping.addresses.start <= address)
    }

    /// Takes note of the pointer at `place` if it leads into a variable, or just past one.
    fn links_to(&mut self, place: u64, value: u64) -> bool {
        let below = &self.variables[..self.variables.partition_point(|variable| variable.start <= value)];
        let is_link = below.last().is_some_and(|variable| value <= variable.end);
        self.links.extend(is_link.then_some(place));
        is_link
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_pointers_in_packed_structs_and_in_large_tables() {
        let (array, variable) = (0x7f00_0000_0410_u64, 0x7f00_0100_0000);
        let maps = "7f0000000000-7f0002000000 ---p 00000000 00:00 0\n";
        let mut pointers = Pointers::new(maps, Vec::from_iter(Some(variable..variable + 16)));
        pointers.scan(100, &[&[0xff; 3][..], &array.to_le_bytes()].concat());
        assert!(pointers.take().contains(&array));

        let mut table = vec![0x5000_0000_0000; PACKED_BYTES];
        (table[5], table[9], table[10]) = (array + 4096, variable + 16, variable + 17 + ALIGNMENT);
        pointers.scan(1 << 20, table.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>().as_slice());
        assert_eq!(pointers.take(), [0x7f00_0000_1400, variable + ALIGNMENT]);
        assert_eq!(pointers.links, [(1 << 20) + 72]);
    }
}
