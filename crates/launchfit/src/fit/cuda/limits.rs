//! The attributes that limit a C++ kernel's registers: where they are, and how they are edited.

use std::ops::Range;

use super::syntax::{Function, Tokens};
use crate::Kernel;
use crate::fit::lever::{Kind, Lever, Place, Setting};
use crate::model::select::{family, without_parameters};

const BOUNDS: &str = "__launch_bounds__";
const CAP: &str = "__maxnreg__";

/// How C++ spells a limit.
pub(in crate::fit) fn attribute(setting: Setting) -> String {
    match setting {
        Setting::Bounds(threads, Some(blocks)) => format!("{BOUNDS}({threads}, {blocks})"),
        Setting::Bounds(threads, None) => format!("{BOUNDS}({threads})"),
        Setting::Cap(registers) => format!("{CAP}({registers})"),
        _ => String::new(),
    }
}

/// A kernel's definition.
pub(super) struct Head<'a> {
    pub tokens: &'a Tokens,
    pub function: Function,
    pub macros: &'a [Tokens],
    /// As it is compiled.
    pub kernel: &'a Kernel,
    /// The names of all the kernels of the file.
    pub names: &'a [String],
    /// Whether other files may include it, and make instances that are not among those names.
    pub is_in_header: bool,
}

impl<'a> Head<'a> {
    fn words(&self) -> impl Iterator<Item = usize> {
        self.tokens.top_level(self.function.head.start..*self.function.body.start())
    }

    /// Each use of the attribute `name` on the kernel. With none, the one that is in a macro which it uses.
    fn attributes(&self, name: &str) -> Vec<(&'a Tokens, usize)> {
        let is_it = |tokens: &Tokens, at: usize| tokens.text(at) == name && tokens.call_end(at).is_some();
        let own: Vec<_> = self.words().filter(|&at| is_it(self.tokens, at)).map(|at| (self.tokens, at)).collect();
        let (mut used, mut found) = (Vec::from_iter(self.words().map(|at| self.tokens.text(at))), Vec::new());
        let mut rest: Vec<_> = self.macros.iter().collect();
        while let Some(index) = rest.iter().position(|it| used.contains(&it.of_macro.as_deref().unwrap_or_default())) {
            let body = rest.swap_remove(index);
            used.extend((0..body.len()).map(|at| body.text(at)));
            found.extend((0..body.len()).filter(|&at| is_it(body, at)).map(|at| (body, at)));
        }
        if own.is_empty() { found } else { own }
    }

    /// The line of its launch bound, of the macro that may have it, or else of its name.
    pub fn bound(&self) -> Place {
        let is_bound = |&at: &usize| {
            let word = self.tokens.text(at).to_lowercase();
            word == BOUNDS || word.contains("bounds") && self.tokens.call_end(at).is_some()
        };
        self.tokens.place(self.words().find(is_bound).unwrap_or(self.function.name))
    }

    /// The ways to declare a limit. There are several if the arms of an `#if` have a bound each, and none if the kernel has
    /// a bound that is not in the user's files.
    pub fn limits(&self, kind: Kind, setting: Setting) -> Vec<Lever> {
        let levers = self.for_every_instance(kind, setting);
        if !self.is_in_header || self.condition().is_none() {
            return levers;
        }
        // No cap leaves the other instances alone, and a bound can do all that a cap does.
        let narrow = |lever: Lever| match lever.narrowed {
            Some(narrowed) => Some(*narrowed),
            None => matches!(setting, Setting::Bounds(..)).then_some(lever),
        };
        levers.into_iter().filter_map(narrow).collect()
    }

