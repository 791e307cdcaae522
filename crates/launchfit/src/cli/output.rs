//! What a subcommand hands to `main`, in the format that was asked for.

use launchfit::Outcome;
use launchfit::render::{Document, Length, Tone};

/// Text for each stream, which may hold ANSI colours, and the exit status.
#[derive(Default)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
    pub status: u8,
}

impl Output {
    /// The same output with remarks on the input on standard error.
    pub fn with_notes(self, notes: &[String]) -> Self {
        Self { stderr: noted(Document::new(), notes).ansi(), ..self }
    }

    /// The same output with the exit status for `outcome`.
    pub fn with_outcome(self, outcome: Outcome) -> Self {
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

    /// Markdown is cut to fit a pull request's comment.
    pub fn length(self) -> Length {
        match self.format {
            Format::Markdown => Length::Comment,
            _ => Length::Full,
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

fn noted(mut document: Document, notes: &[String]) -> Document {
    for note in notes {
        document.message(Tone::Note, note);
    }
    document
}
