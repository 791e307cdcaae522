//! Reports as text, Markdown and HTML.

mod architectures;
mod columns;
mod ladders;
mod markup;
mod page;
mod story;
mod words;

pub use architectures::architectures;
pub use ladders::{ladders, notes, summary};
pub use markup::Markup;
pub use page::page;
pub use story::story;
