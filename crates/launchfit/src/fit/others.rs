//! What an option does to the other kernels of its file, and to the other instances of its template.

use std::cell::LazyCell;

use super::subject::Built;
use super::trial::machine_code;
use crate::ptx::{Module, Statement};
use crate::{Gpu, Kernel, Launch, max_block, occupancy};

/// Another kernel that an option changes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Other {
    /// As it is.
    pub before: Kernel,
    /// With the option.
    pub after: Kernel,
    /// How it is then worse.
    pub harm: Option<Harm>,
}

/// A way in which a kernel gets worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Harm {
    /// It refuses a block that it took, or takes one that its author ruled out.
    Block,
    /// It has more spills, or a larger stack.
    LocalMemory,
    /// An SM holds fewer of its blocks.
    Occupancy,
    /// It loses much of its unrolling, or calls what was inlined.
    Code,
}

/// The kernels other than `kernel` whose PTX is not the same in `changed`, which need not have their figures.
pub(super) fn touched<'a>(original: &'a Built, changed: &Built, kernel: &Kernel) -> Vec<&'a Kernel> {
    let (Ok(old), Ok(new)) = (Module::scan(&original.ptx), Module::scan(&changed.ptx)) else { return Vec::new() };
    let renamed = new.kernels();
    let differs = |other: &&Kernel| {
        let symbol = renamed
            .iter()
            .find(|it| it.symbol == other.symbol)
            .or_else(|| renamed.iter().find(|it| it.name == other.name));
        symbol.is_none_or(|it| outline(&old, &other.symbol) != outline(&new, &it.symbol))
    };
    original.kernels.iter().filter(|other| other.symbol != kernel.symbol).filter(differs).collect()
}

/// A kernel's limits, pragmas and opcodes. Its operands have names and lines that an edit elsewhere changes.
fn outline<'a>(module: &Module<'a>, symbol: &str) -> Vec<&'a str> {
    let mut outline = Vec::new();
    for function in module.reached_from(symbol) {
        outline.extend(module.text()[function.directives.clone()].split_whitespace());
        outline.extend(module.statements(function).filter_map(|statement| match statement {
            Statement::Instruction(instruction) => Some(instruction.opcode),
            Statement::Declaration(text) => text.starts_with(".pragma").then_some(text),
            _ => None,
        }));
    }
    outline
}

/// Each kernel other than `kernel` whose code or figures are not the same in `changed`, which is a whole build.
pub(super) fn changed(original: &Built, changed: &Built, kernel: &Kernel, gpu: &Gpu) -> Vec<Other> {
    let touched = touched(original, changed, kernel);
    let [old, new] = [original, changed].map(|built| LazyCell::new(move || Module::scan(&built.ptx).ok()));
    let size = |built: &Built, kernel: &Kernel| machine_code(&built.cubin, |it| it == kernel.symbol).concat().len();
    let calls =
        |module: Option<&Module<'_>>, kernel: &Kernel| module.map_or(0, |it| it.reached_from(&kernel.symbol).len());
    let is_rolled = |before: &Kernel, after: &Kernel| {
        size(changed, after) * 4 < size(original, before) * 3
            || calls(new.as_ref(), after) > calls(old.as_ref(), before)
    };
    let other = |before: &Kernel| {
        let after = changed.find(before)?;
        (touched.contains(&before) || figures(before) != figures(after)).then(|| Other {
            before: before.clone(),
            after: after.clone(),
            harm: harm(before, after, gpu).or_else(|| is_rolled(before, after).then_some(Harm::Code)),
        })
    };
    original.kernels.iter().filter(|other| other.symbol != kernel.symbol).filter_map(other).collect()
}

/// What ptxas decides of a kernel.
pub(super) fn figures(kernel: &Kernel) -> [Option<u64>; 4] {
    [kernel.registers.map(u64::from), kernel.stack_bytes, kernel.spill_store_bytes, kernel.spill_load_bytes]
}

fn harm(before: &Kernel, after: &Kernel, gpu: &Gpu) -> Option<Harm> {
    // Its block is not known, so the usual ones are tried.
    let blocks = before.launch_bound.map_or(vec![128, 256], |bound| vec![bound]);
    let resident = |kernel, threads| occupancy(kernel, gpu, &Launch::new(threads)).map(|it| it.blocks_per_sm);
    if max_block(after, gpu) < max_block(before, gpu)
        || before.launch_bound.is_some_and(|it| after.launch_bound != Some(it))
    {
        Some(Harm::Block)
    } else if after.all_spill_store_bytes() > before.all_spill_store_bytes() || after.stack_bytes > before.stack_bytes {
        Some(Harm::LocalMemory)
    } else {
        blocks
            .into_iter()
            .any(|threads| resident(after, threads) < resident(before, threads))
            .then_some(Harm::Occupancy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_how_a_kernel_gets_worse() {
        let kernel = |(registers, stack_bytes, launch_bound)| {
            let mut kernel = Kernel::new("k");
            (kernel.registers, kernel.stack_bytes, kernel.launch_bound) =
                (Some(registers), Some(stack_bytes), launch_bound);
            kernel
        };
        for (before, after, expected) in [
            ((40, 0, None), (32, 0, None), None),
            ((33, 0, None), (40, 0, None), None),
            ((32, 0, None), (40, 0, None), Some(Harm::Occupancy)),
            ((40, 0, None), (32, 8, None), Some(Harm::LocalMemory)),
            ((32, 0, None), (32, 0, Some(256)), Some(Harm::Block)),
            ((32, 0, Some(128)), (32, 0, Some(256)), Some(Harm::Block)),
        ] {
            assert_eq!(
                harm(&kernel(before), &kernel(after), &"h100".parse().unwrap()),
                expected,
                "{before:?} {after:?}"
            );
        }
    }
}
