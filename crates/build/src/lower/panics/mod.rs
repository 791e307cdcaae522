//! Makes a panic record what happened, for the host to put into words. `launchfit-launch` reads the record.
//!
//! Before the optimiser runs, each panic becomes a call of a marker that takes a number for its kernel and its place, and
//! the values of its message. No value is then passed by reference and no formatter is named, so the optimiser has as
//! little to keep as for a trap. Afterwards the markers become the code that writes the record.

mod callers;
mod calls;
mod message;
mod record;
mod table;
mod types;

use std::collections::HashMap;

use callers::Callers;
use message::Message;
pub use record::WRITER;

use crate::job::Job;
use crate::llvm::{Builder, Machine, Module, Type, Value};
use crate::substitute;

/// In unoptimised instructions: a function of the user's that never returns and is no larger only reports a failure.
const LARGEST_HELPER: usize = 200;

/// What the markers stand for.
pub struct Panics {
    /// By the name of its marker. Each has its own, so that the optimiser cannot merge two.
    messages: HashMap<String, Message>,
    callers: Callers,
}

/// Puts a marker in the place of each panic. It assumes unoptimised code, with the libraries linked in.
pub fn mark(machine: Machine, module: Module, job: &Job) -> Panics {
    let calls = calls::all(module);
    let mut sources = callers::forwarding(calls.iter().map(|found| found.0));
    let (mut messages, mut markers) = (HashMap::new(), HashMap::new());
    for (call, message, values) in calls {
        let marker = *markers.entry(message).or_insert_with_key(|message| {
            let marker = module.add_function("launchfit.panic", Type::void().taking(&values));
            ["noreturn", "nounwind", "cold"].into_iter().for_each(|attribute| marker.add(attribute));
            marker.promise_to_only_read_arguments();
            messages.insert(marker.name(), message.clone());
            marker
        });
        let marked = Builder::before(call).call(Type::void(), marker, &values);
        let source = sources.remove(&call).or_else(|| callers::location(call));
        sources.extend(source.map(|source| (marked, source)));
        call.erase();
    }
    let callers = Callers::pass_down(module, markers.into_values(), &sources, job);
    machine.run(module, "globaldce");
    if job.optimise {
        // LLVM does not inline on the way to a panic, and a call would keep its arguments on the stack.
        let is_helper = |it: &Value| substitute::is_standard(&it.name()) || it.instructions().len() <= LARGEST_HELPER;
        let helpers = module.definitions().filter(|it| it.has("noreturn") && !it.has("noinline") && !it.is_kernel());
        helpers.filter(is_helper).for_each(|helper| helper.add("alwaysinline"));
    }
    Panics { messages, callers }
}
