//! A module's text, changed for ptxas.

use super::Module;
use super::token::Tokens;

impl Module<'_> {
    /// The text with the directives `added` on each kernel that `is_chosen`, and without its limits that are `dropped`,
    /// such as `.maxnreg`.
    pub fn with_directives(&self, is_chosen: impl Fn(&str) -> bool, dropped: &[&str], added: &str) -> String {
        let (mut text, mut done) = (String::new(), 0);
        for entry in self.entries().filter(|entry| is_chosen(entry.symbol)) {
            let mut is_dropping = false;
            for token in Tokens::starting_at(&self.text[..entry.directives.end], entry.directives.start) {
                is_dropping = if token.text.starts_with('.') { dropped.contains(&token.text) } else { is_dropping };
                if is_dropping {
                    text += &self.text[done..token.start];
                    done = token.end();
                }
            }
            text += &self.text[done..entry.directives.end];
            text.truncate(text.trim_end().len());
            text.extend(["\n", added, "\n"]);
            done = entry.directives.end;
        }
        text + &self.text[done..]
    }

    /// The text without the `debug` in its `.target`, so that ptxas optimises it.
    pub(crate) fn without_debug(&self) -> String {
        self.text.replacen(", debug", "", 1)
    }

    /// The text with 0 for the address of every function. All else keeps its offset.
    pub(crate) fn without_addresses(&self) -> String {
        let mut text = self.text.to_owned();
        for span in &self.items.addresses {
            text.replace_range(span.clone(), &("0".to_owned() + &" ".repeat(span.len() - 1)));
        }
        text
    }
}
