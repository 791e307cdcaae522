//! What can go wrong with a tool.

use std::time::Duration;

use super::{Tool, Toolkit};

/// A tool gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ToolError {
    /// The tool is not installed. The message says how to install it.
    #[error("{}", missing(*tool, *search_was_overridden))]
    #[non_exhaustive]
    Missing {
        /// Which tool.
        tool: Tool,
        /// Whether only the folders in [`Toolkit::OVERRIDE`] were searched.
        search_was_overridden: bool,
    },
    /// The tool ran past its time limit and was stopped.
    #[error("{tool} was stopped at its time limit of {limit:?}")]
    #[non_exhaustive]
    TimedOut {
        /// Which tool.
        tool: Tool,
        /// How long it was allowed.
        limit: Duration,
    },
    /// The tool could not start, crashed, or refused its input.
    #[error("{tool} failed: {message}")]
    #[non_exhaustive]
    Failed {
        /// Which tool.
        tool: Tool,
        /// Its first errors, without control characters.
        message: String,
    },
}

fn missing(tool: Tool, search_was_overridden: bool) -> String {
    let (wheel, conda) = match tool {
        Tool::Ptxas => ("nvidia-cuda-nvcc", "cuda-nvcc-tools"),
        Tool::Nvcc => ("nvidia-cuda-nvcc", "cuda-nvcc"),
        Tool::Nvdisasm => ("nvidia-cuda-nvdisasm", "cuda-nvdisasm"),
    };
    let variable = Toolkit::OVERRIDE;
    let (place, remedy) = match search_was_overridden {
        true => (format!(" in {variable}"), "add its folder to"),
        false => (String::new(), "name its folder in"),
    };
    format!(
        "{tool} was not found{place}: install it with `pip install {wheel}` or \
         `conda install -c conda-forge {conda}`, or {remedy} {variable}"
    )
}
