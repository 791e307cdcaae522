//! Writes the lines that `launchfit_launch::kernels!` turns into a method for each kernel.
//!
//! A type that is made of numbers is written out. Any other may have no path that the program can name, so it is a generic
//! parameter, tied to the type that `#[kernel]` declares in the CPU's build of the same kernel.

use std::path::Path;

use crate::signature::{Form, Parameter, Signature};

const NUMBERS: &str = "bool char f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize";
/// The methods that `Kernels` has already.
const TAKEN: [&str; 7] = ["load", "with", "queued", "clone", "module", "launcher", "synchronize"];

pub(crate) fn source(ptx: &Path, signatures: &[Signature<'_>]) -> String {
    let names: Vec<&str> = signatures.iter().map(|signature| signature.name).collect();
    let methods: String = signatures.iter().enumerate().map(|(index, it)| method(index, it, &names)).collect();
    format!(
        "// Written by launchfit-build.\nconst __PTX: &str = include_str!({ptx:?});\nconst __NAMES: &[&str] = &{names:?};\n{methods}"
    )
}

fn method(index: usize, signature: &Signature<'_>, names: &[&str]) -> String {
    let mut name = signature.name.to_owned();
    while TAKEN.contains(&&*name) || name != signature.name && names.contains(&&*name) {
        name.push('_');
    }
    let (mut generics, mut arguments, mut bounds) = (String::new(), String::new(), String::new());
    for (position, parameter) in signature.parameters.iter().enumerate() {
        let Parameter { name, form, bytes, alignment, reads_only, tile, .. } = *parameter;
        let element = Element::of(parameter.element, &format!("T{position}"));
        let is_flat = form != Form::Value && (form == Form::Reference || element.is_vector);
        let held = element.each.as_ref().filter(|_| is_flat).unwrap_or(&element.host);
        let (pass, argument, declared) = forms(form, reads_only);
        let argument = argument.replace('#', held);
        arguments +=
            &format!("        r#{name}: {argument} = {pass}({held}, {name:?}, {bytes}, {alignment}, {tile:?}),\n");
        if let Some(spelled) = &element.foreign {
            generics += &format!(" T{position} M{position} F{position}");
            let mut traits = if element.has_halves { format!("T{position}: Element, ") } else { String::new() };
            for (cell, value) in &element.cells {
                generics += &format!(" {cell}");
                traits += &format!("{cell}: 'k + AnyCell<Value = {value}>, ");
            }
            bounds += &format!(
                "\n    where [{traits}Slot<{}, {position}>: Declares<M{position}, F{position}>, T{position}: 'k, F{position}: FnOnce({}),] = ({}, {bytes}, {alignment})",
                signature.key,
                declared.replace('%', &tile[0].to_string()).replace('^', &tile[1].to_string()).replace('#', spelled),
                element.host
            );
        }
    }
    let (promises, work) = (promises(signature), signature.work());
    let (safety, heading) = if promises.is_empty() { ("safe", "") } else { ("promised", "\n\n# Safety\n") };
    let doc = format!("Launches the kernel `{}`.{heading}{promises}", signature.name);
    format!(
        "\nmethod! {{\n    {safety} {index} {work} #[doc = {doc:?}]\n    r#{name}[{generics}](\n{arguments}    ){bounds}\n}}\n"
    )
}

/// How a parameter is passed, the type of its argument, and its type in the kernel. `#` stands for the element,
/// and `%` and `^` for a tile's width and height.
fn forms(form: Form, reads_only: bool) -> (&'static str, &'static str, &'static str) {
    const READ: &str = "&'a impl Buffer<L, #>";
    const WRITTEN: &str = "&'a mut impl BufferMut<L, #>";
    const MATRIX: &str = "(&'a mut impl BufferMut<L, #>, usize)";
    match form {
        Form::Value => ("value", "#", "#"),
        Form::Slice if reads_only => ("slice", READ, "&'k [#]"),
        Form::Slice => ("cells", WRITTEN, "&'k [#]"),
        Form::Reference if reads_only => ("reference", READ, "&'k #"),
        Form::Reference => ("cell", WRITTEN, "&'k #"),
        Form::ConstPointer => ("pointer", "impl Pointer<'a, L, #>", "*const #"),
        Form::MutPointer => ("pointer", "impl PointerMut<'a, L, #>", "*mut #"),
        Form::Output => ("output", WRITTEN, "Output<'k, #>"),
        Form::WarpRows => ("warp_rows", MATRIX, "Rows<'k, #, PerWarp>"),
        Form::BlockRows => ("block_rows", MATRIX, "Rows<'k, #, PerBlock>"),
        Form::Plane => ("plane", MATRIX, "Plane<'k, #>"),
        Form::Chunks => ("chunks", WRITTEN, "Chunks<'k, #, %>"),
        Form::Tiles => ("tiles", MATRIX, "Tiles<'k, #, %, ^>"),
    }
}

/// What the types leave for the caller to promise, as a list in Markdown.
fn promises(signature: &Signature<'_>) -> String {
    let own =
        signature.is_unsafe.then(|| "\n- The kernel is an `unsafe fn`: the launch meets its conditions.".to_owned());
    let each = signature.parameters.iter().filter(|parameter| !parameter.is_proven).map(|Parameter { name, form, .. }| match form {
        Form::ConstPointer | Form::MutPointer => {
            format!("\n- All that the kernel reaches through `{name}` is device memory, and stays valid until the kernel ends.")
        }
        _ => format!(
            "\n- Each pointer or reference in `{name}` is to device memory that stays valid until the kernel ends, and no two \
             threads race on a cell in it."
        ),
    });
    own.into_iter().chain(each).collect()
}

/// An element's type as the program holds it, which is without its cells and atomics.
#[derive(Default)]
struct Element {
    host: String,
    /// For an array or a vector, the type of each of its parts.
    each: Option<String>,
    is_vector: bool,
    /// Whether it holds vectors of `f16` or `bf16`, for which the generic parameter stands.
    has_halves: bool,
    /// If it holds a type that cannot be written out, the kernel's type with a generic parameter in that one's place.
    foreign: Option<String>,
    /// The generic parameters that stand for its cells, each with the type that it holds.
    cells: Vec<(String, String)>,
}

impl Element {
    fn of(name: &str, generic: &str) -> Self {
        let is_number = |word: &&str| NUMBERS.split(' ').any(|number| number == *word);
        let (path, inner) = name.strip_suffix('>').and_then(|name| name.split_once('<')).unwrap_or((name, ""));
        let (krate, last) = (path.split("::").next().unwrap_or(path), path.rsplit("::").next().unwrap_or(path));
        let atomic = last.split_once("Atomic").map(|(_, number)| number.to_lowercase() + inner);
        if let Some((each, len)) = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')?.rsplit_once("; ")) {
            let Self { host, foreign, cells, has_halves, .. } = Self::of(each, generic);
            let foreign = foreign.map(|each| format!("[{each}; {len}]"));
            return Self {
                host: format!("[{host}; {len}]"),
                each: Some(host),
                is_vector: false,
                has_halves,
                foreign,
                cells,
            };
        }
        let mut words =
            name.split(['(', ')', '[', ']', ';', ',', ' ']).filter(|word| !word.bytes().all(|it| it.is_ascii_digit()));
        match (krate, last, atomic) {
            _ if words.all(|word| is_number(&word)) => Self { host: name.to_owned(), ..Self::default() },
            // On the GPU the prelude's cell is `core`'s, so the CPU's build may have either.
            ("core", "Cell", _) => {
                let mut held = Self::of(inner, generic);
                let cell = format!("{generic}Cell{}", held.cells.len());
                held.cells.extend(held.foreign.take().map(|value| (cell.clone(), value)));
                Self { foreign: (!held.cells.is_empty()).then_some(cell), ..held }
            }
            ("launchfit_device", "Vector", _) if is_number(&inner) => {
                let host = format!("[{inner}; 16 / size_of::<{inner}>()]");
                Self { host, each: Some(inner.to_owned()), is_vector: true, ..Self::default() }
            }
            ("launchfit_device", "Vector", _) => {
                let (host, each) = (format!("Vector<{generic}>"), Some(generic.to_owned()));
                Self { foreign: Some(host.clone()), host, each, is_vector: true, has_halves: true, ..Self::default() }
            }
            ("core" | "cuda_std", _, Some(number)) if is_number(&&*number) => Self { host: number, ..Self::default() },
            _ => Self { host: generic.to_owned(), foreign: Some(generic.to_owned()), ..Self::default() },
        }
    }
}
