//! Reads `nvdisasm -c -gi`: instructions, by function, with their chains of inlined lines.

use std::collections::{BTreeMap, HashMap};

use crate::inspect::origin::{Origin, OwnFiles, SourceFile};
use crate::ptx::apart::source_line;

/// A kernel or a function. ptxas puts the functions that a kernel calls in its section, unless it is not optimising.
#[derive(Debug)]
pub(super) struct Function<'a> {
    /// The name of its section, without `.text.`.
    pub section: &'a str,
    pub symbol: &'a str,
    pub lines: Vec<Line<'a>>,
}

/// One instruction.
#[derive(Debug)]
pub(super) struct Line<'a> {
    /// Its offset in the section.
    pub offset: u32,
    pub label: Option<&'a str>,
    pub text: &'a str,
    pub origin: Origin,
}

impl<'a> Function<'a> {
    /// Its symbol without the `$kernel$` or `$__internal_0_$` that ptxas puts before a function that it folds in.
    pub fn own_symbol(&self) -> &'a str {
        let Some(rest) = self.symbol.strip_prefix('$') else {
            return self.symbol;
        };
        let folded = rest.strip_prefix(self.section).and_then(|rest| rest.strip_prefix('$'));
        folded.or(rest.split_once('$').map(|(_, name)| name)).unwrap_or(rest)
    }
}

impl<'a> Line<'a> {
    fn parts(&self) -> (&'a str, &'a str) {
        let unguarded = match self.text.strip_prefix('@') {
            Some(guarded) => guarded.split_once(' ').unwrap_or_default().1.trim_start(),
            None => self.text,
        };
        unguarded.split_once(' ').unwrap_or((unguarded, ""))
    }

    /// The name with its modifiers, such as `STL.64`.
    pub fn opcode(&self) -> &'a str {
        self.parts().0
    }

    /// The `STL` of `STL.64`.
    pub fn name(&self) -> &'a str {
        self.opcode().split('.').next().unwrap_or_default()
    }

    /// Whether it is a `wgmma`, such as `HGMMA` for 16-bit floats.
    pub fn is_warp_group_product(&self) -> bool {
        self.name().ends_with("GMMA")
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.opcode().split('.').any(|part| part == modifier)
    }

    pub fn operands(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.parts().1.split(',').map(str::trim)
    }
}

/// The name after `.text.`, if `line` opens a section: `Some(None)` for a section that is not code.
pub(super) fn section(line: &str) -> Option<Option<&str>> {
    let name = line.trim_start().strip_prefix(".section")?;
    let name = name.starts_with([' ', '\t']).then(|| name.trim_start())?;
    Some(name.split(',').next()?.strip_prefix(".text."))
}

/// The offset and the rest of a line such as `/*01a0*/ FADD R3, R0, R0 ;`.
pub(super) fn instruction(line: &str) -> Option<(u32, &str)> {
    let (offset, rest) = line.trim_start().strip_prefix("/*")?.split_once("*/")?;
    Some((u32::from_str_radix(offset, 16).ok()?, rest))
}

/// The value of `0x1f`, `-0x1f` or `31`.
pub(super) fn integer(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    Some(sign * i64::from(magnitude.ok()?))
}

pub(super) fn parse<'a>(text: &'a str, own: &OwnFiles) -> Vec<Function<'a>> {
    let mut functions: Vec<Function<'_>> = Vec::new();
    let mut files = HashMap::new();
    let (mut current, mut label, mut origin) = (None, None, Origin::default());
    let mut chain = Vec::new();
    for line in text.lines().map(str::trim) {
        if let Some(name) = section(line) {
            current = name;
        } else if let Some(rest) = line.strip_prefix("//## File ") {
            // Each line repeats, as its own place, the place that the line before was inlined at.
            for place in rest.split(" inlined at ").filter_map(place).take(2).enumerate() {
                if place.0 == 1 || chain.last() != Some(&place.1) {
                    chain.push(place.1);
                }
            }
        } else if let Some(rest) = line.strip_prefix(".type")
            && let Some(symbol) = rest.trim().strip_suffix(",@function")
            && let Some(section) = current
        {
            let lines = Vec::new();
            functions.push(Function { section, symbol, lines });
            origin = Origin::default();
        } else if let Some((offset, rest)) = instruction(line)
            && let Some(function) = functions.last_mut().filter(|f| Some(f.section) == current)
        {
            let inline = |caller: Origin, (path, line)| {
                let file = files.entry(path).or_insert_with(|| SourceFile::new(path, own));
                caller.inlining(file, line, 0)
            };
            let next = chain.drain(..).rev().fold(Origin::default(), inline);
            if next.charged.is_some() {
                origin = next;
            }
            let text = rest.trim_matches([' ', '\t', '{', '}', ';']);
            if text != "NOP" {
                let (label, origin) = (label.take(), origin.clone());
                function.lines.push(Line { offset, label, text, origin });
            }
        } else if line.starts_with(".L") {
            label = line.strip_suffix(':');
        }
    }
    functions.retain(|function| !function.lines.is_empty());
    functions.iter_mut().for_each(|function| place_products(&mut function.lines));
    functions
}

/// ptxas gives a `wgmma` no line, so it seems to be on that of any instruction before it. Its own line is on the moves into
/// its descriptors. So each group of products, which ends at `gsb0`, gets the line that most such moves have.
fn place_products(lines: &mut [Line<'_>]) {
    for group in lines.split_inclusive_mut(|line| line.is_warp_group_product() && line.text.ends_with("gsb0")) {
        let Some(first) = group.iter().position(Line::is_warp_group_product) else { continue };
        let start = group[..first].iter().rposition(|line| line.has("ARRIVE")).unwrap_or(first);
        let mut votes: BTreeMap<_, (usize, &Origin)> = BTreeMap::new();
        for line in group[start..].iter().filter(|line| matches!(line.name(), "UMOV" | "R2UR")) {
            votes.entry(&line.origin.charged).or_insert((0, &line.origin)).0 += 1;
        }
        let Some(origin) = votes.into_values().max_by_key(|vote| vote.0).map(|vote| vote.1.clone()) else { continue };
        group.iter_mut().filter(|line| line.is_warp_group_product()).for_each(|line| line.origin = origin.clone());
    }
}

/// The parts of `"blur.cu", line 12`.
fn place(text: &str) -> Option<(&str, u64)> {
    let (path, line) = text.strip_prefix('"')?.rsplit_once("\", line ")?;
    Some((path, source_line(line.split_whitespace().next()?.parse().ok()?)))
}
