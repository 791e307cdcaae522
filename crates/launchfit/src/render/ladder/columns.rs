//! The columns of a ladder's table, for the terminal and the page alike.

use crate::render::{Align, number, or_unknown, percent};

use super::words::{milliseconds, outcome, predicted};
use crate::ladder::report::{Report, StepReport};

/// Where a column's figures come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    /// The compiler: the driver's in a measured run, and otherwise ptxas standing in for it.
    Compiler,
    /// The launch's own settings.
    Setting,
    /// The launch model.
    Model,
    /// The GPU.
    Run,
}

impl Basis {
    pub fn is_predicted(self, report: &Report) -> bool {
        self == Self::Model || self == Self::Compiler && !report.measured
    }
}

pub struct Column {
    pub heading: &'static str,
    pub align: Align,
    pub basis: Basis,
    text: fn(&Report, &StepReport) -> String,
}

impl Column {
    /// What it says of `step`. Of a step that the GPU cannot load, the table only says what that needs.
    pub fn cell(&self, report: &Report, step: &StepReport) -> String {
        if step.needs.is_some() && self.align == Align::Right { String::new() } else { (self.text)(report, step) }
    }
}

const fn column(heading: &'static str, align: Align, basis: Basis, text: fn(&Report, &StepReport) -> String) -> Column {
    Column { heading, align, basis, text }
}

static COLUMNS: [Column; 11] = {
    use Align::{Left, Right};
    use Basis::{Compiler, Model, Run, Setting};
    [
        column("regs", Right, Compiler, registers),
        column("stack", Right, Compiler, stack),
        column("spills", Right, Compiler, |_, step| or_unknown(step.spill_store_bytes)),
        column("max block", Right, Model, |_, step| or_unknown(step.max_block)),
        column("block", Right, Setting, |_, step| number(step.block)),
        column("occupancy", Right, Model, |_, step| or_blank(step.occupancy, percent)),
        column("predicted", Left, Model, |_, step| predicted(step)),
        column("observed", Left, Run, |_, step| or_blank(step.observed.as_deref(), outcome)),
        column("correct", Left, Run, correct),
        column("ms", Right, Run, |_, step| or_blank(step.time_ms, milliseconds)),
        column("of copy", Right, Run, |report, step| or_blank(report.copy_fraction(step), percent)),
    ]
};

/// The columns that `report` has figures for.
pub fn of(report: &Report) -> impl Iterator<Item = &'static Column> + Clone {
    let columns = COLUMNS.iter();
    columns.filter(|column| report.measured || column.basis != Basis::Run)
}

/// `168 (40, 232)` for a kernel whose warp groups move from the first count to the others.
fn registers(_: &Report, step: &StepReport) -> String {
    let moved = Vec::from_iter(step.register_moves.counts().map(number)).join(", ");
    or_unknown(step.registers) + &if moved.is_empty() { moved } else { format!(" ({moved})") }
}

fn stack(_: &Report, step: &StepReport) -> String {
    or_unknown(step.stack_bytes) + if step.stack_is_lower_bound { "+" } else { "" }
}

fn correct(_: &Report, step: &StepReport) -> String {
    let word = match step.correct {
        Some(true) if step.reference => "reference",
        Some(true) if matches!(step.judgement, Some(crate::capture::Judgement::Rounding(_))) => "rounding",
        Some(true) => "yes",
        Some(false) => "NO",
        None if step.time_ms.is_some() => "unchecked",
        None => "",
    };
    word.to_owned()
}

fn or_blank<T>(value: Option<T>, show: fn(T) -> String) -> String {
    value.map_or_else(String::new, show)
}
