//! A tolerant scanner for PTX. It reads the few directives that bear on a launch, and leaves validity to ptxas.
//!
//! It takes time and memory in line with the text, however long its lines or deep its nesting.
//!
//! ```
//! let module = launchfit::ptx::Module::scan(
//!     ".version 8.0
//!      .target sm_90
//!      .entry scale(.param .u64 data, .param .f32 factor) .maxntid 16, 16 { ret; }",
//! )?;
//! let kernel = &module.kernels()[0];
//! assert_eq!((kernel.parameter_bytes, kernel.launch_bound), (Some(12), Some(256)));
//! # Ok::<(), launchfit::ptx::ScanError>(())
//! ```

pub(crate) mod apart;
mod edit;
mod graph;
mod language;
mod lines;
mod scan;
mod statement;
#[cfg(test)]
mod tests;
mod token;
mod variable;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::{Arch, Code, Kernel, RegisterMoves, Release};
pub(crate) use graph::CallGraph;
pub use language::Language;
pub(crate) use lines::Inlining;
pub use lines::Line;
pub(crate) use scan::{Header, OPENING, length};
pub(crate) use statement::{Instruction, Position, Statement, Statements, is_name};
pub(crate) use token::number;
pub(crate) use variable::Variable;

/// How the names start of the functions with which launchfit-build records a panic.
pub(crate) const PANIC_WRITER: &str = "launchfit_panic_write";

/// The functions of the driver that use the device heap.
const HEAP_FUNCTIONS: [&str; 2] = ["malloc", "__nv_aligned_device_malloc_impl"];
/// The other functions that the driver supplies.
const SYSTEM_CALLS: [&str; 3] = ["vprintf", "free", "__assertfail"];

// What a function can call: `malloc`, a function that is not in the module, or something of no known depth.
const HEAP: u64 = 1;
const UNKNOWN: u64 = 2;
const UNBOUNDED: u64 = 4;
/// It names an `.extern .shared` array.
const DYNAMIC_SHARED: u64 = 8;
/// It has a `setmaxnreg`.
const MOVES: u64 = 16;

/// The text is not a whole PTX module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ScanError {
    /// It does not open with `.version`.
    #[error("this is not PTX, which starts with a `.version` directive")]
    NotPtx,
    /// It ends inside a function, a variable or a section.
    #[error("the PTX is cut short: what starts on line {line} never ends")]
    Cut {
        /// Where the unfinished item starts, counting from 1.
        line: usize,
    },
}

/// A kernel or a device function that has a body.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function<'a> {
    /// Its name in the module.
    pub symbol: &'a str,
    /// Whether it is a kernel.
    pub is_entry: bool,
    /// The size of its parameter list, with padding.
    pub parameter_bytes: Option<u64>,
    /// `.maxntid`. Only the product of the extents limits a launch.
    pub max_block: Option<[u32; 3]>,
    /// `.reqntid`.
    pub required_block: Option<[u32; 3]>,
    /// `.reqnctapercluster`.
    pub required_cluster: Option<[u32; 3]>,
    /// `.maxclusterrank`.
    pub max_cluster_blocks: Option<u32>,
    /// `.explicitcluster`.
    pub needs_cluster: bool,
    /// `.blocksareclusters`.
    pub grid_counts_clusters: bool,
    /// Whether its own body names an `.extern .shared` array.
    pub takes_dynamic_shared: bool,
    /// `.maxnreg`.
    pub max_registers: Option<u32>,
    /// `.minnctapersm`.
    pub min_blocks_per_sm: Option<u32>,
    /// The `setmaxnreg` instructions of its own body.
    pub register_moves: RegisterMoves,
    /// The functions that its own body calls by name, each once.
    pub callees: Vec<&'a str>,
    /// Whether its own body calls through a pointer.
    pub calls_indirectly: bool,
    /// The declaration of each parameter, such as `.param .u64 blur_param_0`.
    pub parameters: Vec<&'a str>,
    /// Where the directives between its parameters and its `{` are.
    pub(crate) directives: Range<usize>,
    /// From its `.entry` or `.func` to its `}`.
    span: Range<usize>,
    /// The offset just past its `{`.
    body_start: usize,
}

/// What the scanner found in one module.
#[derive(Clone, Debug)]
pub struct Module<'a> {
    text: &'a str,
    header: Header,
    items: scan::Items<'a>,
    numbers: HashMap<&'a str, usize>,
    /// For each function, what it can call.
    flags: Vec<u64>,
}

