//! Line numbers that ptxas cannot mistake for each other.
//!
//! ptxas records a new place only when the number of the innermost line changes. So a call on line 13 of one file to line
//! 13 of another loses the callee. And where two lines call the same one-line wrapper, the second loses its code to the first.

/// More lines than a source file has. Lines are set apart by multiples of it.
const LINES_PER_FILE: u64 = 10_000_000;

/// The line of source that a cubin's `line` stands for, whether or not its lines were set apart.
pub(crate) fn source_line(line: u64) -> u64 {
    line % LINES_PER_FILE
}

#[cfg(feature = "ladders")]
impl super::Module<'_> {
    /// Whether ptxas would lose a line of a file whose number `is_own`, in one of those two ways.
    pub(crate) fn loses_a_line(&self, is_own: impl Fn(u64) -> bool) -> bool {
        use super::{Position, Statement};
        let own = |at: Position| (at.line != 0 && is_own(at.file)).then_some((at.file, at.line));
        let (mut inlining, mut previous) = (super::Inlining::default(), None);
        // The number of the innermost line and the own line that is charged, now and for the last instruction.
        let (mut place, mut last) = ((0, None), (0, None));
        self.functions().iter().flat_map(|function| self.statements(function)).any(|statement| match statement {
            Statement::Loc { position: at, inlined_at } => {
                place = (at.line, inlining.next(at, inlined_at, |caller, at| own(at).or(caller)));
                let mut neighbours = previous.replace(at).into_iter().chain(inlined_at);
                own(at).is_some() && neighbours.any(|other| other.line == at.line && other.file != at.file)
            }
            Statement::Instruction(_) => {
                let (line, charged) = std::mem::replace(&mut last, place);
                line != 0 && line == place.0 && charged != place.1
            }
            _ => false,
        })
    }
}

/// `ptx` with another number for a line each time that a `.loc` names it. Its machine code is the same.
#[cfg(feature = "ladders")]
pub(crate) fn with_lines_apart(ptx: &str) -> String {
    use std::collections::HashMap;

    /// With this many numbers for each line, they still fit in an `i32`.
    const TURNS: u64 = 200;
    let (mut uses, mut latest) = (HashMap::<u64, u64>::new(), HashMap::new());
    let mut text = String::with_capacity(ptx.len());
    for line in ptx.split_inclusive('\n') {
        if !line.trim_start().strip_prefix(".loc").is_some_and(|rest| rest.starts_with([' ', '\t'])) {
            text += line;
            continue;
        }
        let words: Vec<_> = line.split_whitespace().collect();
        // The index of the line's number among the words, and the place that follows `keyword`.
        let place_after = |keyword: &str| {
            let index = words.iter().position(|&word| word == keyword)? + 2;
            let &[file, number, column] = words.get(index - 1..=index + 1)? else { return None };
            let number = number.parse().ok().filter(|number| (1..LINES_PER_FILE).contains(number))?;
            Some((index, (file, number, column.trim_end_matches(','))))
        };
        // `inlined_at` means the latest `.loc` that has its place.
        let caller = place_after("inlined_at").and_then(|(index, place)| Some((index, *latest.get(&place)?)));
        let own = place_after(".loc").map(|(index, place)| {
            let turn = uses.entry(place.1).and_modify(|turn| *turn = (*turn + 1) % TURNS).or_default();
            let moved = *turn * LINES_PER_FILE + place.1;
            latest.insert(place, moved);
            (index, moved)
        });
        for (index, word) in words.iter().enumerate() {
            let moved = own.into_iter().chain(caller).find(|moved| moved.0 == index).map(|moved| moved.1.to_string());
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
        let call = "\t.loc\t1 13 7\n.loc 2 13 5, function_name $L__s, inlined_at 1 13 7\n";
        let ptx = format!("{call}{call}.loc 1 0 0\n.local .b8 a[4];\n");
        let apart = ".loc 1 13 7 \n.loc 2 10000013 5, function_name $L__s, inlined_at 1 13 7 \n\
            .loc 1 20000013 7 \n.loc 2 30000013 5, function_name $L__s, inlined_at 1 20000013 7 \n\
            .loc 1 0 0 \n.local .b8 a[4];\n";
        assert_eq!(with_lines_apart(&ptx), apart);
        assert_eq!([20_000_013, 13].map(source_line), [13, 13]);
    }
}
