//! Warnings and errors of the compilers. Some carry a kernel's resources when nothing else does.

use super::compiler::target;
use super::cursor::Cursor;
use super::name;
use crate::{Arch, Kernel};

/// The most characters of a compiler's message that are repeated to the user.
const QUOTED_CHARS: usize = 400;

/// One resource of one function.
pub(super) struct Remark {
    pub symbol: String,
    pub arch: Option<Arch>,
    pub fact: Fact,
}

#[derive(Clone, Copy)]
pub(super) enum Fact {
    Shared(u64),
    Parameters(u64),
    Stack(u64),
    Spills { store_bytes: u64, load_bytes: u64 },
    UnboundedStack,
}

impl Fact {
    /// Fills in what `kernel` lacks. A warning names no architecture, so the kernel's own report comes first.
    pub(super) fn apply(self, kernel: &mut Kernel) {
        let fill = |field: &mut Option<u64>, bytes| *field = field.or(Some(bytes));
        match self {
            Self::Shared(bytes) => fill(&mut kernel.static_shared_bytes, bytes),
            Self::Parameters(bytes) => fill(&mut kernel.parameter_bytes, bytes),
            Self::Stack(bytes) => fill(&mut kernel.stack_bytes, bytes),
            Self::Spills { store_bytes, load_bytes } => {
                fill(&mut kernel.spill_store_bytes, store_bytes);
                fill(&mut kernel.spill_load_bytes, load_bytes);
            }
            Self::UnboundedStack => kernel.stack_is_lower_bound = true,
        }
    }

    /// The largest number in it.
    pub(super) fn largest(self) -> u64 {
        match self {
            Self::Shared(bytes) | Self::Parameters(bytes) | Self::Stack(bytes) => bytes,
            Self::Spills { store_bytes, load_bytes } => store_bytes.max(load_bytes),
            Self::UnboundedStack => 0,
        }
    }
}

pub(super) fn remark(text: &str) -> Option<Remark> {
    let text = Cursor::new(text);
    let (symbol, fact) = match text.after("formal parameter space overflowed (") {
        Some(mut rest) => {
            let bytes = rest.amount("bytes required")?;
            (
                name::bare(name::first_line(rest.after("in function")?.rest()).split(" [").next()?),
                Fact::Parameters(bytes),
            )
        }
        None => {
            let mut named = text;
            let phrases = ["entry function", "memory in function", "memory used for function"];
            named = phrases.iter().find_map(|phrase| named.after(phrase))?;
            let (symbol, rest) = name::quoted(named);
            (symbol, fact(rest)?)
        }
    };
    Some(Remark { symbol, arch: target(text), fact })
}

/// Reads what follows the function's name.
fn fact(mut rest: Cursor<'_>) -> Option<Fact> {
    if rest.eat("uses too much shared data (") {
        rest.number().map(Fact::Shared)
    } else if rest.eat("uses too much parameter space (") {
        rest.number().map(Fact::Parameters)
    } else if rest.eat("uses too much local data (") || rest.eat(", size of stack frame:") {
        rest.number().map(Fact::Stack)
    } else if rest.eat("cannot be statically determined") {
        Some(Fact::UnboundedStack)
    } else {
        rest.eat(",");
        Some(Fact::Spills {
            store_bytes: rest.amount("bytes spill stores,")?,
            load_bytes: rest.amount("bytes spill loads")?,
        })
    }
}

/// Whether `text` says that a compiler or a linker of GPU code gave up.
pub(super) fn is_fatal(text: &str) -> bool {
    let line = Cursor::new(name::first_line(text));
    let marks =
        ["ptxas error", "ptxas fatal", "ptxas : error", "ptxas : fatal", "nvlink error", "nvlink fatal", "nvcc fatal"];
    marks.iter().any(|mark| line.after(mark).is_some_and(|mut rest| rest.eat(":")))
        || line.has("ptxas") && line.has("; error :")
        || Cursor::new(text).has("detected in the compilation of")
}

/// The words of a warning, an error or a loss of speed from ptxas or nvlink, or of nvcc's error about parameters.
pub(super) fn complaint(text: &str) -> Option<String> {
    let line = name::first_line(text);
    let (before, words) = ["error :", "fatal :", "warning :", "Potential Performance Loss:"]
        .iter()
        .find_map(|severity| Cursor::new(line).split(severity))?;
    let is_ours = before.contains("ptxas")
        || before.contains("nvlink")
        || words.has("entry function")
        || words.has("formal parameter space");
    let words: Vec<&str> = words.rest().split_ascii_whitespace().collect();
    is_ours.then(|| words.join(" ").chars().take(QUOTED_CHARS).collect())
}