    fn for_every_instance(&self, kind: Kind, setting: Setting) -> Vec<Lever> {
        let is_shared = self.tokens.of_macro.is_some() || self.instances().next().is_some();
        let every = if is_shared { " on every instance" } else { "" };
        let lever = |scope: &str, (tokens, at): (&Tokens, usize), span: Range<usize>, new: String| {
            let old = tokens.source.text[span.clone()].split_whitespace().collect::<Vec<_>>().join(" ");
            let shown = new.split_whitespace().collect::<Vec<_>>().join(" ");
            let place = if old.is_empty() { String::new() } else { format!(" in place of `{old}`") };
            let what = format!("declare `{shown}`{place}{scope}");
            let edit = tokens.source.replace(span, if old.is_empty() { new + " " } else { new });
            Lever::new(kind, what).editing(&tokens.source, tokens.start(at), [edit])
        };
        let whole = |tokens: &Tokens, at| tokens.span(at, tokens.call_end(at).unwrap_or(at));
        let condition = self.condition();
        match (self.kernel.launch_bound, setting) {
            (Some(_), Setting::Bounds(_, Some(blocks))) => {
                let edited = |(tokens, at): (&Tokens, usize)| {
                    let arguments = tokens.arguments(at + 2..tokens.call_end(at)?);
                    let (threads, old) = (arguments.first()?, arguments.get(1));
                    let (text, all) = (&tokens.source.text, whole(tokens, at));
                    let with = |blocks: String| {
                        let (before, after) = old.map_or((threads.end, threads.end), |old| (old.start, old.end));
                        let comma = if old.is_none() { ", " } else { "" };
                        format!("{}{comma}{blocks}{}", &text[all.start..before], &text[after..all.end])
                    };
                    // A count of 0 is as none.
                    let otherwise = old.map_or("0", |old| &text[old.clone()]);
                    let narrowed = condition.clone().filter(|_| std::ptr::eq(tokens, self.tokens)).map(|test| {
                        let new = with(format!("{test} ? {blocks} : {otherwise}"));
                        Box::new(lever(" for this instance", (tokens, at), all.clone(), new))
                    });
                    Some(Lever { narrowed, ..lever(every, (tokens, at), all.clone(), with(blocks.to_string())) })
                };
                self.attributes(BOUNDS).into_iter().filter_map(edited).collect()
            }
            (Some(_), _) => Vec::new(),
            (None, _) => {
                let name = (self.tokens, self.function.head.end);
                let old = self.attributes(CAP).first().copied();
                let span = old.map_or(self.tokens.start(name.1)..self.tokens.start(name.1), |old| whole(old.0, old.1));
                let new = match setting {
                    Setting::Bounds(threads, blocks) => Some((threads, blocks)),
                    _ => None,
                };
                // A bound of 0 threads is as none.
                let narrowed = condition.zip(new).filter(|_| old.is_none()).map(|(test, (threads, blocks))| {
                    let blocks = blocks.map(|blocks| format!(", {test} ? {blocks} : 0")).unwrap_or_default();
                    let new = format!("{BOUNDS}({test} ? {threads} : 0{blocks})");
                    Box::new(lever(" for this instance", name, span.clone(), new))
                });
                vec![Lever { narrowed, ..lever(every, old.unwrap_or(name), span.clone(), attribute(setting)) }]
            }
        }
    }

    /// The names of the template's other instances.
    fn instances(&self) -> impl Iterator<Item = &String> {
        let own = &self.kernel.name;
        self.names.iter().filter(move |&name| name != own && own.contains('<') && family(name) == family(own))
    }

    /// A test of the template's numbers and functions that holds for this instance and for no other, such as `N == 52`.
    fn condition(&self) -> Option<String> {
        let (tokens, head) = (self.tokens, &self.function.head);
        let open = head.clone().find(|&at| tokens.before(at) == "template" && tokens.text(at) == "<")?;
        let parameters = tokens.arguments(open + 1..tokens.angle_end(open, head.end)?);
        let own = template_arguments(&self.kernel.name);
        let mut others: Vec<_> = self.instances().map(|name| template_arguments(name)).collect();
        let mut tests = Vec::new();
        for (index, (parameter, value)) in parameters.iter().zip(&own).enumerate() {
            let declared = tokens.source.text[parameter.clone()].split('=').next()?;
            let name = declared.split_whitespace().last()?;
            let number = value.rsplit(')').next()?.trim_end_matches(['u', 'l']);
            let number = Some(number).filter(|it| it.parse::<i64>().is_ok() || ["true", "false"].contains(it));
            let function = value.strip_prefix('&').and_then(|rest| Some(rest.split_once('(')?.0));
            if let Some(constant) = number.or(function)
                && others.extract_if(.., |other| other.get(index) != Some(value)).count()
                    + usize::from(self.is_in_header)
                    > 0
            {
                tests.push(format!("{name} == {constant}"));
            }
        }
        (others.is_empty() && !tests.is_empty()).then(|| format!("({})", tests.join(" && ")))
    }
}

/// `256` and `pair<int, 2>` for `void sums<256, pair<int, 2> >(float*)`.
fn template_arguments(name: &str) -> Vec<&str> {
    let list = without_parameters(name).split_once('<').and_then(|(_, rest)| rest.strip_suffix('>'));
    let mut depth = 0;
    let is_between = |c: char| {
        depth += i32::from("<(".contains(c)) - i32::from(">)".contains(c));
        c == ',' && depth == 0
    };
    list.unwrap_or_default().split(is_between).map(str::trim).collect()
}

