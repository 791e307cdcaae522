//! A check for `cargo test` that a kernel still launches. It needs no GPU.

use std::error::Error;

use crate::{Gpu, Kernel, Launch, Outcome, Resource, built_for, explain, load, select};

/// Without these figures, a launch that keeps every other limit has not been checked.
const REQUIRED: [(Resource, &str); 3] = [
    (Resource::Registers, "registers are"),
    (Resource::SharedMemory, "shared memory is"),
    (Resource::BlockSize, "block is"),
];

/// Fails the test unless `kernel` takes `launch` on each of `gpus`.
///
/// `code` is PTX, or anything else that [`load::bytes`] reads. PTX is assembled for each GPU, which needs ptxas.
/// The memory that a stack or the heap reserves is checked only if the launch says how much is free.
///
/// ```no_run
/// use launchfit::{Launch, testing::assert_launches};
/// # const PTX: &str = "";
///
/// assert_launches(PTX, "blur", Launch::new(512), &["t4", "h100", "rtx 5090"]);
/// ```
///
/// # Panics
///
/// With the whole verdict for each GPU that refuses the launch, and with the reason for each that could not be checked:
/// ptxas is missing, the GPU is unknown, or `code` has no such kernel or none that the GPU can load.
#[track_caller]
pub fn assert_launches(code: impl AsRef<[u8]>, kernel: &str, launch: Launch, gpus: &[&str]) {
    assert!(!gpus.is_empty(), "`{kernel}` was not checked: name at least one GPU");
    let problems = gpus.iter().flat_map(|gpu| {
        problems(code.as_ref(), kernel, &launch, gpu)
            .unwrap_or_else(|reason| vec![format!("`{kernel}` could not be checked on {gpu}: {reason}")])
    });
    let problems: Vec<_> = problems.collect();
    assert!(problems.is_empty(), "{}", problems.join("\n\n"));
}

fn problems(code: &[u8], name: &str, launch: &Launch, gpu: &str) -> Result<Vec<String>, Box<dyn Error>> {
    let gpu: Gpu = gpu.parse()?;
    let reading = load::bytes(code, Some(gpu.arch()))?;
    let kernels = built_for(select(reading.kernels, name)?, gpu.arch());
    if let Some(other) = kernels.iter().find(|kernel| !is_named(kernel, name)) {
        return Err(format!("no kernel has that name; the nearest is `{}`", other.name).into());
    }
    let notes: String = reading.notes.iter().map(|note| format!("\nnote: {note}")).collect();
    let problem = |kernel| {
        let verdict = explain(kernel, &gpu, launch);
        if verdict.outcome() == Outcome::Refused {
            return Some(format!("{}{notes}", verdict.to_string().trim_end()));
        }
        let missing = REQUIRED.iter().find(|(resource, _)| verdict.unchecked.contains(resource));
        let reason = missing.map(|(_, what)| format!("its {what} unknown")).or(verdict.unknown)?;
        Some(format!("`{name}` could not be checked on {gpu}: {reason}{notes}"))
    };
    Ok(kernels.iter().filter_map(problem).collect())
}

/// A part of a word does not count, or the test of a `blur` that is gone would pass on `blur_rows`.
fn is_named(kernel: &Kernel, name: &str) -> bool {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let stands_alone =
        |(at, _)| !kernel.name[..at].ends_with(is_word) && !kernel.name[at + name.len()..].starts_with(is_word);
    kernel.symbol == name || kernel.name.match_indices(name).any(stands_alone)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "ptxas info    : Compiling entry function '_Z9blur_rowsPf' for 'sm_90'\n\
                       ptxas info    : Used 96 registers, used 0 barriers\n";

    fn failure(kernel: &str, launch: Launch, gpus: &[&str]) -> String {
        *std::panic::catch_unwind(|| assert_launches(LOG, kernel, launch, gpus)).unwrap_err().downcast().unwrap()
    }

    #[test]
    fn one_warp_too_many_fails_with_the_verdict_for_each_gpu() {
        assert_launches(LOG, "blur_rows", Launch::new(640), &["h100", "h200"]);
        let message = failure("blur_rows", Launch::new(672), &["h100", "h200"]);
        assert_eq!(message.matches("launch at most 640 threads per block").count(), 2, "{message}");
    }

    #[test]
    fn what_cannot_be_checked_fails() {
        let launch = Launch::new(32);
        for (message, reason) in [
            (failure("blur_rows", launch, &[]), "name at least one GPU"),
            (failure("blur_rows", launch, &["h100", "abacus"]), "could not be checked on abacus"),
            (failure("blur_rows", launch, &["t4"]), "cannot run code for sm_90"),
            (failure("blur_rows", Launch::default(), &["h100"]), "its block is unknown"),
            (failure("sharpen", launch, &["h100"]), "no kernel matches `sharpen`"),
            (failure("blur", launch, &["h100"]), "the nearest is `blur_rows(float*)`"),
        ] {
            assert!(message.contains(reason), "{message}");
        }
    }
}
