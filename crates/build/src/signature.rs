//! The kernels' signatures, as the GPU's build sees them. The device crate's `signature/gpu.rs` gives the numbers.

use std::fmt::Write;

#[derive(Debug)]
pub(crate) struct Signature<'a> {
    pub name: &'a str,
    /// What the CPU's build of the same source declares its parameters' types under.
    pub key: u64,
    pub is_unsafe: bool,
    /// Whether it takes one element of an `Output` for each thread.
    calls_own: bool,
    /// Whether it loops over an `Output`.
    loops: bool,
    /// Whether it divides its work along one line of threads, and not by its block's index or in two dimensions.
    is_linear: bool,
    /// Whether it then only strides, so that any grid is right.
    strides: bool,
    /// The one block that it takes, or zeros.
    block: [u64; 3],
    pub parameters: Vec<Parameter<'a>>,
}

#[derive(Debug)]
pub(crate) struct Parameter<'a> {
    pub name: &'a str,
    pub form: Form,
    /// The width and the height of a block's piece of `Chunks` or `Tiles`, or zeros.
    pub tile: [u64; 2],
    /// The type of what it points to, or of the whole value, as `type_name` writes it.
    pub element: &'a str,
    pub bytes: u64,
    pub alignment: u64,
    /// Whether any argument of its type is sound.
    pub is_proven: bool,
    /// Whether it is a reference to something that has no cell.
    pub reads_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Value,
    Slice,
    Reference,
    ConstPointer,
    MutPointer,
    Output,
    WarpRows,
    BlockRows,
    Plane,
    Chunks,
    Tiles,
}

use Form::*;

const FORMS: [Form; 11] =
    [Value, Slice, Reference, ConstPointer, MutPointer, Output, WarpRows, BlockRows, Plane, Chunks, Tiles];

/// Reads what the lowering wrote after the PTX.
pub(crate) fn parse(text: &str) -> Option<Vec<Signature<'_>>> {
    let (mut signatures, mut names) = (Vec::<Signature<'_>>::new(), "".split(' '));
    for line in text.lines() {
        let (name, rest) = line.split_once(' ')?;
        if name.is_empty() {
            let ([form, bytes, alignment, is_proven, reads_only], element) = numbers(rest)?;
            let tile = [form >> 8, form >> 32].map(|side| side % (1 << 24));
            let (name, form, is_proven, reads_only) =
                (names.next()?, *FORMS.get(form as usize % (1 << 8))?, is_proven > 0, reads_only > 0);
            signatures.last_mut()?.parameters.push(Parameter {
                name,
                form,
                tile,
                element,
                bytes,
                alignment,
                is_proven,
                reads_only,
            });
        } else {
            let ([calls_own, loops, is_linear, strides, key, is_unsafe, x, y, z], rest) = numbers(rest)?;
            let [is_unsafe, calls_own, is_linear, strides] =
                [is_unsafe, calls_own, is_linear, strides].map(|flag| flag > 0);
            names = rest.split(' ');
            signatures.push(Signature {
                name,
                key,
                loops: loops > 0,
                is_unsafe,
                calls_own,
                is_linear,
                strides,
                block: [x, y, z],
                parameters: Vec::new(),
            });
        }
    }
    Some(signatures)
}

fn numbers<const N: usize>(mut text: &str) -> Option<([u64; N], &str)> {
    let mut numbers = [0; N];
    for number in &mut numbers {
        let (digits, rest) = text.split_once(' ')?;
        (*number, text) = (digits.parse().ok()?, rest);
    }
    Some((numbers, text))
}

impl Signature<'_> {
    /// The variant of `launchfit-launch`'s `Work`. An argument that is no float may be the kernel's real count.
    pub fn work(&self) -> &'static str {
        let may_count = |it: &Parameter<'_>| it.form == Value && !["f32", "f64", "bool"].contains(&it.element);
        match (self.is_linear, self.strides) {
            (true, true) => "Strided",
            (true, false) if !self.parameters.iter().any(may_count) => "Indexed",
            _ => "Unknown",
        }
    }

    /// The variable that tells a checked launch what the kernel demands, if it demands anything. `demands.rs` in
    /// `launchfit-launch` has its format.
    pub fn demands(&self) -> Option<String> {
        let (mut outputs, mut index) = (String::new(), 0);
        for parameter in &self.parameters {
            let [width, height] = parameter.tile;
            match parameter.form {
                Output if self.calls_own => write!(outputs, ", {}, {}", u8::from(!self.loops), index + 1).ok()?,
                Plane => write!(outputs, ", 2, {}", index + 1).ok()?,
                Chunks => write!(outputs, ", 3, {}, {width}, {height}", index + 1).ok()?,
                Tiles => write!(outputs, ", 4, {}, {width}, {height}", index + 1).ok()?,
                _ => {}
            }
            index += match parameter.form {
                Value => u32::from(parameter.bytes > 0),
                Reference | ConstPointer | MutPointer => 1,
                Slice | Output | Chunks => 2,
                WarpRows | BlockRows | Plane | Tiles => 3,
            };
        }
        let ([x, y, z], name) = (self.block, self.name);
        (x > 0 || !outputs.is_empty())
            .then(|| format!(".visible .global .u32 launchfit_demands_{name}[] = {{{x}, {y}, {z}{outputs}}};\n"))
    }
}
