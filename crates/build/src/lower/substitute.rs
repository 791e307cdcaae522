//! Puts the GPU's own code in the place of functions and instructions that are slow there, wrong, or missing.

use crate::job::Job;
use crate::llvm::{Builder, Module, Opcode, Type, Value};

/// launchfit-device declares LLVM's intrinsics under this prefix, so that it needs no unstable ABI.
const INTRINSIC: &str = "launchfit.llvm.";
/// The section of the panic handler, unless its crate's feature asks for messages.
const OPTIONAL_HANDLER: &str = "launchfit.panic";
const HANDLER: &str = "rust_begin_unwind";

/// The functions of the `libm` crate that libdevice takes over, without the `f` of the `f32` ones. Its `jn` and `yn` know
/// no negative order.
const LIBM: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 hypot j0 j1 lgamma \
                    log log10 log1p log2 pow sin sincos sinh tan tanh tgamma y0 y1";
/// Those that have one right result, which the GPU has instructions for.
const LIBM_EXACT: &str = "ceil copysign fabs floor fma rint round sqrt trunc";
/// The intrinsics for which LLVM would call a C library.
const TRANSCENDENTAL: &str = "acos asin atan atan2 cos cosh exp exp10 exp2 log log10 log2 pow sin sinh tan tanh";
const HALF: [&str; 5] = ["f32_to_f16", "f16_to_f32", "f16_to_f64", "f32_to_bf16", "bf16_to_f32"];

/// The job, in which panics print if the crates have a handler that must run.
pub fn with_own_handler(module: Module, job: &Job) -> Job {
    let must_run = module.definitions().any(|it| it.name().ends_with(HANDLER) && it.section() != OPTIONAL_HANDLER);
    Job { panic_prints: job.panic_prints || must_run, panic_reports: job.panic_reports && !must_run, ..job.clone() }
}

/// Replaces `function`, if it has a replacement.
pub fn function(module: Module, function: Value, job: &Job) {
    let name = function.name();
    if is_silent_panic(function, &name, job) {
        let trap = module.declare("llvm.trap", function.contents().result().taking(&[]));
        for call in function.calls() {
            call.replace(Builder::before(call).call(call.type_of(), trap, &[]));
        }
    } else if let Some(other) = replacement(&name, job) {
        function.replace_uses(module.declare(&other, function.contents()));
        function.delete_function();
    } else if name.starts_with("__powi") || name.contains("17compiler_builtins") && !function.has("noreturn") {
        // This keeps all of that crate from being inlined, and a constant power is only a product or two.
        function.unset("no-builtins");
    } else if function.has("noreturn") && !job.panic_prints && is_standard(&name) {
        // A generic part of a panic. Inlined, it no longer needs its arguments on the stack.
        function.remove("noinline");
        function.calls().for_each(|call| call.remove("noinline"));
    }
}

/// Unless panics print, the handler is just a trap. So is each of the standard library's ways to reach it, unless the
/// `panics` stage is to report them.
fn is_silent_panic(function: Value, name: &str, job: &Job) -> bool {
    if !function.is_declaration() {
        return !job.panic_prints && name.ends_with(HANDLER);
    }
    name.ends_with(HANDLER)
        || !job.panic_reports && name.ends_with("__rust_alloc_error_handler")
        || !job.panic_reports && !job.panic_prints && function.has("noreturn") && is_standard(name)
}

/// Whether the first crate in a mangled name is `core` or `alloc`.
pub fn is_standard(name: &str) -> bool {
    crate_and_path(name).is_some_and(|path| path.starts_with("4core") || path.starts_with("5alloc"))
}

/// What follows the first crate's hash in a mangled name: `4libm4math4sinf4sinf`.
pub fn crate_and_path(name: &str) -> Option<&str> {
    Some(name.strip_prefix("_R")?.split_once("Cs")?.1.split_once('_')?.1)
}

/// The names in a mangled path, up to the first part that is not one.
fn segments(mut path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    loop {
        let rest = path.trim_start_matches(|character: char| character.is_ascii_digit());
        let Some((name, after)) =
            path[..path.len() - rest.len()].parse().ok().and_then(|len| rest.split_at_checked(len))
        else {
            return names;
        };
        names.push(name);
        path = after;
    }
}

