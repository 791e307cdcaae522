//! Source files, edits to them, and the patch that those make.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use similar::TextDiff;

use super::lever::{Lever, Setting};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// A file as it was when the search began.
#[derive(Debug)]
pub(super) struct Source {
    /// With no links in it.
    pub path: PathBuf,
    /// Relative to the current folder.
    pub shown: PathBuf,
    bytes: Vec<u8>,
    /// The bytes at the same offsets, with spaces for a byte-order mark and for what is not UTF-8.
    pub text: String,
    line_starts: Vec<usize>,
}

impl Source {
    pub fn read(path: &Path) -> io::Result<Arc<Self>> {
        let path = path.canonicalize()?;
        if path.metadata()?.len() > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("it is larger than {}", crate::text::size(MAX_FILE_BYTES))));
        }
        Ok(Self::new(fs::read(&path)?, path))
    }

    pub fn new(bytes: Vec<u8>, path: PathBuf) -> Arc<Self> {
        let chunks = bytes.utf8_chunks().map(|chunk| chunk.valid().to_owned() + &" ".repeat(chunk.invalid().len()));
        let text = chunks.collect::<String>().replace('\u{feff}', "   ");
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Arc::new(Self { shown: shown(&path), path, bytes, text, line_starts })
    }

    /// The line that has `offset`, counting from 1.
    pub fn line(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    pub fn lines(&self, range: &Range<usize>) -> RangeInclusive<u32> {
        self.line(range.start)..=self.line(range.end.saturating_sub(1).max(range.start))
    }

    /// The white space before `offset`, if nothing else is before it on its line.
    pub fn indent(&self, offset: usize) -> Option<&str> {
        let before = &self.text[self.line_starts[self.line(offset) as usize - 1]..offset];
        before.trim().is_empty().then_some(before)
    }

    /// How the line that has `offset` ends.
    pub fn line_ending(&self, offset: usize) -> &'static str {
        let line = self.text[offset..].split('\n').next().unwrap_or_default();
        if line.ends_with('\r') { "\r\n" } else { "\n" }
    }

    pub fn replace(self: &Arc<Self>, range: Range<usize>, text: impl Into<String>) -> Edit {
        Edit { source: self.clone(), range, order: 0, text: text.into() }
    }

    /// Puts `text` on a line of its own before what is at `offset`. If that does not start its line, `inline` goes there.
    pub fn put_before(self: &Arc<Self>, offset: usize, text: &str, inline: &str) -> Edit {
        let text = match self.indent(offset) {
            Some(indent) => format!("{text}{}{indent}", self.line_ending(offset)),
            None => format!("{inline} "),
        };
        Edit { order: isize::MIN / 2, ..self.replace(offset..offset, text) }
    }

    /// Puts text around `range`. Where ranges share an end, the wider goes outside.
    pub fn wrap(self: &Arc<Self>, range: Range<usize>, before: &str, after: &str) -> [Edit; 2] {
        let width = range.len() as isize;
        [
            Edit { order: -width, ..self.replace(range.start..range.start, before) },
            Edit { order: isize::MIN + width, ..self.replace(range.end..range.end, after) },
        ]
    }

    /// Takes out a statement, with its lines if nothing else is on them.
    pub fn remove(self: &Arc<Self>, range: Range<usize>) -> Edit {
        let rest = self.text[range.end..].split_inclusive('\n').next().unwrap_or_default();
        match self.indent(range.start).filter(|_| rest.trim().is_empty()) {
            Some(indent) => self.replace(range.start - indent.len()..range.end + rest.len(), ""),
            None => self.replace(range, ""),
        }
    }
}

/// `path`, which has no links in it, relative to the current folder.
pub(super) fn shown(path: &Path) -> PathBuf {
    let here = env::current_dir().and_then(fs::canonicalize);
    here.ok().and_then(|here| pathdiff::diff_paths(path, here)).unwrap_or_else(|| path.to_owned())
}

#[derive(Clone, Debug)]
pub(super) struct Edit {
    source: Arc<Source>,
    range: Range<usize>,
    /// Of insertions at one offset, the lowest comes first.
    order: isize,
    text: String,
}

/// A file before and after an option.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Rewrite {
    /// Where it is, with no links in the path.
    pub path: PathBuf,
    /// The same, relative to the current folder.
    pub shown: PathBuf,
    /// What it held when the search began.
    pub old: Vec<u8>,
    /// What it holds with the option.
    pub new: Vec<u8>,
}

/// All that sets one build apart from the user's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub rewrites: Vec<Rewrite>,
    pub settings: BTreeSet<Setting>,
    /// The one kernel whose figures are needed, so that ptxas may leave out the others.
    pub only: Option<String>,
}

