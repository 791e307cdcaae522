//! A random kernel as a tree, and as Rust.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::data::{Argument, Passing, THREADS};
use crate::forms::Family;
use crate::indexing::Signature;
use crate::types::{self, Type};

/// An expression, a statement or a block.
#[derive(Clone, Debug)]
pub struct Node {
    pub of: Type,
    pub parts: Vec<Part>,
    /// The variable that a statement adds to the rest of its block.
    pub declares: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Part {
    Text(String),
    /// With the variables that its parent gives it.
    Child(Node, Vec<String>),
    Variable(String),
    Source(Source),
    /// A field of the output, by its name and its type.
    Field(String, Type),
}

/// A parameter, a static or other memory that the whole kernel can name.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub argument: Option<Argument>,
    /// What the kernel starts with. `KERNEL` stands for its name, since constant memory has one namespace.
    pub prologue: String,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub seed: u64,
    /// For a kernel of that family. Any other has the parameters that its body names.
    pub indexing: Option<Signature>,
    pub body: Node,
}

impl Node {
    pub fn new(of: &Type, parts: impl Into<Vec<Part>>) -> Self {
        Self { of: of.clone(), parts: parts.into(), declares: None }
    }

    pub fn is_block(&self) -> bool {
        ["Block", "Together"].contains(&&*self.of.name)
    }

    /// Its parts and those of all below it, in the order of the text.
    pub fn all_parts(&self) -> Vec<&Part> {
        self.parts
            .iter()
            .flat_map(|part| if let Part::Child(child, _) = part { child.all_parts() } else { vec![part] })
            .collect()
    }

    /// Whether every variable that it uses is among `known`, or is declared within it.
    pub fn is_closed(&self, known: &[String]) -> bool {
        let mut known = known.to_vec();
        self.parts.iter().all(|part| match part {
            Part::Variable(name) => known.contains(name),
            Part::Child(child, given) => {
                let is_closed = child.is_closed(&[&known[..], given].concat());
                known.extend(child.declares.clone());
                is_closed
            }
            _ => true,
        })
    }

    pub fn text(&self) -> String {
        let text = |part: &Part| match part {
            Part::Text(text) | Part::Variable(text) | Part::Source(Source { name: text, .. }) => text.clone(),
            Part::Child(child, _) if self.is_block() => format!("\n{}", child.text()).replace('\n', "\n    "),
            Part::Child(child, _) => child.text(),
            Part::Field(name, _) => format!("out.{name}"),
        };
        self.parts.iter().map(text).collect()
    }
}

impl Program {
    pub fn family(&self) -> Family {
        if self.indexing.is_some() { Family::Indexing } else { Family::General }
    }

    fn sources(&self) -> Vec<&Source> {
        let sources = self.body.all_parts().into_iter().filter_map(|part| match part {
            Part::Source(source) => Some((&source.name, source)),
            _ => None,
        });
        sources.collect::<BTreeMap<_, _>>().into_values().collect()
    }

    fn fields(&self) -> Vec<(&str, &Type)> {
        let fields = self.body.all_parts().into_iter().filter_map(|part| match part {
            Part::Field(name, of) => Some((&**name, of)),
            _ => None,
        });
        fields.collect()
    }

    /// Each parameter's name and what the host passes. The output is last.
    pub fn parameters(&self) -> Vec<(&str, Argument)> {
        let row_bytes = types::offsets(self.fields().iter().map(|field| field.1.layout())).1.0;
        let out = Argument { passing: Passing::Output, of: Type::parse(&format!("Array<u8,{row_bytes}>")), seed: 0 };
        let inputs = self.sources().into_iter().filter_map(|it| Some((&*it.name, it.argument.clone()?)));
        inputs.chain([("out", out)]).collect()
    }

    /// The name and the type of the output's field that has this byte of a thread's row.
    pub fn field_at(&self, byte: usize) -> Option<(&str, &Type, usize)> {
        let fields = self.fields();
        let offsets = types::offsets(fields.iter().map(|field| field.1.layout())).0;
        fields.into_iter().zip(offsets).map(|((name, of), at)| (name, of, at)).rfind(|field| field.2 <= byte)
    }

    /// The kernel, and the type of its output.
    pub fn kernel(&self, name: &str) -> String {
        if let Some(signature) = &self.indexing {
            return signature.kernel(name, &self.body.text());
        }
        let fields: Vec<_> = self.fields().iter().map(|(name, of)| format!("{name}: {of}")).collect();
        let parameters = self.parameters();
        let parameters: Vec<_> = parameters.iter().map(|(name, it)| format!("{name}: {}", it.rust_type())).collect();
        let mut text = format!("#[repr(C)]\npub struct Row {{ {} }}\n#[kernel]\n", fields.join(", "));
        let _ = write!(text, "pub fn {name}({}) {{\n    ", parameters.join(", "));
        let _ = write!(text, "let (t, out) = (thread::thread_idx_x() as usize % {THREADS}, out.own().unwrap().1);");
        for source in self.sources().into_iter().filter(|source| !source.prologue.is_empty()) {
            let _ = write!(text, "\n    {}", source.prologue.replace("KERNEL", name));
        }
        text + &self.body.text() + "\n}\n"
    }

    /// The kernel in a module of its own, with a function `cpu_NAME` that runs it on the CPU.
    pub fn module(&self, name: &str) -> String {
        format!(
            "mod {name} {{\nuse super::*;\n// seed {}\n{}#[cfg(not(target_arch = \"nvptx64\"))]\n#[unsafe(no_mangle)]\n{}\n}}\n",
            self.seed,
            self.kernel(name),
            self.indexing.as_ref().map_or_else(|| self.caller(name), |signature| signature.caller(name)),
        )
    }

    /// It takes what the driver's launch does.
    fn caller(&self, name: &str) -> String {
        let (mut arguments, mut at) = (String::new(), 0);
        for (_, argument) in self.parameters() {
            let _ = match argument.passing {
                Passing::Slice | Passing::Cells | Passing::Indirect => {
                    at += 1;
                    write!(arguments, "core::slice::from_raw_parts(argument(all, {}), {THREADS}), ", at - 1)
                }
                Passing::Owned | Passing::Output => {
                    at += 1;
                    write!(
                        arguments,
                        "Output::new(core::slice::from_raw_parts_mut(argument(all, {}), {THREADS})), ",
                        at - 1
                    )
                }
                Passing::Value | Passing::Reference => write!(arguments, "argument(all, {at}), "),
            };
            at += 1;
        }
        format!("unsafe extern \"C\" fn cpu_{name}(all: *const *const u8) {{\nlaunch(&|| {name}({arguments}))\n}}")
    }
}
