//! Emits PTX, with the source line of each instruction and the chain of calls that it was inlined through.
//!
//! LLVM's `.loc` names only the innermost line, which in Rust is mostly in `core`. So each chain in the IR gets a number,
//! LLVM writes that as the line, and the number is then spelled out as the `inlined_at` directives that nvcc writes.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::job::Job;
use crate::llvm::{Machine, Module, Place};
use crate::numbering::Numbering;

/// Tells a chain's number from a line that LLVM adds by itself, whose column is 0.
const CHAIN_COLUMN: u32 = 1;

pub fn emit(machine: Machine, module: Module, job: &Job) -> String {
    if !job.line_info {
        module.strip_lines();
        return machine.emit(module);
    }
    let mut chains = Numbering::default();
    for instruction in module.instructions() {
        let places = instruction.places();
        instruction.set_line((!places.is_empty()).then(|| (chains.number(places), CHAIN_COLUMN)));
    }
    let kernels = module.definitions().filter(|function| function.is_kernel());
    let first = kernels.flat_map(|kernel| kernel.instructions()).find_map(|first| first.places().pop());
    spell_out(&machine.emit(module), &chains.items, &first.map(|place| place.folder).unwrap_or_default())
}

/// Relative to the kernels' workspace if it is in there, so that the PTX is the same in any folder.
pub fn path(place: &Place, workspace: &Path) -> PathBuf {
    if place.folder == workspace { place.file.clone() } else { place.folder.join(&place.file) }
}

fn spell_out(ptx: &str, chains: &[Vec<Place>], workspace: &Path) -> String {
    let (mut files, mut names) = (Numbering::default(), Numbering::default());
    let mut out = String::with_capacity(ptx.len());
    let mut has_line = false;
    for line in ptx.lines() {
        has_line &= !line.starts_with("$L__func_begin");
        match line.split_whitespace().take(4).collect::<Vec<_>>()[..] {
            [".file" | ".section", ..] => {}
            [".loc", _, number, column] => {
                let number = number.parse::<usize>().ok().filter(|_| column.parse() == Ok(CHAIN_COLUMN));
                let Some(chain) = number.and_then(|number| chains.get(number.checked_sub(1)?)) else {
                    // At a function's start, ptxas would take this for the caller of the first inlined lines.
                    out += if has_line { "\t.loc\t1 0 0\n" } else { "" };
                    continue;
                };
                has_line = true;
                // `inlined_at` refers to the latest `.loc` of that place, so the callers come first.
                let mut caller = None;
                for place in chain {
                    let position = format!("{} {} {}", files.number(path(place, workspace)), place.line, place.column);
                    let _ = write!(out, "\t.loc\t{position}");
                    if let Some(caller) = caller.replace(position) {
                        let name = names.number(place.function.clone());
                        let _ = write!(out, ", function_name $L__info_string{name}, inlined_at {caller}");
                    }
                    out.push('\n');
                }
            }
            _ => out.extend([line, "\n"]),
        }
    }
    if files.items.is_empty() {
        files.number(PathBuf::from("unknown"));
    }
    for (file, number) in files.items.iter().zip(1..) {
        let _ = writeln!(out, "\t.file\t{number} \"{}\"", escaped(file));
    }
    out += "\t.section\t.debug_str\n\t{\n";
    for (name, number) in names.items.iter().zip(1..) {
        let bytes: String = name.bytes().map(|byte| format!("{byte},")).collect();
        let _ = writeln!(out, "$L__info_string{number}:\n.b8 {bytes}0");
    }
    out + "\t}\n"
}

/// A path as a PTX string. ptxas takes only ASCII.
fn escaped(path: &Path) -> String {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    path.as_os_str().as_encoded_bytes().iter().map(escape).collect()
}
