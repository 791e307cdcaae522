//! Sizes and positions in three dimensions.

use core::fmt;

/// The size of a block or a grid, made from `x`, `(x, y)` or `(x, y, z)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape(pub(crate) [u32; 3]);

impl Shape {
    pub(super) const ONE: Self = Self([1; 3]);

    pub(super) fn is_within(self, limits: [u32; 3]) -> bool {
        self.0.into_iter().zip(limits).all(|(size, limit)| (1..=limit).contains(&size))
    }

    pub(super) fn count(self) -> u64 {
        self.0.into_iter().map(u64::from).product()
    }

    /// Where the member numbered `index` is, counting along x first.
    pub(super) fn position(self, index: u64) -> Position {
        let (width, height) = (u64::from(self.0[0]), u64::from(self.0[1]));
        Position([(index % width) as u32, (index / width % height) as u32, (index / width / height) as u32])
    }
}

impl From<u32> for Shape {
    fn from(x: u32) -> Self {
        Self([x, 1, 1])
    }
}

impl From<(u32, u32)> for Shape {
    fn from((x, y): (u32, u32)) -> Self {
        Self([x, y, 1])
    }
}

impl From<(u32, u32, u32)> for Shape {
    fn from(sizes: (u32, u32, u32)) -> Self {
        Self(sizes.into())
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "{x}x{y}x{z}")
    }
}

/// A thread's place in its block, or a block's in the grid.
#[derive(Clone, Copy)]
pub(crate) struct Position(pub(crate) [u32; 3]);

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(f, "({x}, {y}, {z})")
    }
}
