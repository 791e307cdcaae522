//! Lowers the unoptimised IR of a kernel crate and its dependencies to one PTX module.
//!
//! Left to itself, rustc's back end copies barriers, drops the ordering of atomics, and gets `%` on floats wrong. So rustc
//! only translates, and this program links, repairs, optimises and emits, with the LLVM library of the same toolchain.
//!
//! It is a process of its own because LLVM's options are global, and an error in LLVM ends the process. It depends on no
//! crate, because `build.rs` compiles it with rustc alone.

mod arguments;
mod atomics;
mod blame;
mod copies;
mod faults;
mod flow;
mod inclusive;
mod inlining;
#[allow(dead_code, reason = "the builder uses the rest")]
mod job;
mod kernels;
mod lines;
mod link;
mod llvm;
mod loading;
mod memory;
mod numbering;
mod offsets;
mod optimise;
mod origins;
mod panics;
mod parameters;
mod ptx;
mod ranges;
mod scalars;
mod signatures;
mod substitute;
mod tensor_maps;
mod unroll;
mod updates;
mod usual;

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use job::{Job, status};
use llvm::Machine;

/// An exit status, and the message for the user.
struct Failure(u8, String);

type Result<T> = std::result::Result<T, Failure>;

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let Some(job) = Job::from_arguments(&arguments).filter(|job| !job.crates.is_empty()) else {
        eprintln!("launchfit-build runs this program itself");
        return ExitCode::from(2);
    };
    match lower(&job) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure(status, message)) => {
            eprint!("{message}");
            ExitCode::from(status)
        }
    }
}

fn lower(job: &Job) -> Result<()> {
    llvm::start(&job.llvm, job.llvm_major, &optimise::llvm_options(job))
        .map_err(|why| Failure(status::NO_LLVM, why))?;
    // LLVM declares the oldest ISA that has the architecture. launchfit-device's cache hints need 7.4.
    let machine_with = |isa| Machine::new(&job.arch, if job.capability() < Some(88) { isa } else { "" }, job.optimise);
    let machine = machine_with("+ptx74");

    let module = link::crates(machine, job)?;
    let job = &substitute::with_own_handler(module, job);
    kernels::mark(module, job)?;
    let axes = usual::Axes::take(module);
    let signatures = signatures::take(module);
    link::libraries(machine, module, job)?;
    kernels::name(module)?;
    let panics = job.panic_reports.then(|| panics::mark(machine, module, job));
    memory::place(module, job)?;
    atomics::from_markers(module);
    unroll::keep_rolled(module);
    tensor_maps::describe(module);
    blame::if_invalid(module)?;

    let split = optimise::run(machine, module, job, &axes);
    loading::check_architecture(module, job)?;
    tensor_maps::place(module)?;
    copies::widen(machine, module, job);
    arguments::simplify(module);
    if job.optimise {
        updates::reorder(machine, module);
    }
    split.finish(machine, module);
    if job.optimise {
        offsets::check_alone(machine, module);
    }
    ranges::skip_subnormals(module);
    memory::check(module, job)?;
    atomics::finish(machine, module, job);
    faults::llvm::avoid_early(module);
    if job.optimise {
        optimise::step_pointers(machine, module, &split);
        scalars::shorten(module);
    }
    if let Some(panics) = panics {
        panics.record(machine, module, job);
        faults::moved_registers::inline_panics(machine, module);
    }
    faults::llvm::avoid(machine, module, job);
    let machine = if parameters::allow_addresses(module, job) { machine_with("+ptx77") } else { machine };

    blame::if_undefined(module, job)?;
    blame::if_beyond_back_end(module)?;
    let needs = loading::Needs::of(module, job)?;
    if let Some(kept) = job.probe {
        blame::probe(module, kept);
        lines::emit(machine, module, job);
        return Ok(());
    }

    job.ir.iter().try_for_each(|path| write(path, module.ir()))?;
    job.bitcode.iter().try_for_each(|path| write(path, module.bitcode()))?;
    let mut text = lines::emit(machine, module, job);
    if job.flush_to_zero {
        text = optimise::keep_subnormal_halves(&text);
    }
    let text = faults::moved_registers::guard_traps(&text);
    let text = faults::ptxas::avoid(&faults::calls::keep_both_sides(&text), job.optimise);
    // Tools word their advice by the language that the first lines name.
    needs.write(&format!("// Compiled from Rust by launchfit-build\n{text}"), &signatures, job)
}

fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, contents)
        .map_err(|why| Failure(status::UNSUPPORTED, format!("cannot write {}: {why}", path.display())))
}
