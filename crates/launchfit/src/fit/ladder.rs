//! The options as a ladder, which `launchfit-suite --ladder` checks and times.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use toml::Value;

use super::bench::Bench;
use super::edit::Variant;
use super::subject::Built;
use super::{Error, Fitting, Kind};
use crate::model::select::without_parameters;
use crate::ptx::Module;
use crate::read::signature::{cpp_element, cpp_parameters};
use crate::text::plain;
use crate::{Kernel, Verdict};

const HEADER: &str = "# The options of `launchfit fit`. To check and time them: launchfit-suite --ladder ladder.toml\n";
const GUESSED: &str = "\
# `len` and `arguments` are guessed from the kernel's signature. Make them a real workload before you trust a time,
# and add `grid` or `dynamic_shared_bytes` to each `launch` if the kernel needs them.
";

const NUMBERS: [&str; 14] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "usize", "isize", "f16", "bf16", "f32", "f64"];

/// `ladder.toml`, and the files of its steps: the kernel as it is, then each option. `parameters` are from the source.
pub(super) fn files(
    fitting: &Fitting,
    bench: &Bench<'_>,
    parameters: &[String],
    capture: Option<&Path>,
) -> Result<Vec<(PathBuf, Vec<u8>)>, Error> {
    let kernel = &fitting.verdict.kernel;
    let mut text = format!("{HEADER}title = {}\n", Value::from(without_parameters(&kernel.name)));
    // The symbol of a kernel in an unnamed namespace changes with the file's path.
    let _ = writeln!(text, "kernel = {}", Value::from(&*kernel.name));
    if let Some(capture) = capture {
        let _ = writeln!(text, "capture = {}", Value::from(&*capture.to_string_lossy()));
    } else {
        let _ = writeln!(text, "{GUESSED}len = 1_048_576\narguments = [");
        let modules = fitting.options.iter().map(|way| &*way.built).chain([&*bench.original]);
        for (entry, parameter) in arguments(kernel, modules, parameters) {
            let _ = writeln!(text, "    {entry}, # {}", plain(&parameter));
        }
        text += "]\n";
    }

    let mut files = Vec::new();
    let mut add = |name: &str, change: Option<String>, variant: &Variant, built: &Built, verdict: &Verdict| {
        let step = bench.subject.step(variant, built, name)?;
        let file = Value::from(step.files[0].0.to_string_lossy().into_owned());
        let _ = write!(text, "\n[[step]]\nname = \"{name}\"\nfile = {file}\n");
        if let Some(change) = change {
            let _ = writeln!(text, "from = \"original\"\nchange = {}", Value::from(change));
        }
        if !step.build.is_empty() {
            let _ = writeln!(text, "build = {}", Value::from(step.build));
        }
        let block = verdict.launch.block.map_or([256, 1, 1], |block| block.0);
        let _ = writeln!(
            text,
            "launch = {{ block = {:?} }}",
            &block[..block.iter().rposition(|&n| n > 1).unwrap_or(0) + 1]
        );
        files.extend(step.files);
        Ok::<_, Error>(())
    };
    add("original", None, &Variant::default(), &bench.original, &fitting.verdict)?;
    for (way, number) in fitting.options.iter().zip(1..) {
        let kinds: Vec<_> = way.kinds().into_iter().map(Kind::title).collect();
        add(&way.label(number), Some(kinds.join(" + ")), &way.variant(), &way.built, &way.verdict)?;
    }
    files.insert(0, ("ladder.toml".into(), text.into_bytes()));
    Ok(files)
}

