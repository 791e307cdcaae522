//! Makes one module of the user's crates, and of what they use from the libraries.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use crate::job::{Job, status};
use crate::llvm::{Linkage, Machine, Module, Value};
use crate::{Failure, Result, kernels, substitute};

/// The section of a function that stays in the module though no kernel calls it.
const EXPORTED: &str = "launchfit.exported";

pub fn crates(machine: Machine, job: &Job) -> Result<Module> {
    let module = read(machine, &job.crates[0], false)?;
    for path in &job.crates[1..] {
        let other = read(machine, path, false)?;
        let is_strong = |symbol: &Value| !symbol.is_declaration() && symbol.linkage() == Linkage::EXTERNAL;
        let mut names = other.symbols().filter(is_strong).map(Value::name);
        if let Some(name) = names.find(|name| module.symbol(name).is_some_and(|own| is_strong(&own))) {
            let name = name.trim_start_matches(kernels::PREFIX);
            return Err(Failure(status::UNSUPPORTED, format!("two crates of this build define `{name}`: rename one")));
        }
        module.link(other);
    }
    Ok(module)
}

/// Links in what the kernels need, and drops all that they do not.
pub fn libraries(machine: Machine, module: Module, job: &Job) -> Result<()> {
    let roots: HashSet<String> = module.symbols().filter(|&symbol| is_root(symbol)).map(Value::name).collect();
    // The libraries call back into the crates, for the panic handler and the allocator.
    keep_only(machine, module, |name| roots.contains(name) || name.contains("___rustc"));

    let runtime = machine.read(include_bytes!("runtime.ll"), false).expect("the runtime is valid IR").bitcode();
    let paths = job.libraries.iter().chain(&job.libdevice);
    let mut libraries = vec![Library::new(machine, runtime.to_vec()).expect("LLVM reads its own bitcode")];
    for path in paths {
        libraries.push(Library::new(machine, bytes(path)?).map_err(|why| unreadable(path, why))?);
    }
    // What is linked in may need more, from any library.
    let mut done = HashSet::new();
    loop {
        module.functions().into_iter().for_each(|function| substitute::function(module, function, job));
        for function in module.definitions().filter(|function| done.insert(function.name())) {
            substitute::instructions(module, function, job);
        }
        let used = |symbol: &Value| symbol.is_declaration() && !symbol.users().is_empty();
        let missing: Vec<String> = module.symbols().filter(used).map(Value::name).collect();
        let Some(library) = libraries.iter_mut().find(|library| missing.iter().any(|name| library.defines(name)))
        else {
            break;
        };
        module.link(library.take(machine));
    }
    keep_only(machine, module, |name| roots.contains(name));
    module.functions().into_iter().for_each(Value::clear_section);
    // One standard library serves all architectures, and LLVM does not inline a function of another.
    for function in module.functions().into_iter().filter(|function| function.is_set("target-cpu")) {
        function.set("target-cpu", &job.arch);
    }
    Ok(())
}

/// Whether the host can look it up: a kernel, or a variable whose name is not mangled.
fn is_root(symbol: Value) -> bool {
    match symbol.as_function() {
        Some(function) => function.is_kernel() || function.section() == EXPORTED,
        None => symbol.linkage() == Linkage::EXTERNAL && !symbol.is_declaration() && !symbol.name().starts_with("_R"),
    }
}

fn keep_only(machine: Machine, module: Module, is_kept: impl Fn(&str) -> bool) {
    for symbol in module.symbols().filter(|&symbol| is_exported(symbol)) {
        let name = symbol.name();
        if name.starts_with("llvm.") {
            symbol.delete_variable();
        } else if !is_kept(&name) {
            symbol.set_linkage(Linkage::INTERNAL);
        }
    }
    machine.run(module, "globaldce");
}

fn is_exported(symbol: Value) -> bool {
    !symbol.is_declaration() && ![Linkage::INTERNAL, Linkage::PRIVATE].contains(&symbol.linkage())
}

/// Bitcode from which only what is used gets linked. It has no mutable statics, which linking it twice would copy.
struct Library {
    bitcode: Vec<u8>,
    module: Module,
}

impl Library {
    fn new(machine: Machine, bitcode: Vec<u8>) -> std::result::Result<Self, String> {
        Ok(Self { module: machine.read(&bitcode, true)?, bitcode })
    }

    fn defines(&self, name: &str) -> bool {
        self.module.symbol(name).is_some_and(is_exported)
    }

    /// Linking uses a module up, so this keeps a fresh one.
    fn take(&mut self, machine: Machine) -> Module {
        let fresh = machine.read(&self.bitcode, true).expect("it was read before");
        let module = std::mem::replace(&mut self.module, fresh);
        for symbol in module.symbols().filter(|&symbol| is_exported(symbol) && !symbol.name().starts_with("llvm.")) {
            symbol.set_linkage(Linkage::ON_DEMAND);
        }
        module
    }
}

fn read(machine: Machine, path: &Path, lazily: bool) -> Result<Module> {
    machine.read(&bytes(path)?, lazily).map_err(|why| unreadable(path, why))
}

fn bytes(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|why| unreadable(path, why))
}

fn unreadable(path: &Path, why: impl std::fmt::Display) -> Failure {
    Failure(status::UNSUPPORTED, format!("cannot read {} as LLVM bitcode: {why}", path.display()))
}
