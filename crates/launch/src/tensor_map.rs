//! The host's side of Hopper's bulk copies.

use launchfit_device::hopper::{TensorMap, Tile};

use crate::{Error, driver};

/// Describes the row-major matrix of `bf16` at a device address, for a kernel that copies it `ROWS` rows at a time. `pitch` is
/// the number of elements from the start of one row to the next. A context of a GPU that has such copies must be current.
///
/// The matrix's memory must take each row, and also the last, to a multiple of 8 elements, because a store writes that far.
/// The map does not keep the matrix alive, so a launch that takes it is `unsafe`.
pub fn tensor_map<const ROWS: usize>(
    address: u64,
    rows: u32,
    columns: u32,
    pitch: u32,
) -> Result<TensorMap<ROWS>, Error> {
    const { assert!(matches!(ROWS, 8..=256) && ROWS.is_multiple_of(8), "a tile has from 8 to 256 rows, in eights") };
    let need = |holds: bool, what: String| if holds { Ok(()) } else { Err(Error::TensorMap(what)) };
    let is_extent = |extent: u32| (1..1 << 31).contains(&extent);
    need(
        is_extent(rows) && is_extent(columns),
        format!("from 1 to 2^31 - 1 rows and columns, not {rows} by {columns}"),
    )?;
    need(address != 0 && address.is_multiple_of(16), format!("a matrix that starts on 16 bytes, not at {address:#x}"))?;
    need(
        pitch >= columns && pitch.is_multiple_of(8),
        format!("a pitch that is a multiple of 8 from {columns}, not {pitch}"),
    )?;
    let (matrix, tile) = ([columns, rows].map(u64::from), [Tile::<ROWS>::COLUMNS, ROWS as u32]);
    // SAFETY: they are encoded for tiles of `ROWS` rows.
    driver::encode_tensor_map(address, matrix, 2 * u64::from(pitch), tile)
        .map(|words| unsafe { TensorMap::from_words(words) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn says_what_the_copy_engine_cannot_take() {
        for (address, rows, columns, pitch, cause) in [
            (256, 0, 8, 8, "rows and columns, not 0 by 8"),
            (258, 8, 8, 8, "starts on 16 bytes, not at 0x102"),
            (256, 8, 9, 9, "a multiple of 8 from 9, not 9"),
            (256, 8, 9, 8, "a multiple of 8 from 9, not 8"),
        ] {
            let error = tensor_map::<64>(address, rows, columns, pitch).unwrap_err().to_string();
            assert!(error.ends_with(cause), "{error}");
        }
    }
}
