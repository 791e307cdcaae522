//! Reads `nvdisasm -c -plr -lrm narrow`: which registers are live at each instruction.
//!
//! After each instruction stands a cell such as `// |  4 ::  xv |`: a count, then a mark for each register.

use std::collections::HashMap;

use super::listing::{Line, instruction, section};

/// A set of the 256 general registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Registers([u64; 4]);

impl Registers {
    fn insert(&mut self, register: usize) {
        self.0[register / 64] |= 1 << (register % 64);
    }

    pub fn contains(self, register: usize) -> bool {
        self.0[register / 64] >> (register % 64) & 1 == 1
    }

    fn without(self, others: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !others.0[word]))
    }

    fn with(self, others: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | others.0[word]))
    }

    pub fn len(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..256).filter(move |&register| self.contains(register))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Life {
    pub live: Registers,
    pub written: Registers,
}

/// Leaves each of `empty` out of `lives` up to its first write. The result is those that nothing writes.
pub(super) fn drop_until_written(lives: &mut [Life], mut empty: Registers) -> Registers {
    for life in lives {
        empty = empty.without(life.written);
        life.live = life.live.without(empty);
    }
    empty
}

/// nvdisasm frees the registers that a `wgmma` reads as soon as it is issued, but it reads them until it is waited for.
pub(super) fn hold_until_waited_for(lives: &mut [Life], lines: &[Line<'_>]) {
    let mut held = Registers::default();
    for (number, line) in lines.iter().enumerate() {
        let own = lives[number].live;
        lives[number].live = own.with(held);
        if line.is_warp_group_product() {
            held = held.with(own.without(lives.get(number + 1).map_or(own, |next| next.live)));
        } else if line.has("DEPBAR") || matches!(line.name(), "BRA" | "EXIT") {
            held = Registers::default();
        }
    }
}

/// By section and offset.
pub(super) type Lives = HashMap<String, HashMap<u32, Life>>;

pub(super) fn parse(text: &str) -> Lives {
    let mut lives = Lives::new();
    let mut current = None;
    for line in text.lines() {
        if let Some(name) = section(line) {
            current = name.map(|name| lives.entry(name.to_owned()).or_default());
        } else if let Some(current) = &mut current
            && let Some((offset, rest)) = instruction(line)
            && let Some((code, cells)) = rest.split_once("// |")
        {
            current.insert(offset, life(cells, code.contains("CALL")));
        }
    }
    lives
}

fn life(cells: &str, is_call: bool) -> Life {
    let cell = cells.split('|').next().unwrap_or_default();
    let marks = cell.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
    let mut life = Life::default();
    for (register, mark) in (0..256).zip(marks.bytes().skip(1)) {
        // A call is also shown as writing what only lives through it, such as the accumulators around a division.
        if matches!(mark, b'^' | b'x') && !is_call {
            life.written.insert(register);
        }
        // A call is shown as writing every register that its callee may use, most of which hold nothing yet.
        if matches!(mark, b':' | b'v' | b'x') || mark == b'^' && !is_call {
            life.live.insert(register);
        }
    }
    life
}
