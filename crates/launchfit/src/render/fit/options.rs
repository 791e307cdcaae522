//! The options of one kernel: their table, and what each one does.

use super::words;
use crate::fit::{Fitting, Kind, Results, Way};
use crate::render::Align::{Left, Right};
use crate::render::{Document, Table, Tone, count, number, or_unknown, percent};

/// Of the other kernels that an option changes, this many are listed unless all is asked for.
const MOST_OTHERS: usize = 5;

pub(super) fn options(document: &mut Document, fitting: &Fitting, is_full: bool) {
    if !fitting.options.is_empty() {
        document.table(table(fitting));
    }
    for (index, way) in fitting.options.iter().enumerate() {
        let (number, is_default) = (index + 1, fitting.default_option() == Some(index));
        document.paragraph(format!("{number}: {}", words::changes(&way.changes)));
        if let Some(patch) = way.patch().filter(|_| is_full || is_default) {
            let patch = String::from_utf8_lossy(&patch);
            document.detail(patch.lines().map(|line| line.trim_end().replace('\t', "    ")));
        }
        for (tone, remark) in remarks(way, fitting, is_full || is_default) {
            document.message(tone, format!("option {number} {remark}"));
        }
        if !way.others.is_empty() {
            let (tone, others) = (way.harmed().next().map_or(Tone::Note, |_| Tone::Warning), way.others.len());
            let refused = if tone == Tone::Warning { ", and `--apply` refuses it for making one worse" } else { "" };
            document.message(
                tone,
                format!("option {number} also changes {}{refused}", count(others as u64, "other kernel")),
            );
            let shown = if is_full { others } else { MOST_OTHERS };
            let unharmed = way.others.iter().filter(|other| other.harm.is_none());
            let rest = (others > shown).then(|| format!("and {} more, which --full lists", others - shown));
            document.detail(way.harmed().chain(unharmed).take(shown).map(words::other).chain(rest));
        }
    }
}

/// What else is to be said of an option. What bears only on applying it is said if it `is_shown` with its patch.
fn remarks(way: &Way, fitting: &Fitting, is_shown: bool) -> Vec<(Tone, String)> {
    let mut remarks = Vec::new();
    let effects: Vec<_> = way.effects().into_iter().map(words::consequence).collect();
    remarks.extend((!effects.is_empty()).then(|| (Tone::Warning, effects.join(", and "))));
    remarks.extend(match way.run.as_ref().map(|run| &run.results) {
        Some(Results::Wrong(how)) => Some((Tone::Error, format!("is wrong: {how}"))),
        Some(Results::Unknown(why)) => Some((Tone::Unknown, format!("may change the results: {why}"))),
        Some(Results::Same(Some(how))) if is_shown => Some((Tone::Note, format!("keeps the results: {how}"))),
        _ => None,
    });
    if way.moved_array_bytes > 0 {
        let bytes = count(way.moved_array_bytes, "byte");
        remarks.push((Tone::Warning, format!("moves {bytes} of arrays from registers to local memory")));
    }
    if let Some(most) = way.narrows_block(&fitting.verdict).filter(|_| is_shown) {
        let (most, before) = (count(most, "thread"), or_unknown(fitting.verdict.max_block));
        remarks.push((
            Tone::Warning,
            format!("refuses a block of over {most}, and today {before} launch: check your other launches"),
        ));
    }
    remarks
}

fn table(fitting: &Fitting) -> Table {
    let figures = [("registers", Right), ("spill stores", Right), ("stack", Right), ("occupancy", Right)];
    let rest: &[_] = match fitting.reference {
        Some(_) => &[("time", Right), ("speed-up", Right), ("results", Left)],
        None => &[("block", Right), ("spills in loops", Right)],
    };
    let mut table = Table::new(&[&[("", Right), ("option", Left)], &figures[..], rest].concat());
    for (way, place) in fitting.options.iter().zip(1_u32..) {
        let (verdict, kernel) = (&way.verdict, &way.verdict.kernel);
        let kinds: Vec<_> = way.kinds().into_iter().map(Kind::title).collect();
        let mut row = vec![
            number(place),
            title(&kinds),
            or_unknown(kernel.registers),
            or_unknown(kernel.all_spill_store_bytes()),
            or_unknown(kernel.stack_bytes) + if kernel.stack_is_lower_bound { "+" } else { "" },
            verdict.occupancy.map_or_else(|| "-".to_owned(), |occupancy| percent(occupancy.fraction())),
        ];
        match &fitting.reference {
            Some(reference) => {
                let ms = way.time().map(|time| time.ms);
                let results = match way.run.as_ref().map(|run| &run.results) {
                    Some(Results::Same(_)) => "same",
                    Some(Results::Wrong(_)) => "wrong",
                    _ => "unknown",
                };
                let speedup = ms.map_or("-".to_owned(), |ms| format!("{:.2}x", reference.time.ms / ms));
                row.extend([ms.map_or("-".to_owned(), words::milliseconds), speedup, results.to_owned()]);
            }
            None => {
                let depth = match way.spill_loop_depth {
                    Some(0) => "none".to_owned(),
                    Some(depth) => format!("{depth} deep"),
                    None if kernel.all_spill_store_bytes() == Some(0) => String::new(),
                    None => "-".to_owned(),
                };
                row.extend([verdict.launch.block.map_or("-".to_owned(), |block| block.to_string()), depth]);
            }
        }
        table.row(row);
    }
    table
}

/// Short enough to keep the table within 100 columns.
fn title(kinds: &[&str]) -> String {
    match kinds {
        [first, rest @ ..] if rest.len() > 1 => format!("{first} + {} more", rest.len()),
        _ => kinds.join(" + "),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_title_names_two_kinds_at_most() {
        assert_eq!([super::title(&["a", "b"]), super::title(&["a", "b", "c"])], ["a + b", "a + 2 more"]);
    }
}
