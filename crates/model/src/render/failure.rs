//! A launch that a real driver has refused, in words.

use super::{Document, Tone, verdict};
use crate::{DriverError, Kernel, Verdict};

/// The runtime's `cudaErrorInvalidConfiguration`.
const INVALID_CONFIGURATION: u32 = 9;

/// The report on a launch that returned the `CUresult` `code`, which the driver calls `name`.
///
/// It is the verdict, if there is one and it explains the result. Otherwise it says what else can cause that result.
pub fn failure(kernel: &Kernel, judged: Option<&Verdict>, code: u32, name: &str) -> Document {
    if let Some(judged) = judged.filter(|judged| !judged.launches()) {
        let mut document = verdict(judged, None);
        if code == INVALID_CONFIGURATION {
            document.message(Tone::Note, format!("the runtime API refused it first, with {name} ({code})"));
        } else if judged.error.map(DriverError::code) != Some(code) {
            document.message(Tone::Warning, format!("this driver returned {name} ({code}) instead"));
        }
        return document;
    }
    let kernel = match kernel.name.as_str() {
        "" => "a kernel",
        name => name,
    };
    let mut document = Document::new();
    document.message(Tone::Error, format!("the launch of {kernel} returned {name} ({code})"));
    if let Some(judged) = judged {
        document.message(Tone::Note, format!("it keeps every limit of {} that could be checked", judged.gpu));
    }
    if let Some(advice) = advice(code) {
        document.message(Tone::Help, advice);
    }
    document
}

fn advice(code: u32) -> Option<&'static str> {
    Some(match code {
        1 => "the kernel may require another block shape (`.reqntid`), or the arguments may be missing",
        2 => "a launch needs device memory for its stacks and its code; free some",
        201 | 400 | 709 => "the kernel or the stream belongs to another context, or to one that has been destroyed",
        719 => {
            "an earlier kernel has trapped or faulted, and every call since returns its error; \
             `CUDA_LAUNCH_BLOCKING=1` or `compute-sanitizer` finds it. In a Rust kernel that is usually a panic, whose \
             place and message launchfit-launch's `Launcher` reports if the kernel is built with `Panic::Report`"
        }
        700 | 702 | 710 | 714..=718 => {
            "an earlier kernel has faulted, and every call since returns its error; \
             `CUDA_LAUNCH_BLOCKING=1` or `compute-sanitizer` finds it"
        }
        701 => "the arguments may not match the parameters, or the kernel's heap may not fit in free memory",
        900..=908 => "the stream is being captured into a graph, and the capture has failed",
        912 => "the kernel may need a cluster shape, or a cluster of these blocks may not fit on the GPU",
        _ => return None,
    })
}