/// The threads that a `static_assert(THREADS == 128)` in the body of `function` demands, and its line.
///
/// It leaves nothing in the PTX, so this goes by the constant's name.
pub(super) fn asserted_threads(tokens: &Tokens, function: &Function) -> Option<(u32, Place)> {
    let threads = |at: usize| {
        let [left, right] = [tokens.before(at), tokens.text(at + 1)];
        let (threads, name) = left.parse().map(|it| (it, right)).or(right.parse().map(|it| (it, left))).ok()?;
        let name = name.to_lowercase().replace('_', "");
        let is_block =
            ["threads", "threadsperblock", "blockdim", "blockdimx", "blocksize"].iter().any(|it| name.ends_with(it));
        let is_whole = matches!(tokens.before(at - 1), "(" | "&") && matches!(tokens.text(at + 2), ")" | "," | "&");
        (tokens.text(at) == "==" && is_block && is_whole && (32..=1024).contains(&threads)).then_some(threads)
    };
    let mut assertions = function.body.clone().filter(|&at| tokens.text(at) == "static_assert");
    assertions.find_map(|at| Some(((at + 2..tokens.call_end(at)?).find_map(threads)?, tokens.place(at))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::edit::{Source, pulled};

    fn tokens(text: &str) -> Tokens {
        Tokens::new(&Source::new(text.into(), "k.cu".into()))
    }

    /// The levers for `void k<256, 52>()`, which has a sibling. It is bounded if a limit with a count is asked for.
    fn levers(text: &str, setting: Setting) -> Vec<Lever> {
        let (tokens, mut kernel) = (tokens(text), Kernel::new("void k<256, 52>()"));
        kernel.launch_bound = matches!(setting, Setting::Bounds(..)).then_some(256);
        let (macros, names) = (Vec::from_iter(tokens.macros()), ["void k<256, 200>()".to_owned()]);
        let function = tokens.functions().remove(0);
        Head { tokens: &tokens, function, macros: &macros, kernel: &kernel, names: &names, is_in_header: false }
            .limits(Kind::Cap, setting)
    }

    /// What stands between two `@` is replaced, and at one alone the limit is put in.
    fn check(before: &str, after: &str, levers: impl Fn(&str) -> Vec<Lever>) {
        let (head, tail) = (before.split('@').next().unwrap(), before.rsplit('@').next().unwrap());
        assert_eq!(pulled(&levers(&before.replace('@', ""))), [head, after, tail].concat());
    }

    #[test]
    fn finds_where_a_cap_goes() {
        for (before, after) in [
            ("SETUP(x) namespace n { template <class T> __global__ void @k(T* p) {} }", "__maxnreg__(64) "),
            ("template <> __global__ void @n::k<v<int>>(int a) {\n#if A\n{\n#else\n{\n#endif\n}}", "__maxnreg__(64) "),
            ("template <int my_maxnreg, int my_launch_bounds> __global__ void @k() {}", "__maxnreg__(64) "),
            ("extern \"C\" __global__ void @__maxnreg__(f(1))@ k() {}", "__maxnreg__(64)"),
        ] {
            check(before, after, |text| levers(text, Setting::Cap(64)));
        }
    }

    #[test]
    fn changes_only_the_blocks_of_a_bound() {
        let levers = |text: &str| levers(text, Setting::Bounds(256, Some(4)));
        for (before, after) in [
            ("template <int my_launch_bounds> __launch_bounds__(my_launch_bounds@) GLOBAL void k() {}", ", 4"),
            ("__global__ void __launch_bounds__(T<A, B>::threads << 1, @A < B ? 1 : 2@, 8) k() {}", "4"),
            ("#define B(n) __launch_bounds__(n@)\n#define K(n) __global__ B(n)\nK(256) void k() {}", ", 4"),
        ] {
            check(before, after, levers);
        }
        assert!(levers("__global__ void THEIR_BOUNDS(256) k() {}").is_empty());
        let text = "template <int T, unsigned N = 1> __global__ void __launch_bounds__(T@) k() {}";
        check(text, ", (N == 52) ? 4 : 0", |text| vec![*levers(text).remove(0).narrowed.unwrap()]);
    }

    #[test]
    fn reads_a_static_assertion_on_the_threads() {
        for (test, expected) in
            [("NUM_THREADS == 128, \"\"", Some(128)), ("TILE == 128", None), ("N % THREADS == 64", None)]
        {
            let tokens = tokens(&format!("void k() {{ static_assert({test}); }}"));
            assert_eq!(asserted_threads(&tokens, &tokens.functions()[0]).map(|it| it.0), expected);
        }
    }
}