impl<'a> Module<'a> {
    /// Scans the text of a module.
    pub fn scan(text: &'a str) -> Result<Self, ScanError> {
        let header = Header::scan(text);
        header.version.ok_or(ScanError::NotPtx)?;
        let items = scan::items(text)?;
        let symbols = items.functions.iter().map(|function| function.symbol);
        let mut module = Self { text, header, numbers: symbols.zip(0..).collect(), items, flags: Vec::new() };
        module.flags = module.follow_calls();
        Ok(module)
    }

    /// The architecture that `.target` names. The module runs on this and on later ones.
    pub fn target(&self) -> Option<Arch> {
        self.header.target
    }

    /// Every kernel and device function that has a body, in the order of the text.
    pub fn functions(&self) -> &[Function<'a>] {
        &self.items.functions
    }

    /// The kernels, in the order of the text.
    pub fn entries(&self) -> impl Iterator<Item = &Function<'a>> {
        self.functions().iter().filter(|function| function.is_entry)
    }

    /// What the text alone says of each kernel. Registers, stack and shared memory are for ptxas to decide.
    pub fn kernels(&self) -> Vec<Kernel> {
        self.join(self.entries().map(|entry| entry.symbol), Vec::new(), None)
    }

    /// For each of `symbols`, what the text says and what ptxas has `logged` when it assembled the module for `arch`.
    pub(crate) fn join<'s>(
        &self,
        symbols: impl Iterator<Item = &'s str>,
        logged: Vec<Kernel>,
        arch: Option<Arch>,
    ) -> Vec<Kernel> {
        let mut logged: HashMap<_, _> = logged.into_iter().map(|kernel| (kernel.symbol.clone(), kernel)).collect();
        let complete = |symbol| {
            let mut kernel = logged.remove(symbol).unwrap_or_else(|| Kernel::new(symbol));
            kernel.arch = kernel.arch.or(arch);
            self.fill(&mut kernel);
            kernel
        };
        symbols.map(complete).collect()
    }

    /// Adds what the text says of `kernel`, which is found by its symbol, and keeps what is already known.
    pub fn fill(&self, kernel: &mut Kernel) {
        let Some(number) = self.number(&kernel.symbol) else {
            return;
        };
        let entry = &self.functions()[number];
        let threads = |[x, y, z]: [u32; 3]| x.saturating_mul(y).saturating_mul(z);
        kernel.arch = kernel.arch.or(self.target());
        kernel.parameter_bytes = kernel.parameter_bytes.or(entry.parameter_bytes);
        kernel.launch_bound = kernel.launch_bound.or(entry.max_block.map(threads));
        kernel.required_block = kernel.required_block.or(entry.required_block);
        kernel.required_cluster = kernel.required_cluster.or(entry.required_cluster);
        let has = |flag| self.flags[number] & flag != 0;
        kernel.uses_heap = (kernel.uses_heap).or((has(HEAP) || !has(UNKNOWN)).then_some(has(HEAP)));
        kernel.stack_is_lower_bound |= has(UNBOUNDED);
        kernel.takes_dynamic_shared |= has(DYNAMIC_SHARED);
        if kernel.code.is_none() {
            kernel.register_moves = self.register_moves(&kernel.symbol);
        }
        kernel.max_cluster_blocks = kernel.max_cluster_blocks.or(entry.max_cluster_blocks);
        kernel.needs_cluster |= entry.needs_cluster;
        kernel.grid_counts_clusters |= entry.grid_counts_clusters;
        kernel.code = kernel.code.or(Some(Code::Ptx));
        kernel.ptx_arch = kernel.ptx_arch.or(self.target());
        kernel.ptx_version =
            kernel.ptx_version.or(self.header.version.and_then(|(major, minor)| Release::of(major, minor)));
        kernel.is_debug |= self.header.debug;
    }

    /// The `setmaxnreg` instructions of the kernel `symbol` and of what it calls. ptxas may yet ignore them.
    pub(crate) fn register_moves(&self, symbol: &str) -> RegisterMoves {
        let mut all = RegisterMoves::default();
        if self.number(symbol).is_some_and(|number| self.flags[number] & MOVES != 0) {
            for own in self.reached_from(symbol).into_iter().map(|function| &function.register_moves) {
                own.lowered_to.iter().for_each(|&count| all.add(false, count));
                own.raised_to.iter().for_each(|&count| all.add(true, count));
            }
        }
        all
    }

    pub(crate) fn language(&self) -> Language {
        let symbols: Vec<_> = self.functions().iter().map(|function| function.symbol).collect();
        let paths: Vec<_> = self.files().map(|(_, path)| path).collect();
        Language::detect(&symbols, &paths.iter().map(String::as_str).collect::<Vec<_>>(), self.text)
    }

    /// The kernel or device function `symbol`, if it has a body.
    pub fn function(&self, symbol: &str) -> Option<&Function<'a>> {
        Some(&self.functions()[self.number(symbol)?])
    }

    /// The place in [`Module::functions`] of the function that `symbol` names.
    pub(crate) fn number(&self, symbol: &str) -> Option<usize> {
        let symbol = self.items.aliases.get(symbol).copied().unwrap_or(symbol);
        self.numbers.get(symbol).copied()
    }

    pub(crate) fn text(&self) -> &'a str {
        self.text
    }

    pub(crate) fn is_debug(&self) -> bool {
        self.header.debug
    }

    /// The names of its variables in global and constant memory.
    pub fn variables(&self) -> impl Iterator<Item = &'a str> {
        self.items.variables.iter().copied()
    }

    /// Whether `symbol` is a function, with or without a body.
    pub(crate) fn declares(&self, symbol: &str) -> bool {
        self.items.declared.contains(symbol)
    }

    pub(crate) fn statements(&self, function: &Function<'_>) -> Statements<'a> {
        Statements::new(self.text, function.body_start)
    }

    /// The size of each `.local` variable of `function`.
    pub fn local_bytes(&self, function: &Function<'_>) -> impl Iterator<Item = u64> + use<'a> {
        self.declared_bytes(function, ".local")
    }

    /// The size of each variable of `function` in a state space, such as `.shared`.
    pub(crate) fn declared_bytes(
        &self,
        function: &Function<'_>,
        space: &'static str,
    ) -> impl Iterator<Item = u64> + use<'a> {
        self.statements(function).filter_map(move |statement| match statement {
            Statement::Declaration(text) if text.starts_with(space) => Some(Variable::parse(text)?.bytes),
            _ => None,
        })
    }

    /// Whether the kernel `symbol` calls a function that is not the driver's.
    pub(crate) fn calls_code(&self, symbol: &str) -> bool {
        let is_code = |name: &&str| !SYSTEM_CALLS.contains(name) && !HEAP_FUNCTIONS.contains(name);
        self.function(symbol).is_some_and(|entry| entry.calls_indirectly || entry.callees.iter().any(is_code))
    }

    /// The function `symbol`, and all that it can call by name.
    pub(crate) fn reached_from(&self, symbol: &str) -> Vec<&Function<'a>> {
        let mut numbers = Vec::from_iter(self.number(symbol));
        let mut seen: HashSet<usize> = numbers.iter().copied().collect();
        let mut next = 0;
        while let Some(&number) = numbers.get(next) {
            let callees = self.functions()[number].callees.iter().filter_map(|name| self.number(name));
            numbers.extend(callees.filter(|&callee| seen.insert(callee)));
            next += 1;
        }
        numbers.into_iter().map(|number| &self.functions()[number]).collect()
    }

    /// The number and the path of each source file.
    pub fn files(&self) -> impl Iterator<Item = (u64, String)> {
        let files = self.items.files.iter();
        files.map(|(&number, quoted)| (number, token::unquote(quoted)))
    }

    /// The functions whose address is taken. ptxas assumes that a call through a pointer may reach any of them.
    pub(crate) fn pointer_targets(&self) -> Vec<usize> {
        let taken = self.items.address_taken.iter();
        let mut targets: Vec<_> = taken.filter_map(|name| self.number(name)).collect();
        targets.retain(|&target| !self.functions()[target].is_entry);
        targets.sort_unstable();
        targets
    }

    /// For each function, the flags of everything that it can call.
    fn follow_calls(&self) -> Vec<u64> {
        // One extra last node stands for any call through a pointer.
        let pointer = self.functions().len();
        let callees = |function: &Function<'_>| -> Vec<usize> {
            let direct = function.callees.iter().filter_map(|name| self.number(name));
            (direct.chain(function.calls_indirectly.then_some(pointer))).collect()
        };
        let calls: Vec<_> = self.functions().iter().map(callees).collect();
        let graph = CallGraph::new([calls, vec![self.pointer_targets()]].concat());
        let components = graph.components();

        let flags = |(number, function): (usize, &Function<'_>)| {
            let flag = |name: &&str| match self.number(name) {
                Some(callee) if components[callee] == components[number] => UNBOUNDED,
                None if HEAP_FUNCTIONS.contains(name) => HEAP,
                None if !SYSTEM_CALLS.contains(name) => UNBOUNDED | UNKNOWN,
                _ => 0,
            };
            let own = u64::from(function.takes_dynamic_shared) * DYNAMIC_SHARED
                + u64::from(!function.register_moves.is_empty()) * MOVES;
            function.callees.iter().map(flag).fold(own, |all, one| all | one)
        };
        let own = self.functions().iter().enumerate().map(flags);
        graph.gather(own.chain([UNBOUNDED]).collect())
    }
}
