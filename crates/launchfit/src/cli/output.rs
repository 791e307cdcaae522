//! What a subcommand hands to `main`, in the format that was asked for.

use launchfit::Outcome;
pub use launchfit::exit::Output;
use launchfit::render::{Document, Length, Tone};

impl Output {
    /// The same output with remarks on the input on standard error.
    pub(super) fn with_notes(self, notes: &[String]) -> Self {
        Self { stderr: noted(Document::new(), notes).ansi(), ..self }
    }

    /// The same output with the exit status for `outcome`.
    pub(super) fn with_outcome(self, outcome: Outcome) -> Self {
        let status = match outcome {
            Outcome::Fits => 0,
            Outcome::Refused => 1,
            _ => 2,
        };
        Self { status, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

/// `--format`, for `#[command(flatten)]`.
#[derive(Clone, Copy, clap::Args)]
pub struct FormatOption {
    /// How to write the report
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    pub format: Format,
}

impl FormatOption {
    /// A report with remarks on its input: at its end, or on standard error beside JSON.
    pub fn noted_report(
        self,
        document: impl FnOnce() -> Document,
        json: impl FnOnce() -> String,
        notes: &[String],
    ) -> Output {
        match self.format {
            Format::Json => self.report(document, json).with_notes(notes),
            _ => self.report(|| noted(document(), notes), json),
        }
    }

    /// Builds only the form of the report that was asked for.
    pub fn report(self, document: impl FnOnce() -> Document, json: impl FnOnce() -> String) -> Output {
        let stdout = match self.format {
            Format::Text => document().ansi(),
            Format::Markdown => document().markdown(),
            Format::Json => json(),
        };
        Output { stdout, ..Output::default() }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum WithSarif {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Sarif,
}

/// `--format`, for a command with findings.
#[derive(Clone, Copy, clap::Args)]
pub struct FindingsFormat {
    /// How to write the report
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: WithSarif,
}

impl FindingsFormat {
    /// The format, unless it is SARIF.
    pub fn plain(self) -> Option<Format> {
        match self.format {
            WithSarif::Text => Some(Format::Text),
            WithSarif::Json => Some(Format::Json),
            WithSarif::Markdown => Some(Format::Markdown),
            WithSarif::Sarif => None,
        }
    }

    pub fn report(
        self,
        document: impl FnOnce() -> Document,
        json: impl FnOnce() -> String,
        sarif: impl FnOnce() -> String,
    ) -> Output {
        match self.plain() {
            Some(format) => FormatOption { format }.report(document, json),
            None => Output { stdout: sarif(), ..Output::default() },
        }
    }
}

/// `--full`.
#[derive(Clone, Copy, clap::Args)]
pub struct FullOption {
    /// Show every kernel, architecture and note, and whole names
    #[arg(long)]
    pub full: bool,
}

impl FullOption {
    /// Text is cut to fit the terminal, and Markdown a pull request's comment.
    pub fn length(self, format: Option<Format>) -> Length {
        const COLUMNS_IN_A_LOG: u16 = 140;
        let columns = terminal_size::terminal_size_of(std::io::stdout()).map_or(COLUMNS_IN_A_LOG, |(width, _)| width.0);
        match format {
            _ if self.full => Length::Full,
            Some(Format::Markdown) => Length::Comment,
            _ => Length::Screen(columns.into()),
        }
    }

    /// Many remarks on the input as the first and a count.
    pub fn notes(self, mut notes: Vec<String>) -> Vec<String> {
        const FEW: usize = 3;
        notes.dedup();
        if !self.full && notes.len() > FEW {
            let rest = notes.split_off(1).len();
            notes[0] += &format!(" (--full shows {rest} more notes)");
        }
        notes
    }
}

fn noted(mut document: Document, notes: &[String]) -> Document {
    for note in notes {
        document.message(Tone::Note, note);
    }
    document
}
