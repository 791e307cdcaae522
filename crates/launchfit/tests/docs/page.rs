//! The examples in a page of Markdown.

use libtest_mimic::Failed;

/// One command, and the output that the page shows for it.
pub struct Example {
    /// The command's last line, from 1.
    pub line: usize,
    pub command: String,
    pub expected: Vec<String>,
    pub needs: Vec<String>,
}

pub fn examples(page: &str) -> Vec<Example> {
    let lines: Vec<_> = page.lines().collect();
    let mut all = Vec::new();
    for start in (0..lines.len()).filter(|&index| lines[index] == "```console") {
        let marker = start.checked_sub(1).map_or("", |before| lines[before]);
        let needs = marker.strip_prefix("<!-- needs:").unwrap_or("").trim_end_matches("-->");
        let mut block: Vec<Example> = Vec::new();
        for (line, text) in (start + 2..).zip(&lines[start + 1..]).take_while(|(_, text)| **text != "```") {
            match (text.strip_prefix("$ "), block.last_mut()) {
                (Some(command), _) => block.push(Example {
                    line,
                    command: command.to_owned(),
                    expected: Vec::new(),
                    needs: needs.split_whitespace().map(str::to_owned).collect(),
                }),
                (None, Some(last)) if last.command.ends_with('\\') => {
                    last.command += &format!("\n{text}");
                    last.line = line;
                }
                (None, Some(last)) => last.expected.push((*text).to_owned()),
                (None, None) => {}
            }
        }
        let calls_launchfit = |example: &Example| {
            let mut commands = example.command.split(['|', ';', '&']);
            commands.any(|command| matches!(command.split_whitespace().next(), Some("launchfit" | "launchfit-suite")))
        };
        if !marker.starts_with("<!-- not run") && block.iter().any(calls_launchfit) {
            all.extend(block);
        }
    }
    all
}

/// Whether `actual` is the `expected` output, in which `...` stands for any lines. Blank lines at the end do not count.
pub fn matches(expected: &[impl AsRef<str>], actual: &[&str]) -> bool {
    let Some((first, rest)) = expected.split_first() else {
        return actual.iter().all(|line| line.is_empty());
    };
    match (first.as_ref().trim_end(), actual.split_first()) {
        (line, _) if line.trim() == "..." => (0..=actual.len()).any(|skipped| matches(rest, &actual[skipped..])),
        (line, Some((next, others))) => line == next.trim_end() && matches(rest, others),
        (line, None) => line.is_empty() && matches(rest, actual),
    }
}

pub fn check_matching() -> Result<(), Failed> {
    let found = examples("```console\n$ launchfit gpus\na\n...\nd\n```\n```console\n$ ls\n```");
    assert_eq!(found.len(), 1);
    assert!(matches(&found[0].expected, &["a", "b", "c", "d"]));
    assert!(!matches(&found[0].expected, &["a", "b", "c"]));
    assert!(!matches(&found[0].expected, &["a", "d", "e"]));
    Ok(())
}
