//! Values as text, Markdown and JSON.
//!
//! A renderer builds a [`Document`] from unescaped text, and the document makes either format safe to show.

mod arithmetic;
#[cfg(feature = "analysis")]
mod audit;
mod budget;
#[cfg(feature = "analysis")]
mod diagnosis;
mod document;
mod failure;
#[cfg(feature = "cli")]
mod fit;
mod fix;
#[cfg(feature = "analysis")]
mod gate;
mod gpus;
#[cfg(feature = "analysis")]
pub(crate) mod inspect;
mod json;
#[cfg(feature = "analysis")]
mod kernel_table;
#[cfg(feature = "analysis")]
mod length;
#[cfg(feature = "analysis")]
mod listing;
#[cfg(feature = "analysis")]
mod loading;
#[cfg(feature = "analysis")]
mod names;
mod remaining;
#[cfg(feature = "analysis")]
mod sarif;
mod table;
mod verdict;
#[cfg(all(feature = "cli", target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
#[doc(hidden)]
pub mod watch;

pub use document::{Document, Tone};
pub use failure::failure;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use fit::{fittings, fittings_json};
pub use json::json;
pub use table::{Align, Table};
pub use verdict::verdict;

pub use crate::text::{count, markdown, markdown_code, number, or_unknown, percent, plain, size};
#[doc(hidden)]
pub use {
    crate::model::code::cannot_run,
    budget::{budgets, budgets_json},
    gpus::{gpus, gpus_json},
    json::kernels_json,
    verdict::verdicts,
};
#[cfg(feature = "analysis")]
#[doc(hidden)]
pub use {
    audit::audit,
    diagnosis::{diagnosis, diagnosis_json},
    gate::{check, check_json, diff, limits, refusals, update},
    length::Length,
    listing::Listing,
    sarif::{audit_sarif, check_sarif, inspections_sarif},
};
