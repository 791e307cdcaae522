//! Line numbers that no two files share.
//!
//! ptxas records a new place only when the number of the line changes. So a call on line 13 of one file to line 13 of
//! another loses the callee, and its instructions are charged to the caller.

/// More lines than a source file has. Each file's lines start at a multiple of it.
const LINES_PER_FILE: u64 = 10_000_000;

/// The line of source that a cubin's `line` stands for, whether or not its lines were set apart.
pub(crate) fn source_line(line: u64) -> u64 {
    line % LINES_PER_FILE
}

#[cfg(feature = "ladders")]
impl super::Module<'_> {
    /// Whether a line of a file whose number `is_own` follows, or is inlined at, the same line of another file.
    pub(crate) fn loses_a_line(&self, is_own: impl Fn(u64) -> bool) -> bool {
        let mut previous = None;
        self.functions().iter().flat_map(|function| self.statements(function)).any(|statement| {
            let super::Statement::Loc { position: at, inlined_at } = statement else { return false };
            let mut neighbours = previous.replace(at).into_iter().chain(inlined_at);
            at.line != 0 && is_own(at.file) && neighbours.any(|other| other.line == at.line && other.file != at.file)
        })
    }
}

/// `ptx` with a range of line numbers for each file. Its machine code is the same.
#[cfg(feature = "ladders")]
pub(crate) fn with_lines_apart(ptx: &str) -> String {
    /// With this many ranges, a line still fits in an `i32`.
    const RANGES: u64 = 200;
    let moved = |file: &str, line: &str| {
        let (file, line): (u64, u64) = file.parse().ok().zip(line.parse().ok())?;
        (1..LINES_PER_FILE).contains(&line).then(|| (file % RANGES * LINES_PER_FILE + line).to_string())
    };
    let mut text = String::with_capacity(ptx.len());
    for line in ptx.split_inclusive('\n') {
        if !line.trim_start().strip_prefix(".loc").is_some_and(|rest| rest.starts_with([' ', '\t'])) {
            text += line;
            continue;
        }
        let words: Vec<_> = line.split_whitespace().collect();
        for (index, word) in words.iter().enumerate() {
            let is_line = index >= 2 && matches!(words[index - 2], ".loc" | "inlined_at");
            let moved = is_line.then(|| moved(words[index - 1], word)).flatten();
            text.extend([moved.as_deref().unwrap_or(word), " "]);
        }
        text.push('\n');
    }
    text
}

#[cfg(all(test, feature = "ladders"))]
mod tests {
    use super::*;

    #[test]
    fn only_lines_of_source_move() {
        let ptx = "\t.loc\t2 13 5, function_name $L__s, inlined_at 1 13 7\n.loc 1 0 0\n.local .b8 a[4];\n";
        let apart = ".loc 2 20000013 5, function_name $L__s, inlined_at 1 10000013 7 \n.loc 1 0 0 \n.local .b8 a[4];\n";
        assert_eq!(with_lines_apart(ptx), apart);
        assert_eq!([20_000_013, 13].map(source_line), [13, 13]);
    }
}