/// For each parameter, the entries that would pass it, and its type.
fn arguments<'a>(
    kernel: &Kernel,
    modules: impl Iterator<Item = &'a Built>,
    written: &[String],
) -> Vec<(String, String)> {
    let declared = |built: &Built| {
        let module = Module::scan(&built.ptx).ok()?;
        let entry = module.function(&built.find(kernel)?.symbol)?;
        Some(entry.parameters.iter().map(|parameter| type_in_ptx(parameter)).collect::<Vec<_>>())
    };
    let declared: Option<Vec<String>> = modules.filter_map(declared).next();
    let named = cpp_parameters(kernel).map(|named| named.into_iter().map(str::to_owned).collect());
    let entries = |types: &Vec<String>| {
        let is_integer = |text: &&String| !is_array(text) && !element(text).contains('f');
        // With several integers there is no telling which is the length. Small ones are the least likely to overrun.
        let integer = if types.iter().filter(is_integer).count() == 1 { "\"len\"" } else { "32" };
        types.iter().map(|text| (entry(text, integer), text.clone())).collect::<Vec<_>>()
    };
    let is_whole = |entries: &Vec<(String, String)>| {
        let passed = entries.iter().map(|(entry, _)| entry.matches('{').count() + entry.matches("slice").count());
        declared.as_ref().is_none_or(|declared| declared.len() == passed.sum::<usize>())
    };
    [named, Some(written.to_vec()), declared.clone()].iter().flatten().map(entries).find(is_whole).unwrap_or_default()
}

/// A type for `.param .u64 p`. nvcc does not mark pointers, and most parameters of that size are.
fn type_in_ptx(parameter: &str) -> String {
    let word =
        parameter.split([' ', '\t', '.']).find(|word| word.get(1..).is_some_and(|bits| bits.parse::<u8>().is_ok()));
    match word.unwrap_or("u32").replace('s', "i").replace('b', "u") {
        _ if parameter.contains(".ptr") => "*mut f32".to_owned(),
        word if word == "u64" && !parameter.contains(".b64") => "*mut f32".to_owned(),
        word => word,
    }
}

fn is_array(text: &str) -> bool {
    text.contains(['*', '&']) || ["Output", "Rows", "Plane", "Chunks", "Tiles"].iter().any(|name| text.contains(name))
}

/// The number that a type in either language is made of.
fn element(text: &str) -> &'static str {
    let words = || text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let in_word = |word: &str| {
        let bits = word.strip_suffix("_t").and_then(|word| word.trim_start_matches('u').strip_prefix("int"));
        let word = bits.map_or_else(|| word.replace("size_t", "usize"), |bits| format!("i{bits}"));
        // `float4` is made of floats.
        let named = NUMBERS.into_iter().find(|&number| number == word);
        named.or_else(|| cpp_element(word.trim_end_matches(['2', '3', '4'])))
    };
    cpp_element(text).or_else(|| words().find_map(in_word)).unwrap_or(if is_array(text) { "f32" } else { "i32" })
}

fn entry(text: &str, integer: &str) -> String {
    let element = element(text);
    let is_read_only =
        text.contains("const") || text.starts_with('&') && !text.contains("Cell") && !text.contains("Atomic");
    let array = format!("{} = \"{element}\"", if is_read_only { "input" } else { "inout" });
    if !is_array(text) {
        format!("{{ {element} = {} }}", if element.contains('f') { "1.0" } else { integer })
    } else if ["Rows", "Plane", "Tiles"].iter().any(|name| text.contains(name)) {
        format!("{{ {array} }}, {{ usize = 1024 }}, {{ usize = 1024 }}")
    } else if !text.contains("Output") && !text.contains("Chunks") && !text.replace(' ', "").starts_with("&[") {
        format!("{{ {array} }}")
    } else if text.contains(';') || text.contains("Vector") {
        // Its length counts elements of several numbers each.
        format!("{{ {array} }}, {{ usize = 1024 }}")
    } else {
        format!("{{ {array}, slice = true }}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guesses_an_argument_from_its_type() {
        for (text, expected) in [
            ("float const*", r#"{ input = "f32" }"#),
            ("double4* __restrict__", r#"{ inout = "f64" }"#),
            ("uint64_t", "{ i64 = 32 }"),
            ("&[Cell<u32>]", r#"{ inout = "u32", slice = true }"#),
            ("Output<[f64; 32]>", r#"{ inout = "f64" }, { usize = 1024 }"#),
            (&type_in_ptx(".param .f32 k_param_1"), "{ f32 = 1.0 }"),
        ] {
            assert_eq!(entry(text, "32"), expected);
        }
    }
}
