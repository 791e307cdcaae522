//! Which loops go over an array of the thread's own. Rolling one of those moves the array from registers to the stack.
//!
//! This goes by names, so it is a guess. It only decides what the search tries first.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|\S").expect("it is a constant"));

/// The names of the arrays.
#[derive(Default)]
pub(super) struct Arrays(pub HashSet<String>);

impl Arrays {
    /// Whether the loop walks one of them, or puts a counter in its subscript. `counters` is the text that declares those.
    pub fn are_indexed(&self, counters: &str, walked: &str, body: &str) -> bool {
        let is_array = |word: &str| self.0.contains(word);
        let mut counters: HashSet<&str> = tokens(counters).into_iter().filter(|word| is_name(word)).collect();
        let (walked, body) = (tokens(walked), tokens(body));
        let is_whole = |at: usize| is_array(walked[at]) && walked.get(at + 1) != Some(&"[");
        // For each open subscript, whether it is an array's.
        let (mut open, mut last_closed) = (Vec::new(), false);
        for (at, &token) in body.iter().enumerate().skip(1) {
            match token {
                "[" => open.push(is_array(body[at - 1]) || body[at - 1] == "]" && last_closed),
                "]" => last_closed = open.pop().unwrap_or(false),
                // What is computed from a counter alone is a constant too, once the loop is unrolled.
                "=" if is_name(body[at - 1]) => {
                    let mut value = body[at..].iter().take_while(|&&token| token != ";");
                    let reads = value.clone().zip(&body[at + 1..]).any(|(a, &b)| is_name(a) && "([".contains(b));
                    if !reads && value.any(|token| counters.contains(token)) {
                        counters.insert(body[at - 1]);
                    }
                }
                _ if open.contains(&true) && counters.contains(token) => return true,
                _ => {}
            }
        }
        (0..walked.len()).any(is_whole)
    }
}

fn tokens(text: &str) -> Vec<&str> {
    TOKEN.find_iter(text).map(|token| token.as_str()).collect()
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_must_reach_the_subscript() {
        let arrays = Arrays(["acc".to_owned()].into());
        for (walked, body, expected) in [
            ("", "{ acc[0][2 * i] += 1; }", true),
            ("", "{ int at = (i + 1) * 4; f(acc[at]); }", true),
            ("acc.iter()", "{}", true),
            ("0..acc[0]", "{ acc[j] += global[i]; }", false),
            ("", "{ int bin = global[i]; acc[bin] += 1; }", false),
        ] {
            assert_eq!(arrays.are_indexed("i", walked, body), expected, "{body}");
        }
    }
}
