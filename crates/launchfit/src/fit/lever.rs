//! One change that might help, as a value: its edits, and what it does to the kernel's results.

use std::path::PathBuf;

use serde::Serialize;

use super::edit::{Edit, Source};

/// What sort of change it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[allow(missing_docs, reason = "`name` describes each")]
pub enum Kind {
    SmallerBlock,
    Release,
    LaunchBounds,
    Cap,
    Unroll,
    NoInline,
    Printf,
    Panic,
    BoundsCheck,
    Division,
    Combined,
}

impl Kind {
    /// Its `kind` in JSON.
    pub const fn name(self) -> &'static str {
        match self {
            Self::SmallerBlock => "smaller_block",
            Self::Release => "release",
            Self::LaunchBounds => "launch_bounds",
            Self::Cap => "register_cap",
            Self::Unroll => "unroll",
            Self::NoInline => "no_inline",
            Self::Printf => "printf",
            Self::Panic => "panic_path",
            Self::BoundsCheck => "bounds_check",
            Self::Division => "division",
            Self::Combined => "combined",
        }
    }

    /// What it is called in a table.
    pub const fn title(self) -> &'static str {
        match self {
            Self::SmallerBlock => "smaller block",
            Self::Release => "release build",
            Self::LaunchBounds => "launch bounds",
            Self::Cap => "register cap",
            Self::Unroll => "other unrolling",
            Self::NoInline => "less inlining",
            Self::Printf => "no printing",
            Self::Panic => "cheaper failures",
            Self::BoundsCheck => "no bounds checks",
            Self::Division => "cheaper division",
            Self::Combined => "several",
        }
    }

    /// Whether it orders the compiler to fit, at the price of spills.
    pub(super) fn is_limit(self) -> bool {
        matches!(self, Self::LaunchBounds | Self::Cap)
    }
}

/// A way in which a changed kernel does not do what it did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// It no longer prints something.
    DropsOutput,
    /// The last bits of its floats may differ.
    ChangesRounding,
    /// It no longer stops at a mistake.
    DropsCheck,
}

/// A line of the user's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Place {
    /// Relative to the current folder.
    pub file: PathBuf,
    /// Counting from 1.
    pub line: u32,
}

/// A change to how the code is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Setting {
    /// Source lines, to find the levers by. It is never part of an option.
    Lines,
    /// The assertions that `NDEBUG` leaves out, to find the kernel's block by. It is never part of an option either.
    Assertions,
    Release,
    /// Panics are recorded for the host, and print nothing.
    Report,
    /// `f32` division is approximate.
    FastDivision,
    NoAssertions,
    Cap(u32),
    /// The most threads, and the least blocks.
    Bounds(u32, Option<u32>),
    NoUnroll,
}

#[derive(Clone, Debug)]
pub(super) struct Lever {
    pub kind: Kind,
    /// What to do, as an order.
    pub what: String,
    pub effect: Option<Effect>,
    pub place: Option<Place>,
    pub edits: Vec<Edit>,
    pub setting: Option<Setting>,
    /// How many instructions it bears on. The heavier are tried first, and given up last.
    pub weight: usize,
    /// Whether it seems to move an array to the stack.
    pub moves_array: bool,
    /// Lesser forms of it, from the least.
    pub milder: Vec<Lever>,
    /// Its form for one instance of a template alone.
    pub narrowed: Option<Box<Lever>>,
}

impl Lever {
    pub fn new(kind: Kind, what: impl Into<String>) -> Self {
        Self {
            kind,
            what: what.into(),
            effect: None,
            place: None,
            edits: Vec::new(),
            setting: None,
            weight: 0,
            moves_array: false,
            milder: Vec::new(),
            narrowed: None,
        }
    }

    /// With these edits, which are shown as being on the line that has `offset`.
    pub fn editing(self, source: &Source, offset: usize, edits: impl IntoIterator<Item = Edit>) -> Self {
        let place = Some(Place { file: source.shown.clone(), line: source.line(offset) });
        Self { place, edits: edits.into_iter().collect(), ..self }
    }

    pub fn setting(self, setting: Setting) -> Self {
        Self { setting: Some(setting), ..self }
    }

    pub fn with_effect(self, effect: Effect) -> Self {
        Self { effect: Some(effect), ..self }
    }

    pub fn weighing(self, weight: usize) -> Self {
        Self { weight, ..self }
    }
}

/// All that might help one kernel.
#[derive(Debug, Default)]
pub(super) struct Levers {
    /// Ways to order the compiler to fit, of which an option has at most one. The surest is first.
    pub limits: Vec<Lever>,
    /// The limit to use if none of those works, as when a macro hides the kernel's declaration.
    pub last_resort: Option<Lever>,
    /// Ways to need fewer registers, of which an option can have any.
    pub savers: Vec<Lever>,
    /// The type of each parameter, as the source has it.
    pub parameters: Vec<String>,
    /// The line that has the kernel's launch bound, or would have.
    pub bound: Option<Place>,
    /// The threads that a `static_assert` seems to demand, and its line.
    pub asserted_threads: Option<(u32, Place)>,
    /// What could not be looked at.
    pub notes: Vec<String>,
}

/// The cap among `limits`, if they have one.
pub(super) fn cap(limits: &[(Kind, Setting)]) -> Option<u32> {
    limits.iter().find_map(|limit| if let Setting::Cap(registers) = limit.1 { Some(registers) } else { None })
}

/// Of callees that each might be left out of line, the few that are heavy enough to matter.
pub(super) fn heaviest_callees(mut callees: Vec<Lever>) -> Vec<Lever> {
    const MOST: usize = 4;
    const LEAST_INSTRUCTIONS: usize = 40;
    callees.retain(|callee| callee.weight >= LEAST_INSTRUCTIONS);
    callees.sort_by_key(|callee| std::cmp::Reverse(callee.weight));
    callees.truncate(MOST);
    callees
}
