//! A table of kernels that stays readable however many there are.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use super::Align::{self, Code, Left};
use super::names::{function, shorten, tail};
use super::{Document, Length, Table, number};
use crate::Arch;
use crate::load::Id;
use crate::model::select::family;

/// A kernel, and its cells after the name and the architecture.
pub(super) type Row<'a> = (&'a Id, Vec<String>);

/// Adds a table under a heading, or nothing if there are no rows. The gravest rows must come first.
///
/// If there are too many, equal rows of several architectures become one. Then so do the instances of a template, with
/// the cells of the first.
pub(super) fn section(
    document: &mut Document,
    length: Length,
    heading: &str,
    columns: &[(&str, Align)],
    rows: &[Row<'_>],
) {
    if rows.is_empty() {
        return;
    }
    let mut groups: Vec<Vec<_>> = rows.iter().map(|row| vec![row]).collect();
    if groups.len() > length.rows() {
        groups = group(rows, |(id, cells)| (&id.module, &id.name, cells));
    }
    let is_by_family = groups.len() > length.rows();
    if is_by_family {
        groups = group(rows, |(id, _)| family(&id.name));
    }
    let hidden = groups.split_off(groups.len().min(length.rows()));

    let modules: BTreeSet<_> = groups.iter().flatten().filter_map(|(id, _)| id.module.as_deref()).collect();
    let has_modules =
        modules.len() > usize::from(is_by_family || matches!(length, Length::Screen(_)) && rows.len() > length.rows());
    let mut columns = [&[("kernel", Code), ("arch", Left)], columns].concat();
    let line = |group: &Vec<&Row<'_>>| {
        [vec![String::new(), archs(group.iter().filter_map(|(id, _)| id.arch))], group[0].1.clone()].concat()
    };
    let mut lines: Vec<_> = groups.iter().map(line).collect();
    let longest = groups.iter().map(|group| group[0].0.name.chars().count()).max().unwrap_or(0);
    if length.is_tight(taken(&columns, &lines)) && length.room(taken(&columns, &lines)) < longest {
        narrow(&mut columns, &mut lines);
    }
    if has_modules {
        let room = length.room(taken(&columns, &lines)) / 2;
        columns.insert(0, ("module", Code));
        lines.iter_mut().zip(&groups).for_each(|(line, group)| line.insert(0, module(group, room)));
    }
    let room = length.room(taken(&columns, &lines));
    let names: Vec<_> = groups.iter().map(|group| instances(group.iter().map(|(id, _)| &*id.name))).collect();
    let short = shorten(names.iter().filter(|names| names.len() == 1).flatten().copied(), room);

    let mut table = Table::new(&columns);
    for (mut line, names) in lines.into_iter().zip(&names) {
        line[usize::from(has_modules)] = label(names, &short, room);
        table.row(line);
    }
    document.heading(heading).table(table);
    if !hidden.is_empty() {
        document.paragraph(format!("and {} more", number(hidden.len() as u64)));
    }
}

/// The width of a table, without its kernels' names.
fn taken(columns: &[(&str, Align)], lines: &[Vec<String>]) -> usize {
    let width =
        |index: usize| lines.iter().map(|line| line[index].chars().count()).fold(columns[index].0.len(), usize::max);
    (0..columns.len()).map(|index| width(index) + 2).sum::<usize>() - "kernel  ".len()
}

/// Shortens the headings, and drops the figures that are unknown, or that stay the same while others change.
fn narrow(columns: &mut Vec<(&str, Align)>, lines: &mut [Vec<String>]) {
    let changes = |cell: &String| cell.contains('→') || cell.contains("refused") || cell.contains("launches");
    let is_diff = lines.iter().flatten().any(changes);
    for index in (2..columns.len()).rev() {
        columns[index].0 = columns[index].0.trim_start_matches("largest ").trim_start_matches("best ");
        if lines.iter().all(|line| line[index] == "-" || is_diff && !changes(&line[index])) {
            columns.remove(index);
            lines.iter_mut().for_each(|line| drop(line.remove(index)));
        }
    }
}

/// The file of some rows, or how many there are.
fn module(group: &[&Row<'_>], room: usize) -> String {
    let modules: BTreeSet<_> = group.iter().filter_map(|(id, _)| id.module.as_deref()).collect();
    match modules.first() {
        Some(module) if modules.len() == 1 => tail(module, room),
        Some(_) => format!("{} files", modules.len()),
        None => String::new(),
    }
}

/// The different names among `names`.
pub(super) fn instances<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The `short` form of one name, or the family of several with their number.
pub(super) fn label(names: &[&str], short: &HashMap<&str, String>, room: usize) -> String {
    match names {
        [name] => short[name].clone(),
        _ => {
            let suffix = format!("<…> ×{}", names.len());
            function(family(names[0]), room.saturating_sub(suffix.chars().count())) + &suffix
        }
    }
}

/// The items with equal keys, in the order of their first.
pub(super) fn group<'a, T, K: Hash + Eq>(items: &'a [T], key: impl Fn(&'a T) -> K) -> Vec<Vec<&'a T>> {
    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for item in items {
        let place = *places.entry(key(item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(item);
    }
    groups
}

/// `sm_80`, `sm_80,86`, or for many their number.
pub(super) fn archs(archs: impl Iterator<Item = Arch>) -> String {
    let names: Vec<_> = archs.collect::<BTreeSet<_>>().iter().map(Arch::to_string).collect();
    match names.len() {
        0 => "-".to_owned(),
        1 | 2 => names.join(",").replace(",sm_", ","),
        many => format!("{many} archs"),
    }
}
