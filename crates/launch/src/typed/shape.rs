//! Fits a block and a grid to a launch's buffers.

use launchfit_model::Dim3;

use crate::occupancy::WARP;

/// How a kernel divides its work, by the functions that it calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// Only with loops that are right in any grid.
    Strided,
    /// By a thread's index in one line, and no argument could be a count.
    Indexed,
    /// In any other way.
    Unknown,
}

/// What a parameter says about the amount of work.
#[derive(Clone, Copy, Debug)]
pub(super) enum Extent {
    None,
    Input(u64),
    Cell,
    Cells(u64),
    Output(u64),
    /// A height.
    WarpRows(u64),
    /// A width and a height.
    BlockRows(u64, u64),
    Plane(u64, u64),
    /// The whole, and then a block's piece.
    Chunks(u64, u64),
    Tiles([u64; 2], [u64; 2]),
}

/// The block that suits the outputs, and has at most the threads of the occupancy API's.
#[inline(always)]
pub(super) fn block(suggested: Dim3, extents: impl Iterator<Item = Extent> + Clone) -> Dim3 {
    let mut threads = suggested.0[0];
    for extent in extents.clone() {
        match extent {
            Extent::WarpRows(_) | Extent::Plane(..) if threads >= WARP => threads -= threads % WARP,
            Extent::BlockRows(width, _) | Extent::Chunks(_, width) => {
                threads = threads.min(narrow(width.max(1).next_multiple_of(WARP.into())))
            }
            _ => {}
        }
    }
    if let Some([width, height]) =
        extents.clone().find_map(|extent| if let Extent::Tiles(_, tile) = extent { Some(tile) } else { None })
    {
        let along_x = threads.min(narrow(width)).max(1);
        return Dim3([along_x, (threads / along_x).min(narrow(height)), 1]);
    }
    let height =
        extents.filter_map(|extent| if let Extent::Plane(_, height) = extent { Some(height) } else { None }).max();
    match height {
        // A warp's lanes stay side by side in a row, unless the plane is too high for a grid of such blocks.
        Some(height) if threads >= WARP => {
            let rows =
                (threads / WARP).min(narrow(height)).max(narrow(height.div_ceil(MOST[1].into()))).clamp(1, threads);
            Dim3([if threads / rows >= WARP { threads / rows / WARP * WARP } else { threads / rows }, rows, 1])
        }
        _ => threads.into(),
    }
}

/// The largest grid of any GPU.
const MOST: [u32; 2] = [i32::MAX as u32, u16::MAX as u32];

/// The smallest grid of whole clusters that has a thread for each element of every output, and a team for each row or
/// tile. A kernel with no output gets one only if `work` shows what is enough. `resident` is the number of threads that fill the GPU.
#[inline(always)]
pub(super) fn grid(
    block: Dim3,
    cluster: Option<Dim3>,
    extents: impl Iterator<Item = Extent>,
    work: Work,
    resident: u64,
) -> Option<Dim3> {
    let ([block_x, block_y, _], threads) = (block.0.map(|extent| u64::from(extent.max(1))), block.count().max(1));
    let (mut written, mut read, mut has_output, mut has_cells, mut plane) = (None, None, false, false, [1, 1]);
    for extent in extents {
        has_cells |= matches!(extent, Extent::Cell | Extent::Cells(_));
        let (most, blocks) = match extent {
            Extent::None | Extent::Cell => continue,
            Extent::Input(len) => (&mut read, len.div_ceil(threads)),
            Extent::Cells(len) | Extent::Output(len) => (&mut written, len.div_ceil(threads)),
            Extent::WarpRows(height) => (&mut written, height.div_ceil(threads.div_ceil(WARP.into()))),
            Extent::BlockRows(_, height) => (&mut written, height),
            Extent::Chunks(len, each) => (&mut written, len.div_ceil(each)),
            Extent::Tiles(whole, tile) => {
                plane = [0, 1].map(|axis| plane[axis].max(whole[axis].div_ceil(tile[axis])));
                (&mut written, 0)
            }
            Extent::Plane(width, height) => {
                plane = [plane[0].max(width.div_ceil(block_x)), plane[1].max(height.div_ceil(block_y))];
                (&mut written, 0)
            }
        };
        *most = Some(blocks).max(*most);
        has_output |= !matches!(extent, Extent::Input(_) | Extent::Cells(_));
    }
    let blocks = match if block_x == threads { work } else { Work::Unknown } {
        Work::Indexed if has_cells || !has_output => written.max(read),
        _ if has_output => written,
        Work::Strided => Some((resident / threads).max(1)),
        _ => None,
    }?;
    // Only a kernel that loops can have more work than this, and a launch of any other is refused.
    let along_x = if plane[1] == 1 { blocks } else { blocks.div_ceil(plane[1]) }.min(MOST[0].into());
    let mut grid = [narrow(along_x.max(plane[0])), narrow(plane[1]), 1];
    for (extent, step) in grid.iter_mut().zip(cluster.map_or([0; 3], |cluster| cluster.0)) {
        *extent = extent.checked_next_multiple_of(step).unwrap_or(*extent);
    }
    Some(Dim3(grid))
}