fn replacement(name: &str, job: &Job) -> Option<String> {
    let among = |list: &str, name: &str| list.split(' ').any(|known| known == name);
    if name.starts_with(INTRINSIC) {
        let intrinsic = name.strip_prefix("launchfit.")?;
        return replacement(intrinsic, job).or_else(|| Some(intrinsic.into()));
    }
    if name.ends_with("__rust_no_alloc_shim_is_unstable_v2") {
        return Some("launchfit.nothing".into());
    }
    if let Some(intrinsic) = name.strip_prefix("llvm.") {
        return match intrinsic.split_once('.')? {
            ("powi", "f32.i32") => Some("__powisf2".into()),
            ("powi", "f64.i32") => Some("__powidf2".into()),
            (operation, "f32") if among(TRANSCENDENTAL, operation) => Some(format!("__nv_{operation}f")),
            (operation, "f64") if among(TRANSCENDENTAL, operation) => Some(format!("__nv_{operation}")),
            _ => None,
        };
    }
    // A generic function's name starts with `_RI`.
    match segments(crate_and_path(name).filter(|_| name.starts_with("_RNv"))?)[..] {
        ["half", "binary16", "arch", name] | ["half", "bfloat", "convert", name] if HALF.contains(&name) => {
            Some(format!("launchfit.{name}"))
        }
        ["libm", "math", _, name] if job.replace_libm => {
            let is_double = among(LIBM, name) || among(LIBM_EXACT, name);
            match if is_double { name } else { name.strip_suffix('f')? } {
                "sincos" => Some(format!("launchfit.{name}")),
                stem if among(LIBM_EXACT, stem) => {
                    Some(format!("llvm.{stem}.{}", if is_double { "f64" } else { "f32" }))
                }
                stem => among(LIBM, stem).then(|| format!("__nv_{name}")),
            }
        }
        _ => None,
    }
}

/// Turns what NVPTX cannot do, or does inexactly, into calls of `compiler_builtins`, whose results are the CPU's.
pub fn instructions(module: Module, function: Value, job: &Job) {
    // libdevice's remainder is exact too, unless it flushes subnormals, and takes a fraction of the instructions.
    let library = if job.libdevice.is_some() && !job.flush_to_zero { "__nv_" } else { "" };
    for instruction in function.instructions() {
        let Some((stem, result)) = builtin(instruction) else {
            continue;
        };
        // There is no routine for `f16`, and `f32` holds all its values.
        let widened = |of: Type| if of.name() == "half" { Type::float() } else { of };
        let letters = |of: Type| match &*of.name() {
            "float" => "sf",
            "double" => "df",
            "fp128" => "tf",
            _ => "ti",
        };
        let builder = Builder::before(instruction);
        let widen = |value: Value| builder.cast(Opcode::FP_EXT, value, widened(value.type_of()));
        let arguments: Vec<Value> = instruction.arguments().into_iter().map(widen).collect();
        let name = match (stem, letters(arguments[0].type_of()), letters(widened(result))) {
            ("fmod", "sf", _) => format!("{library}fmodf"),
            ("fmod", "df", _) => format!("{library}fmod"),
            ("fmod", ..) => "fmodf128".to_owned(),
            (stem, from, to) => format!("__{stem}{from}{to}"),
        };
        let call = builder.call(widened(result), module.declare(&name, widened(result).taking(&arguments)), &arguments);
        instruction.replace(builder.cast(Opcode::FP_TRUNC, call, result));
    }
}

/// How the name of the routine for this instruction starts, and the type that it gives. Those to integers saturate.
fn builtin(instruction: Value) -> Option<(&'static str, Type)> {
    let (result, wide) = (instruction.type_of(), Type::integer(128));
    let stem = match instruction.opcode() {
        Opcode::FREM if !result.name().starts_with('<') => "fmod",
        Opcode::UI_TO_FP if instruction.operand(0).type_of() == wide => "floatun",
        Opcode::SI_TO_FP if instruction.operand(0).type_of() == wide => "float",
        Opcode::FP_TO_UI if result == wide => "fixuns",
        Opcode::FP_TO_SI if result == wide => "fix",
        Opcode::CALL if result == wide => match instruction.callee()?.name() {
            name if name.starts_with("llvm.fptoui.sat.") => "fixuns",
            name if name.starts_with("llvm.fptosi.sat.") => "fix",
            _ => return None,
        },
        _ => return None,
    };
    Some((stem, result))
}