impl Variant {
    pub fn of(levers: &[&Lever]) -> Self {
        let mut files: BTreeMap<&Path, Vec<&Edit>> = BTreeMap::new();
        for edit in levers.iter().flat_map(|lever| &lever.edits) {
            files.entry(&edit.source.path).or_default().push(edit);
        }
        let settings = levers.iter().filter_map(|lever| lever.setting).collect();
        Self { rewrites: files.into_values().map(rewrite).collect(), settings, only: None }
    }

    pub fn has(&self, setting: Setting) -> bool {
        self.settings.contains(&setting)
    }

    pub fn cap(&self) -> Option<u32> {
        self.settings.iter().find_map(|setting| if let Setting::Cap(cap) = setting { Some(*cap) } else { None })
    }

    /// What the file at `path` holds in this variant.
    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let rewritten = self.rewrites.iter().find(|rewrite| rewrite.path == path);
        rewritten.map_or_else(|| fs::read(path), |rewrite| Ok(rewrite.new.clone()))
    }
}

/// An edit within text that another replaces is left out, and one that several levers need is made once.
fn rewrite(mut edits: Vec<&Edit>) -> Rewrite {
    edits.sort_by_key(|edit| (edit.range.start, !edit.range.is_empty(), edit.order));
    edits.dedup_by(|a, b| (a.order, b.order) == (0, 0) && (&a.range, &a.text) == (&b.range, &b.text));
    let source = &edits[0].source;
    let (mut new, mut copied) = (Vec::new(), 0);
    for edit in &edits {
        if let Some(unchanged) = source.bytes.get(copied..edit.range.start) {
            new.extend([unchanged, edit.text.as_bytes()].concat());
            copied = edit.range.end;
        }
    }
    new.extend(&source.bytes[copied..]);
    Rewrite { path: source.path.clone(), shown: source.shown.clone(), old: source.bytes.clone(), new }
}

/// A unified diff that `git apply` and `patch -p1` take in the current folder.
///
/// It has less context if that keeps bytes that are not UTF-8 out of it.
pub(super) fn patch(rewrites: &[Rewrite]) -> Vec<u8> {
    let with_context = |lines| {
        let mut patch = Vec::new();
        for Rewrite { shown, old, new, .. } in rewrites {
            let [old, new] = [old, new].map(|bytes| bytes.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
            let diff = TextDiff::configure().newline_terminated(true).diff_slices(&old, &new);
            // Writing to a vector cannot fail.
            let _ = writeln!(patch, "--- {}\n+++ {}", name("a", shown), name("b", shown));
            for hunk in diff.unified_diff().context_radius(lines).iter_hunks() {
                let _ = hunk.to_writer(&mut patch);
            }
        }
        patch
    };
    [3, 1].into_iter().map(with_context).find(|patch| str::from_utf8(patch).is_ok()).unwrap_or_else(|| with_context(3))
}

/// A path as git writes it: quoted if it must be, and ended by a tab if it has a space.
fn name(side: &str, path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| part.as_encoded_bytes()).collect();
    let bytes = parts.join(&b'/');
    match str::from_utf8(&bytes).ok().filter(|text| !text.contains(|c: char| c.is_control() || "\"\\".contains(c))) {
        Some(text) => format!("{side}/{text}{}", if text.contains(' ') { "\t" } else { "" }),
        None => {
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/.-_".contains(&byte);
            let escape = |&byte: &u8| if is_plain(byte) { char::from(byte).into() } else { format!("\\{byte:03o}") };
            format!("\"{side}/{}\"", bytes.iter().map(escape).collect::<String>())
        }
    }
}

/// `text` with each of `levers` pulled, for the tests of the languages.
#[cfg(test)]
pub(super) fn pulled(levers: &[Lever]) -> String {
    let variant = Variant::of(&levers.iter().collect::<Vec<_>>());
    variant.rewrites.iter().map(|rewrite| String::from_utf8_lossy(&rewrite.new)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrappings_nest_in_any_order() {
        let source = Source::new(b"a / b".to_vec(), "k.cu".into());
        let edits = [source.wrap(4..5, "g(", ")"), source.wrap(0..1, "f(", ")"), source.wrap(0..5, "[", "]")].concat();
        assert_eq!(rewrite(edits.iter().collect()).new, b"[f(a) / g(b)]");
    }

    #[test]
    fn a_patch_keeps_line_endings_and_leaves_out_what_is_not_text() {
        let source = Source::new(b"// caf\xe9\r\nx\r\n  y".to_vec(), "my k.cu".into());
        let edit = source.replace(source.text.len() - 1..source.text.len(), "z");
        let rewrite = Rewrite { shown: "my k.cu".into(), ..rewrite(vec![&edit]) };
        let end = "\n\\ No newline at end of file\n";
        let expected = format!("--- a/my k.cu\t\n+++ b/my k.cu\t\n@@ -2,2 +2,2 @@\n x\r\n-  y{end}+  z{end}");
        assert_eq!(String::from_utf8(patch(&[rewrite])).unwrap(), expected);
        assert_eq!(name("a", Path::new("a\"b")), r#""a/a\042b""#);
    }
}
