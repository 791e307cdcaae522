//! How much of a long report to show.

/// How much of a long report to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// All of it.
    Full,
    /// What fits in the 65,536 characters of a pull request's comment.
    Comment,
    /// What can be read at a glance in a terminal with this many columns.
    Screen(usize),
}

impl Length {
    /// The most rows in a table.
    pub(super) fn rows(self) -> usize {
        match self {
            Self::Full => usize::MAX,
            Self::Comment => 30,
            Self::Screen(_) => 7,
        }
    }

    /// The most verdicts with their arithmetic.
    pub(super) fn verdicts(self) -> usize {
        match self {
            Self::Full => usize::MAX,
            Self::Comment => 5,
            Self::Screen(_) => 3,
        }
    }

    /// Whether a line of which `taken` columns are spoken for leaves a name too little.
    pub(super) fn is_tight(self, taken: usize) -> bool {
        self.room(taken) < 40
    }

    /// The room for a name in a list of every kernel. People look kernels up there, so a line may rather run over.
    pub(super) fn room_in_a_list(self) -> usize {
        const FIGURES: usize = 60;
        self.room(FIGURES).max(48)
    }

    /// The room for a name, in a line of which `taken` columns are spoken for.
    pub(super) fn room(self, taken: usize) -> usize {
        match self {
            Self::Full => usize::MAX / 2,
            Self::Comment => 100,
            Self::Screen(columns) => columns.saturating_sub(taken).clamp(24, 90),
        }
    }
}
