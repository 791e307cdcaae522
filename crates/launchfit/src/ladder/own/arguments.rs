//! An entry of `arguments`: `{ u32 = "len" }`, or `{ input = "f32", len = 9, slice = true }`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use toml::{Table, Value};

use super::element::{NAMES, Number};
use crate::ladder::{Argument, Array, Element, Role};

const ROLES: [(&str, Role); 3] = [("input", Role::Input), ("output", Role::Output), ("inout", Role::Inout)];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    len: Option<Value>,
    #[serde(default)]
    slice: bool,
    range: Option<[f64; 2]>,
    file: Option<PathBuf>,
    expect: Option<PathBuf>,
}

/// `len` is the ladder's, and files are in `folder`.
pub fn parse(entry: &Table, len: u64, folder: &Path) -> Result<Argument> {
    let mut entry = entry.clone();
    let roles: Vec<_> = ROLES.iter().filter_map(|&(key, role)| Some((role, entry.remove(key)?))).collect();
    match (&roles[..], entry.iter().next()) {
        ([(role, Value::String(name))], _) => {
            let options =
                entry.try_into().map_err(|error| anyhow!("{}", error.to_string().trim().replace('\n', " ")))?;
            array(*role, name.parse()?, options, len, folder)
        }
        ([_], _) => bail!("an array's type is a name such as \"f32\""),
        ([], Some((name, value))) if entry.len() == 1 && name.parse::<Element>().is_ok() => {
            let (element, number) = (name.parse::<Element>()?, number(value, len)?);
            let shown = || Element { bytes: 8, ..element }.show(number);
            let bits = element.bits(number).with_context(|| format!("{} is not a value of {element}", shown()))?;
            Ok(Argument::Scalar(element, bits))
        }
        ([], _) => bail!(
            "an argument is an array such as {{ input = \"f32\" }}, with `input`, `output` or `inout`, \
             or a number such as {{ u32 = 3 }}, of one of {NAMES}"
        ),
        _ => bail!("an array is one of `input`, `output` and `inout`"),
    }
}

fn number(value: &Value, len: u64) -> Result<Number> {
    Ok(match value {
        &Value::Integer(whole) => Number::Whole(whole.into()),
        &Value::Boolean(flag) => Number::Whole(flag.into()),
        &Value::Float(real) => Number::Real(real),
        Value::String(word) if word == "len" => Number::Whole(len.into()),
        other => bail!("expected a number or \"len\", not {other}"),
    })
}

fn array(role: Role, element: Element, options: Options, ladder_len: u64, folder: &Path) -> Result<Argument> {
    let [file, expect] = [options.file, options.expect].map(|path| path.map(|path| folder.join(path)));
    let has_values = file.is_some() || options.range.is_some();
    ensure!(
        role != Role::Output || !has_values,
        "an output starts as zeros: use `inout` for values, or `expect` for its result"
    );
    ensure!(role != Role::Input || expect.is_none(), "an input is not compared, so it takes no `expect`");
    ensure!(file.is_none() || options.range.is_none(), "an array takes a `file` or a `range`, not both");

    let len = match options.len.map(|value| number(&value, ladder_len)).transpose()? {
        None => ladder_len,
        Some(Number::Whole(len @ 0..)) => len as u64,
        Some(other) => bail!("{} is not a length", other.real()),
    };
    ensure!(len > 0, "an array has at least one element");

    let [low, high] = options.range.unwrap_or([0.0, if element.is_float() { 1.0 } else { 100.0 }]);
    let ends = match element.is_float() {
        true => [low, high].map(Number::Real),
        false => [low as i128, (high as i128).saturating_sub(1)].map(Number::Whole),
    };
    let is_whole = element.is_float() || low.fract() == 0.0 && high.fract() == 0.0;
    let fits = ends.iter().all(|&end| element.bits(end).is_some()) && (high - low).is_finite();
    ensure!(low < high && is_whole && fits, "from {low} up to {high} is not a range of {element}");

    let array = Array { role, element, len, range: [low, high], file, expect };
    Ok(if options.slice { Argument::Slice(array) } else { Argument::Pointer(array) })
}
