//! The module that a launched kernel is in: its code, its variables, and whether they are all that the kernel uses.

use anyhow::{Context, Result, bail, ensure};
use launchfit_watch::capture::Question;

use super::program::Program;
use crate::capture::is_reserved;
use crate::read::binary::cubin;
use crate::read::binary::state::{self, Hidden};
use crate::{Arch, Kernel};

pub struct Module {
    pub cubin: Vec<u8>,
    pub variables: Vec<Variable>,
    /// Whether one of its kernels that has been launched allocates on the device's heap.
    pub has_heap: bool,
}

pub struct Variable {
    pub symbol: String,
    pub address: u64,
    pub bytes: u64,
    /// What its module was loaded with. Empty for zeros.
    pub initial: Vec<u8>,
}

/// CUPTI does not say which cubin a kernel is from, and several can have one of its name. Those count that agree with
/// the driver on the kernel's registers and on the module's variables.
pub fn find(program: &mut Program, kernel: &Kernel, launched: &[Kernel]) -> Result<Module> {
    let (mut found, mut unfound) = (None::<Module>, None);
    for index in 0.. {
        let cubin = program.bytes(&Question::Cubin(index))?.to_vec();
        if cubin.is_empty() {
            break;
        }
        let kernels = cubin::read(&cubin, None).context("its code cannot be read")?.kernels;
        let is_it = |other: &&Kernel| other.symbol == kernel.symbol && other.registers == kernel.registers;
        let Some(compiled) = kernels.iter().find(is_it) else { continue };
        let variables = match variables(program, &cubin)? {
            Ok(variables) => variables,
            Err(symbol) => {
                unfound = Some(symbol);
                continue;
            }
        };
        ensure!(compiled.arch >= Some(Arch::new(7, 0)), "a capture needs code for sm_70 or newer");
        if let Some(hidden) = state::hidden(&cubin, &kernel.symbol)? {
            bail!(refusal(&hidden));
        }
        // The module's own cubin has every variable that another can agree on.
        if found.as_ref().is_none_or(|found| variables.len() > found.variables.len()) {
            let has_heap = kernels
                .iter()
                .any(|it| it.uses_heap == Some(true) && launched.iter().any(|one| one.symbol == it.symbol));
            found = Some(Module { cubin, variables, has_heap });
        }
    }
    match (found, unfound) {
        (Some(module), _) => Ok(module),
        (_, Some(symbol)) => bail!("the driver does not find its module's variable `{}`", Kernel::new(symbol).name),
        _ => bail!("CUPTI did not report its code, which alone names its module's variables"),
    }
}

/// The cubin's variables, or the symbol of one that the kernel's module does not have.
fn variables(program: &mut Program, cubin: &[u8]) -> Result<Result<Vec<Variable>, String>> {
    let declared = state::variables(cubin)?;
    let names = declared.iter().map(|variable| variable.symbol.clone()).collect();
    let places: Vec<Option<(u64, u64)>> = program.value(&Question::Variables(names))?;
    let mut variables = Vec::new();
    for (state::Variable { symbol, bytes, initial }, place) in declared.into_iter().zip(places) {
        match place.filter(|place| place.1 == bytes) {
            Some((address, _)) => variables.push(Variable { symbol, address, bytes, initial: initial.to_vec() }),
            None if is_reserved(&symbol) => {}
            None => return Ok(Err(symbol)),
        }
    }
    Ok(Ok(variables))
}

fn refusal(hidden: &Hidden) -> String {
    let (uses, reason) = match hidden {
        Hidden::Texture => ("reads a texture", "whose handle means nothing in another process"),
        Hidden::Surface => ("uses a surface", "whose handle means nothing in another process"),
        Hidden::IndirectCall => {
            ("makes a virtual call or calls a function pointer", "whose target moves in another build")
        }
        Hidden::Heap => ("uses the device heap, with `malloc` or `new`", "whose state only the driver has"),
        Hidden::Service(name) => return format!("it calls `{name}`, whose state only the driver has"),
    };
    format!("it {uses}, {reason}")
}
