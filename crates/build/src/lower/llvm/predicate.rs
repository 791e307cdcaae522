//! The kinds of comparison.

use super::ffi::same_in_c;

/// How a comparison of integers relates its left side to its right. The constants are unsigned.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Predicate(u32);

same_in_c!(Predicate);

impl Predicate {
    pub const EQUAL: Self = Self(32);
    pub const UNEQUAL: Self = Self(33);
    pub const ABOVE: Self = Self(34);
    pub const AT_LEAST: Self = Self(35);
    pub const BELOW: Self = Self(36);
    pub const AT_MOST: Self = Self(37);

    /// The one by which the left side is smaller, or with no `gap`, is not larger.
    pub fn below(gap: bool, is_signed: bool) -> Self {
        Self(if gap { Self::BELOW } else { Self::AT_MOST }.0 + if is_signed { 4 } else { 0 })
    }

    /// The signed ones follow the unsigned, in the same order.
    pub fn unsigned(self) -> Self {
        if self.0 > Self::AT_MOST.0 { Self(self.0 - 4) } else { self }
    }
}
