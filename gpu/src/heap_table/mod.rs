//! For each record of 20-bit keys, how often its commonest key occurs, counted in a table with a cell for every key.

use launchfit_device::prelude::*;

#[cfg(any(test, step = "malloc"))]
mod malloc;
#[cfg(any(test, step = "pool"))]
mod pool;
#[cfg(test)]
mod tests;

/// Keys in a record.
pub const RECORD_LEN: usize = 64;
const BATCH: usize = 16;
/// Counters in a table: 4 MiB. Only a key's low 20 bits count.
pub const TABLE_LEN: usize = 1 << 20;
/// The result of a record whose thread could not get a table.
pub const NO_TABLE: u32 = u32::MAX;

/// The top count of one record. The table may hold anything: only the cells that the record uses are cleared.
#[inline]
pub fn top_count(record: &[u32; RECORD_LEN], table: &[Cell<u32>; TABLE_LEN]) -> u32 {
    // Copying a batch of keys starts their loads together. The GPU may not move a load above a store to the table.
    let bins = |keys: &[u32; BATCH]| keys.map(|key| &table[key as usize % TABLE_LEN]);
    let (batches, _) = record.as_chunks();
    batches.iter().for_each(|keys| bins(keys).iter().for_each(|bin| bin.set(0)));
    let mut top = 0;
    for keys in batches {
        let bins = bins(keys);
        unroll!(BATCH, |k| {
            let count = bins[k].get() + 1;
            bins[k].set(count);
            top = top.max(count);
        });
    }
    top
}
