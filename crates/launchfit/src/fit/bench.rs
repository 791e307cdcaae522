//! Builds variants of one subject: in parallel, each once, and within the time that is left.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use super::Error;
use super::edit::Variant;
use super::subject::{Built, Subject};
use crate::tools::{ToolError, Toolkit};

/// Why a variant has no figures.
#[derive(Clone, Debug)]
pub(super) enum Miss {
    OutOfTime,
    /// The compiler refused it, in these words.
    Refused(String),
    /// It compiles for this GPU, but the user's whole command then fails, in these words.
    Breaks(String),
}

pub(super) struct Bench<'a> {
    pub subject: &'a dyn Subject,
    /// The user's own build.
    pub original: Arc<Built>,
    pub toolkit: &'a Toolkit,
    progress: &'a (dyn Fn(&str) + Sync),
    known: Mutex<HashMap<Variant, Result<Arc<Built>, Miss>>>,
}

impl<'a> Bench<'a> {
    pub fn new(
        subject: &'a dyn Subject,
        original: Arc<Built>,
        toolkit: &'a Toolkit,
        progress: &'a (dyn Fn(&str) + Sync),
    ) -> Self {
        let known = Mutex::new(HashMap::from([(Variant::default(), Ok(original.clone()))]));
        Self { subject, original, toolkit, progress, known }
    }

    /// With `times`, a build starts only before the first, and NVIDIA's tools are stopped at the second.
    pub fn build(&self, variant: &Variant, label: &str, times: Option<(Instant, Instant)>) -> Result<Arc<Built>, Miss> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(result) = known().get(variant) {
            return result.clone();
        }
        let (now, mut toolkit) = (Instant::now(), self.toolkit.clone());
        if let Some((last_start, end)) = times {
            if now >= last_start {
                return Err(Miss::OutOfTime);
            }
            toolkit = toolkit.with_time_limit(end.saturating_duration_since(now));
        }
        (self.progress)(label);
        let result = match self.subject.build(variant, &toolkit) {
            Ok(built) => Ok(Arc::new(built)),
            Err(Error::Tool(ToolError::TimedOut { .. })) => return Err(Miss::OutOfTime),
            Err(error) => Err(Miss::Refused(error.to_string())),
        };
        known().insert(variant.clone(), result.clone());
        result
    }

    /// How many builds there have been.
    pub fn count(&self) -> usize {
        self.known.lock().unwrap_or_else(PoisonError::into_inner).len()
    }
}
