//! Values as text, Markdown and JSON.
//!
//! A renderer builds a [`Document`] from unescaped text, and the document makes either format safe to show.

#[cfg(feature = "analysis")]
mod audit;
#[cfg(feature = "analysis")]
mod diagnosis;
#[cfg(feature = "cli")]
mod fit;
#[cfg(feature = "analysis")]
mod gate;
#[cfg(feature = "analysis")]
pub mod inspect;
#[cfg(feature = "analysis")]
mod kernel_table;
#[cfg(feature = "ladders")]
#[doc(hidden)]
pub mod ladder;
#[cfg(feature = "analysis")]
mod length;
#[cfg(feature = "analysis")]
mod listing;
#[cfg(feature = "analysis")]
mod loading;
#[cfg(feature = "analysis")]
mod names;
#[cfg(feature = "analysis")]
mod sarif;
#[cfg(all(feature = "cli", target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
#[doc(hidden)]
pub mod watch;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use fit::{fittings, fittings_json};

#[doc(hidden)]
pub use crate::model::code::cannot_run;
#[doc(inline)]
pub use crate::model::render::*;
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
