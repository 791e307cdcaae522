//! A ladder's run as text, Markdown and HTML.

mod architectures;
mod columns;
mod markup;
mod page;
mod story;
mod table;
mod words;

pub use architectures::architectures;
pub use markup::Markup;
pub use page::page;
pub use story::story;
pub use table::{ladders, notes, summary};