#[inline]
fn narrow(count: u64) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(suggested: u32, extents: &[Extent]) -> Option<([u32; 3], [u32; 3])> {
        let block = block(suggested.into(), extents.iter().copied());
        Some((block.0, grid(block, None, extents.iter().copied(), Work::Indexed, 0)?.0))
    }

    #[test]
    fn each_kind_of_output_gives_its_shape() {
        use Extent::*;
        assert_eq!(shape(640, &[Input(9000), Output(641)]), Some(([640, 1, 1], [2, 1, 1])));
        assert_eq!(shape(640, &[Input(9000), Cells(256)]), Some(([640, 1, 1], [15, 1, 1])));
        assert_eq!(shape(640, &[Input(9000), Cell, Output(1)]), Some(([640, 1, 1], [15, 1, 1])));
        assert_eq!(grid(64.into(), Option::None, [Cell].into_iter(), Work::Strided, 6400), Some(100.into()));
        assert_eq!(grid((8, 8).into(), Option::None, [Cells(99)].into_iter(), Work::Indexed, 6400), Option::None);
        assert_eq!(shape(640, &[Output(0)]), Some(([640, 1, 1], [1, 1, 1])));
        assert_eq!(shape(100, &[WarpRows(7)]), Some(([96, 1, 1], [3, 1, 1])));
        assert_eq!(shape(1024, &[BlockRows(100, 7)]), Some(([128, 1, 1], [7, 1, 1])));
        assert_eq!(shape(1024, &[Plane(100, 70)]), Some(([32, 32, 1], [4, 3, 1])));
        assert_eq!(shape(1024, &[Plane(5000, 1)]), Some(([1024, 1, 1], [5, 1, 1])));
        assert_eq!(shape(1024, &[Input(9000), Chunks(2001, 100)]), Some(([128, 1, 1], [21, 1, 1])));
        assert_eq!(shape(640, &[Tiles([100, 70], [64, 32])]), Some(([64, 10, 1], [2, 3, 1])));
        assert_eq!(shape(640, &[Tiles([0, 0], [8, 4])]), Some(([8, 4, 1], [1, 1, 1])));
        assert_eq!(shape(1024, &[None]), Option::None);
    }

    #[test]
    fn a_plane_and_an_output_are_both_covered_by_a_legal_shape() {
        let sizes = [0, 1, 3, 31, 33, 1000, 65_537, 3_000_000];
        for suggested in [1, 20, 32, 100, 640, 1024] {
            for (width, height, len) in
                sizes.iter().flat_map(|&a| sizes.iter().flat_map(move |&b| sizes.map(|c| (a, b, c))))
            {
                let (block, grid) = shape(suggested, &[Extent::Plane(width, height), Extent::Output(len)]).unwrap();
                let [x, y] = [0, 1].map(|axis| u64::from(block[axis]) * u64::from(grid[axis]));
                assert!(x >= width && y >= height && x * y >= len, "{block:?} {grid:?}");
                assert!((1..=suggested).contains(&(block[0] * block[1])), "{block:?}");
                assert!(
                    grid[1] <= MOST[1] || suggested < WARP || height > 32 * u64::from(MOST[1]) && suggested < 64,
                    "{height} {grid:?}"
                );
            }
        }
    }
}
