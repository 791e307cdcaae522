//! The edits to CUDA C++ that keep a kernel's results: limits, less unrolling, and calls that stay calls.

use std::collections::HashMap;
use std::path::Path;

use super::limits::{self, Head};
use super::loops::Loops;
use super::removals;
use super::syntax::{Function, Tokens};
use crate::Kernel;
use crate::fit::edit::Source;
use crate::fit::lever::{self, Kind, Lever, Levers, Setting};
use crate::fit::reach::{Lines, Reach};

/// The levers in `files`, of which the first includes the rest, for `compiled`, which is made of `reach`. `names` are those of all the file's kernels.
pub(super) fn find(
    compiled: &Kernel,
    names: &[String],
    wanted: &[(Kind, Setting)],
    reach: &Reach,
    files: &[&Path],
) -> Levers {
    let source = files.first().copied();
    let sources = files.iter().filter_map(|path| Source::read(path).ok());
    let files: Vec<_> = sources.map(|source| Tokens::new(&source)).collect();
    let macros: Vec<_> = files.iter().flat_map(Tokens::macros).collect();
    let (mut levers, mut callees, mut kernel) = (Levers::default(), Vec::new(), None);
    let (mut loops, mut used) = (Loops::new(&macros), HashMap::new());
    for (tokens, lines) in files.iter().filter_map(|tokens| Some((tokens, reach.files.get(&tokens.source.path)?))) {
        // The host's code often has arrays with the names of the kernel's pointers.
        let mut others = tokens.functions();
        others.retain(|function| lines.instructions(tokens.lines(function.name, *function.body.end())) == 0);
        let is_ours = |at: &usize| !others.iter().any(|other| (other.name..*other.body.end()).contains(at));
        loops.declare(tokens, (0..tokens.len()).filter(is_ours));
    }

    // Of levers that weigh the same, the first is the first to be given back, and a patch is better than a flag.
    levers.savers.extend(removals::by_flags(reach));
    for tokens in &files {
        let Some(lines) = reach.files.get(&tokens.source.path) else { continue };
        let start = reach.outermost.first().filter(|start| start.0 == tokens.source.path);
        for function in tokens.functions() {
            let span = tokens.lines(function.name, *function.body.end());
            let weight = lines.instructions(span.clone());
            if weight > 0 {
                levers.savers.extend(loops.levers(tokens, function.body.clone(), &|span| lines.instructions(span)));
                levers.savers.extend(removals::find(tokens, &function, lines));
                levers.asserted_threads =
                    levers.asserted_threads.or_else(|| limits::asserted_threads(tokens, &function));
            }
            // Of functions that share a line, the kernel says what it is.
            let is_first = kernel.is_none() || function.is_kernel(tokens);
            match is_first && start.is_some_and(|start| span.contains(&start.1)) {
                true => kernel = Some((tokens, function)),
                false => callees.extend(not_inlined(tokens, &function, &macros).map(|lever| lever.weighing(weight))),
            }
        }
        note_macros(tokens, lines, &macros, &mut used);
    }
    for (index, tokens) in macros.iter().enumerate() {
        let Some(&weight) = used.get(&index).filter(|_| tokens.len() > 0) else { continue };
        levers.savers.extend(loops.levers(tokens, 0..=tokens.len() - 1, &|_| weight));
        kernel = kernel.or_else(|| Some((tokens, tokens.functions().into_iter().find(|it| it.is_kernel(tokens))?)));
    }
    levers.savers.extend(lever::heaviest_callees(callees));

    if let Some((tokens, function)) = kernel {
        levers.parameters = parameters(tokens, &function);
        let is_in_header = source != Some(&*tokens.source.path);
        if is_in_header {
            levers.notes.push("the kernel is in a header, and other files that include it are not judged".to_owned());
        }
        let head = Head { tokens, function, macros: &macros, kernel: compiled, names, is_in_header };
        levers.limits = wanted.iter().flat_map(|&(kind, setting)| head.limits(kind, setting)).collect();
        levers.bound = Some(head.bound());
        if levers.limits.is_empty() && !wanted.is_empty() {
            levers.notes.push(
                "its launch bound is not on its definition or in a macro of yours, so no patch edits it".to_owned(),
            );
        }
    }
    levers.last_resort = lever::cap(wanted).map(|cap| {
        let what = format!("add `-maxrregcount={cap}` to nvcc's arguments, which caps every kernel of the file");
        Lever::new(Kind::Cap, what).setting(Setting::Cap(cap))
    });
    levers
}

