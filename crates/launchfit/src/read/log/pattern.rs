//! Matches the rows of [`FORMATS`] against a record.
//!
//! A pattern's words match whatever their case and spacing, and its commas may be absent. `*` skips a little text.
//! `{needed}`, `{limit}`, `{other}` and `{other_limit}` are numbers, and `{size}` and `{size_limit}` the first two with
//! a unit. `{shape}` is three numbers, `{arch}` one or more architectures, and `{kernel}`, `{name}` and `{path}` are text.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::cursor::Cursor;
use super::formats::FORMATS;
use super::name;
use crate::Arch;
use crate::read::limits;

/// How far a `*` reaches.
const GAP_BYTES: usize = 200;
/// How often one row is tried in one record, so that a line of near misses takes no longer than any other.
const MOST_TRIES: usize = 2048;

/// What fills the holes of a pattern.
#[derive(Clone, Default)]
pub(super) struct Holes {
    pub needed: Option<u64>,
    pub limit: Option<u64>,
    pub other: Option<u64>,
    pub other_limit: Option<u64>,
    pub shape: Option<[u64; 3]>,
    pub archs: Vec<Arch>,
    pub kernel: String,
    pub path: String,
}

fn opening(pattern: &str) -> &str {
    pattern.split(['{', '*', ',']).next().unwrap_or(pattern)
}

/// Tells in one pass which rows could match.
static OPENINGS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let openings = FORMATS.iter().map(|(.., pattern)| opening(pattern).replace(' ', ""));
    AhoCorasick::builder().ascii_case_insensitive(true).build(openings).expect("the table is small")
});

/// The number of the row and the holes of each match, in the order of the text.
pub(super) fn matches(text: &str) -> impl Iterator<Item = (usize, Holes)> {
    let dense: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let mut is_likely = vec![false; FORMATS.len()];
    OPENINGS.find_overlapping_iter(&dense).for_each(|found| is_likely[found.pattern()] = true);
    let mut found = Vec::new();
    for (row, (.., pattern)) in FORMATS.iter().enumerate().filter(|&(row, _)| is_likely[row]) {
        let (mut rest, opening) = (text, opening(pattern));
        for _ in 0..MOST_TRIES {
            let Some((before, after)) = Cursor::new(rest).split(opening) else { break };
            let start = text.len() - rest.len() + before.len();
            rest = after.rest();
            let near = within(rest, 2 * limits::NAME_BYTES as usize);
            found.extend(fill(&pattern[opening.len()..], near).map(|holes| (start, row, holes)));
        }
    }
    found.sort_by_key(|&(start, row, _)| (start, row));
    found.dedup_by_key(|&mut (start, ..)| start);
    found.into_iter().map(|(_, row, holes)| (row, holes))
}

fn within(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

fn fill(mut pattern: &str, text: &str) -> Option<Holes> {
    let (mut text, mut holes) = (Cursor::new(text), Holes::default());
    while !pattern.is_empty() {
        if let Some(rest) = pattern.strip_prefix(',') {
            text.eat(",");
            pattern = rest;
        } else if let Some(rest) = pattern.strip_prefix('*') {
            let mut starts = within(text.rest(), GAP_BYTES).char_indices().map(|(at, _)| &text.rest()[at..]);
            let is_next = |ahead: &&str| match rest.chars().next() {
                Some('{') => ahead.starts_with(|c: char| c.is_ascii_digit()),
                Some(',') => ahead.starts_with(','),
                _ => Cursor::new(ahead).eat(opening(rest)),
            };
            (text, pattern) = (Cursor::new(starts.find(is_next)?), rest);
        } else if let Some((hole, rest)) = pattern.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            holes.read(hole, &mut text, opening(rest.trim_start_matches(',')))?;
            pattern = rest;
        } else {
            let words = opening(pattern);
            text.eat(words).then_some(())?;
            pattern = &pattern[words.len()..];
        }
    }
    Some(holes)
}

impl Holes {
    /// `next` is the words that follow the hole, if any do.
    fn read(&mut self, hole: &str, text: &mut Cursor<'_>, next: &str) -> Option<()> {
        // Only with words after it to confirm it can a number go on in the next line.
        let mut number = || text.digits(!next.trim().is_empty());
        match hole {
            "needed" => self.needed = Some(number()?),
            "limit" => self.limit = Some(number()?),
            "other" => self.other = Some(number()?),
            "other_limit" => self.other_limit = Some(number()?),
            "size" => self.needed = Some(size(text)?),
            "size_limit" => self.limit = Some(size(text)?),
            "shape" => {
                let inside = take(text, |c| c.is_ascii_digit() || ", x\n".contains(c)).replace('\n', "");
                let mut sides = inside.split([',', 'x']).map(|side| Cursor::new(side).number());
                self.shape = Some([sides.next()??, sides.next()??, sides.next()??]);
            }
            "arch" => {
                self.archs.push(arch(text)?);
                let is_listed = |text: &Cursor<'_>| text.rest().starts_with("sm_");
                self.archs.extend(std::iter::from_fn(|| is_listed(text).then(|| arch(text))?));
            }
            "path" => self.path = take(text, |c| c != '\'' && c != '\n').to_owned(),
            _ => {
                let name;
                if text.rest().starts_with(['\'', '`']) {
                    (name, *text) = name::quoted(*text);
                } else {
                    name = name::repair(take(text, |c| c.is_alphanumeric() || "_$".contains(c)));
                }
                if hole == "kernel" {
                    self.kernel = name;
                }
            }
        }
        Some(())
    }
}

fn take<'a>(text: &mut Cursor<'a>, belongs: impl Fn(char) -> bool) -> &'a str {
    let rest = text.rest();
    let (taken, after) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
    *text = Cursor::new(after);
    taken
}

fn arch(text: &mut Cursor<'_>) -> Option<Arch> {
    take(text, |c| c.is_ascii_alphanumeric() || "_.".contains(c)).trim_end_matches('.').parse().ok()
}

/// Reads a size as Julia prints it: `64.000 KiB`, `512 bytes`.
fn size(text: &mut Cursor<'_>) -> Option<u64> {
    let whole = text.number()?;
    let mut thousandths = 0;
    if text.eat(".") {
        let rest = text.rest();
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let decimals = &rest[..(rest.len() - after.len()).min(3)];
        thousandths = format!("{decimals:0<3}").parse().ok()?;
        *text = Cursor::new(after);
    }
    let units = [("bytes", 1), ("KiB", 1 << 10), ("MiB", 1 << 20), ("GiB", 1 << 30)];
    let (_, unit): (_, u64) = units.into_iter().find(|(unit, _)| text.eat(unit))?;
    Some(whole.saturating_mul(unit).saturating_add((thousandths * unit + 500) / 1000))
}
