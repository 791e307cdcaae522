//! Long names, cut to what tells them apart.

use std::collections::{BTreeSet, HashMap};

use super::{Document, Length, Table, Tone};
use crate::Verdict;
use crate::model::select::{family, without_parameters, without_releases};

pub(super) const WHOLE: &str = "long names are cut to what tells them apart; --full shows them whole";

/// A short form of each of `names`, of about `width` characters at most. Different names stay different.
pub(super) fn shorten<'a>(names: impl IntoIterator<Item = &'a str>, width: usize) -> HashMap<&'a str, String> {
    let names: BTreeSet<_> = names.into_iter().collect();
    let mut families: HashMap<_, Vec<_>> = HashMap::new();
    names.iter().for_each(|&name| families.entry(family(name)).or_default().push(name));
    let mut short = HashMap::new();
    for (family, instances) in &families {
        let bare: BTreeSet<_> = instances.iter().map(|name| without_parameters(name)).collect();
        // Overloads differ only in their parameters.
        let cut = |name: &'a str| if bare.len() < instances.len() { name } else { without_parameters(name) };
        let rests: Vec<_> =
            instances.iter().map(|name| cut(name).split_once(family).map_or("", |parts| parts.1)).collect();
        // Arguments tell more than namespaces do.
        let own = family.rsplit("::").next().unwrap_or(family).chars().count();
        let is_short = |rest: &&str| own + rest.chars().count() <= width;
        let rests = if rests.iter().all(is_short) {
            rests.into_iter().map(str::to_owned).collect()
        } else {
            differences(&rests)
        };
        for (&name, rest) in instances.iter().zip(rests) {
            let room = width.saturating_sub(rest.chars().count()).max(own.min(width * 2 / 3));
            let path = function(family, room);
            let rest = clip(&rest, width.saturating_sub(path.chars().count()));
            short.insert(name, if name.chars().count() <= width { name.to_owned() } else { path + &rest });
        }
    }
    let mut uses = HashMap::new();
    for name in names {
        let text = short.entry(name).or_default();
        let number = *uses.entry(text.clone()).and_modify(|count| *count += 1).or_insert(1);
        if number > 1 {
            *text += &format!(" #{number}");
        }
    }
    short
}

/// `verdicts`, with their kernels' names shortened.
pub(super) fn shortened<'a>(
    verdicts: impl Iterator<Item = &'a Verdict> + Clone,
    width: usize,
) -> impl Iterator<Item = Verdict> {
    let short = shorten(verdicts.clone().map(|verdict| verdict.kernel.name.as_str()), width);
    verdicts.map(move |whole| {
        let mut verdict = whole.clone();
        verdict.kernel.name.clone_from(&short[whole.kernel.name.as_str()]);
        verdict
    })
}

/// Each text, with `…` for the words that all of them have in the same place.
fn differences(texts: &[&str]) -> Vec<String> {
    let words: Vec<Vec<_>> =
        texts.iter().map(|text| text.split_inclusive([',', '<', '>', '(', ')']).collect()).collect();
    let first = &words[0];
    let is_common = |index: usize| words.iter().all(|other| other.get(index) == first.get(index));
    let start = (0..first.len()).take_while(|&index| is_common(index)).count();
    let is_shared =
        |back: &usize| words.iter().all(|other| other.iter().rev().nth(*back) == first.iter().rev().nth(*back));
    let end = (0..first.len()).take_while(is_shared).count();
    let is_aligned = words.iter().all(|other| other.len() == first.len());
    let common: Vec<_> = (0..first.len()).map(|index| is_aligned && is_common(index)).collect();
    let differing = |own: &Vec<&str>| {
        let mut text = String::new();
        for (index, word) in own.iter().enumerate() {
            match index < start || index + end >= own.len() || common.get(index) == Some(&true) {
                true if text.ends_with('…') => {}
                true => text.push('…'),
                false => text += word.trim_start().rsplit("::").next().unwrap_or(word),
            }
        }
        if own.is_empty() { text } else { format!("<{}>", text.trim_start_matches('<').trim_end_matches(['>', ' '])) }
    };
    words.iter().map(differing).collect()
}

/// A function's name, with as much of its namespaces as fits.
pub(super) fn function(family: &str, width: usize) -> String {
    let whole = without_releases(family);
    let parts: Vec<_> = whole.split("::").filter(|&part| part != "(anonymous namespace)").collect();
    let mut paths = (0..parts.len()).map(|start| parts[start..].join("::"));
    paths.find(|path| path.chars().count() <= width).unwrap_or_else(|| clip(parts.last().unwrap_or(&family), width))
}

/// The end of a path.
pub(super) fn tail(path: &str, width: usize) -> String {
    match path.chars().count().saturating_sub(width) {
        0 => path.to_owned(),
        excess => ['…'].into_iter().chain(path.chars().skip(excess + 1)).collect(),
    }
}

/// The two ends of `text`.
pub(super) fn clip(text: &str, width: usize) -> String {
    let (chars, end): (Vec<_>, _) = (text.chars().collect(), width.saturating_sub(1) / 2);
    match chars.len() > width {
        true => chars[..end].iter().chain(&['…']).chain(&chars[chars.len() - end..]).collect(),
        false => text.to_owned(),
    }
}

/// `table`, with the names in its first column cut to fit `length`, and a note if any were.
pub(super) fn fitted(mut table: Table, length: Length) -> Document {
    let whole: Vec<_> = table.first_column().map(std::mem::take).collect();
    let short = shorten(whole.iter().map(String::as_str), length.room_in_a_list());
    table.first_column().zip(&whole).for_each(|(cell, name)| cell.clone_from(&short[name.as_str()]));
    let mut document = Document::new();
    document.table(table);
    if short.iter().any(|(whole, short)| whole != short) {
        document.message(Tone::Note, WHOLE);
    }
    document
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_keep_the_arguments_that_differ() {
        let name = |kind, size| format!("void ns::fold<{kind}, ns::Policy<ns::Layout, ns::Order>, {size}, true>(int*)");
        let names = [name("float", 4), name("double", 4), name("double", 8), "blur(int)".to_owned()];
        let short = shorten(names.iter().map(String::as_str), 30);
        let short = names.each_ref().map(|name| short[name.as_str()].as_str());
        assert_eq!(short, ["ns::fold<…float,…4,…>", "ns::fold<…double,…4,…>", "ns::fold<…double,…8,…>", "blur(int)"]);
    }

    #[test]
    fn namespaces_go_before_arguments() {
        let name = "void at::native::(anonymous namespace)::pool<double, int>(double*)";
        assert_eq!(
            [30, 20].map(|width| shorten([name], width)[name].clone()),
            ["at::native::pool<double, int>", "pool<double, int>"]
        );
    }
}