/// Notes the macros that the kernel's `lines` use, and those that these use, each with the instructions of its statement.
fn note_macros(tokens: &Tokens, lines: &Lines, macros: &[Tokens], used: &mut HashMap<usize, usize>) {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, name) in macros.iter().enumerate().filter_map(|(index, it)| Some((index, it.of_macro.as_ref()?))) {
        by_name.entry(name).or_default().push(index);
    }
    let names = (0..tokens.len()).filter(|&at| by_name.contains_key(tokens.text(at)));
    let weigh = |at: usize| lines.instructions(tokens.lines(at, tokens.statement_end(at).unwrap_or(at)));
    let mut pending: Vec<_> = names.map(|at| (tokens.text(at), weigh(at))).collect();
    while let Some((name, weight)) = pending.pop() {
        for &index in by_name.get(name).into_iter().flatten().filter(|_| weight > 0) {
            if used.insert(index, weight).is_none() {
                pending.extend((0..macros[index].len()).map(|at| (macros[index].text(at), weight)));
            }
        }
    }
}

fn not_inlined(tokens: &Tokens, function: &Function, macros: &[Tokens]) -> Option<Lever> {
    let word = |wanted: &[&str]| function.head.clone().find(|&at| wanted.contains(&tokens.text(at)));
    if word(&["__noinline__", "__global__"]).is_some() {
        return None;
    }
    let source = &tokens.source;
    // A function in a header must stay `inline` for the linker.
    let unforced = if word(&["inline"]).is_none() { "inline __noinline__" } else { "__noinline__" };
    let through_macro = |at: usize| {
        let definitions: Vec<_> = macros.iter().filter(|it| it.of_macro.as_deref() == Some(tokens.text(at))).collect();
        let body = definitions.iter().find(|body| (0..body.len()).any(|at| body.text(at) == "__device__"))?;
        let (body, span) = (&body.source.text[body.span(0, body.len() - 1)], tokens.span(at, at));
        match body.contains("__forceinline__") {
            // With a second definition the header is for other compilers too, which know none of CUDA's words.
            true => (definitions.len() == 1).then(|| source.replace(span, body.replace("__forceinline__", unforced))),
            false => Some(source.replace(span.end..span.end, " __attribute__((noinline))")),
        }
    };
    let edit = match (word(&["__forceinline__"]), word(&["__device__"]).map(|at| tokens.span(at, at).end)) {
        (Some(at), _) => source.replace(tokens.span(at, at), unforced),
        (None, Some(end)) => source.replace(end..end, " __noinline__"),
        (None, None) => function.head.clone().find_map(through_macro)?,
    };
    let what = format!("make `{}` `__noinline__`", tokens.text(function.name));
    Some(Lever::new(Kind::NoInline, what).editing(source, tokens.start(function.name), [edit]))
}

/// The text of each parameter, without its name.
fn parameters(tokens: &Tokens, function: &Function) -> Vec<String> {
    let all = function.parameters + 1..tokens.partner(function.parameters).unwrap_or(0);
    let ends = tokens.top_level(all.clone()).filter(|&at| tokens.text(at) == ",").chain([all.end]);
    let text = |start: &mut usize, end: usize| {
        let words = std::mem::replace(start, end + 1)..end.saturating_sub(1);
        Some(words.map(|at| tokens.text(at)).collect::<Vec<_>>().join(" "))
    };
    ends.scan(all.start, text).filter(|text| !text.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::edit::pulled;

    fn tokens(text: &str) -> Tokens {
        Tokens::new(&Source::new(text.into(), "k.cu".into()))
    }

    #[test]
    fn keeps_a_callee_out_of_line_however_it_is_declared() {
        for (macros, before, after) in [
            ("", "__device__ __forceinline__", "__device__ inline __noinline__"),
            ("#define D static __device__ __forceinline__\n", "D", "static __device__ inline __noinline__"),
            ("#define D __host__ __device__\n#define D\n", "D inline", "D __attribute__((noinline)) inline"),
        ] {
            let tokens = tokens(&format!("{macros}{before} int f() {{}}"));
            let lever = not_inlined(&tokens, &tokens.functions()[0], &Vec::from_iter(tokens.macros()));
            assert_eq!(pulled(lever.as_slice()), format!("{macros}{after} int f() {{}}"));
        }
    }
}
