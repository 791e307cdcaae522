//! Verdicts and budgets as text, Markdown and JSON.
//!
//! A renderer builds a [`Document`] from unescaped text, and the document makes either format safe to show.

#[doc(hidden)]
pub mod arithmetic;
mod budget;
mod document;
mod failure;
#[doc(hidden)]
pub mod fix;
mod gpus;
#[doc(hidden)]
pub mod json;
mod remaining;
mod table;
#[doc(hidden)]
pub mod verdict;

pub use document::{Document, Tone};
pub use failure::failure;
pub use json::json;
pub use table::{Align, Table};
pub use verdict::verdict;

pub use crate::text::{count, markdown, markdown_code, number, or_unknown, percent, plain, size};
#[doc(hidden)]
pub use {
    budget::{budgets, budgets_json},
    gpus::{gpus, gpus_json},
    json::kernels_json,
    verdict::verdicts,
};
