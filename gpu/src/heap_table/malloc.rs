//! The table is far too large for a stack, so each thread takes one from the device's `malloc`.
//! The host must raise the heap limit to cover them all, and the driver claims that much at the launch.

use launchfit_device::heap::HeapSlice;
use launchfit_device::prelude::*;

use super::{NO_TABLE, RECORD_LEN, TABLE_LEN};

#[kernel]
pub fn top_counts(records: &[[u32; RECORD_LEN]], tops: Output<u32>) {
    let memory = HeapSlice::<u32>::new(TABLE_LEN);
    let table = memory.as_ref().and_then(|memory| memory.cells().first_chunk());
    for (r, top) in tops {
        *top = table.map_or(NO_TABLE, |table| super::top_count(&records[r], table));
    }
}
