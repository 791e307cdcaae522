//! Which lines of the source a kernel is made of, from the line information in its PTX.
//!
//! This is what spares the search from understanding templates, overloads and `#if`: only code with instructions counts.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::inspect::{self, Cause};
use crate::ptx::{Module, Position, Statement};
use crate::tools::Toolkit;

/// What one line gave, with all that was inlined at it.
#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    pub instructions: usize,
    /// Whether the line itself compares or branches, as a check does.
    pub tests: bool,
    /// What `inspect` finds on it, or in code that it inlines or calls.
    pub causes: Vec<Cause>,
}

#[derive(Debug, Default)]
pub(super) struct Reach {
    /// By paths with no links in them.
    pub files: BTreeMap<PathBuf, Lines>,
    /// The lines of the kernel's own function, in the order of its instructions.
    pub outermost: Vec<(PathBuf, u32)>,
}

/// The lines of one file. Line 0 has the causes that the compiler gave no line.
#[derive(Clone, Debug, Default)]
pub(super) struct Lines(pub BTreeMap<u32, Line>);

impl Lines {
    pub fn instructions(&self, lines: RangeInclusive<u32>) -> usize {
        self.0.range(lines).map(|(_, line)| line.instructions).sum()
    }

    pub fn tests(&self, lines: RangeInclusive<u32>) -> bool {
        self.0.range(lines).any(|(_, line)| line.tests)
    }

    /// Whether one of the lines has `cause`, itself or in what it calls.
    pub fn leads_to(&self, lines: RangeInclusive<u32>, cause: Cause) -> bool {
        self.0.range(lines).any(|(_, line)| line.causes.contains(&cause))
    }
}

impl Reach {
    pub fn has(&self, cause: Cause) -> bool {
        self.files.values().any(|lines| lines.leads_to(0..=u32::MAX, cause))
    }

    /// Relative paths in `ptx` start from `folder`.
    pub fn new(ptx: &str, symbol: &str, folder: &Path) -> Self {
        let mut reach = Self::default();
        let Ok(module) = Module::scan(ptx) else { return reach };
        let real = |path: &str| folder.join(path).canonicalize().ok();
        let paths: HashMap<u64, PathBuf> = module.files().filter_map(|(n, path)| Some((n, real(&path)?))).collect();
        let place =
            |at: &Position| Some((paths.get(&at.file)?.clone(), u32::try_from(at.line).ok().filter(|&n| n > 0)?));

        let mut lines: HashMap<Position, Line> = HashMap::new();
        for function in module.reached_from(symbol) {
            let (mut inlining, mut chain) = (crate::ptx::Inlining::default(), Vec::new());
            for statement in module.statements(function) {
                match statement {
                    Statement::Loc { position, inlined_at } => {
                        chain = inlining.next(position, inlined_at, |callers, at| [callers, vec![at]].concat());
                        if function.is_entry && inlined_at.is_none() {
                            reach.outermost.extend(place(&position));
                        }
                    }
                    Statement::Instruction(instruction) => {
                        chain.iter().for_each(|at| lines.entry(*at).or_default().instructions += 1);
                        let tests = instruction.name() == "setp" || instruction.guarded;
                        // A slice's range is checked in the library, a few calls further in.
                        let checked = chain.iter().rev().find(|at| paths.contains_key(&at.file)).filter(|_| tests);
                        checked.inspect(|&&at| lines.entry(at).or_default().tests = true);
                    }
                    _ => {}
                }
            }
        }
        for (position, found) in lines {
            if let Some((path, number)) = place(&position) {
                let line = reach.files.entry(path).or_default().0.entry(number).or_default();
                line.instructions += found.instructions;
                line.tests |= found.tests;
            }
        }

        let toolkit = Some(Toolkit::in_folders([""; 0]));
        let options = inspect::Options { kernel: Some(symbol.to_owned()), toolkit, ..Default::default() };
        for finding in inspect::inspect(ptx.as_bytes(), &options).into_iter().flatten().flat_map(|it| it.findings) {
            for site in &finding.sites {
                for lines in reach.files.values_mut().filter(|_| site.location.is_none()) {
                    lines.0.entry(0).or_default().causes.push(finding.cause);
                }
                // What a header of the user's has is charged to the line that leads there, and is edited where it is.
                for at in [&site.location, &site.inlined_from] {
                    let line = at.as_ref().and_then(|at| reach.files.get_mut(&real(&at.file)?)?.0.get_mut(&at.line));
                    line.into_iter().for_each(|line| line.causes.push(finding.cause));
                }
            }
        }
        reach
    }
}
