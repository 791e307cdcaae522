//! A capture as the data of a ladder.

use std::rc::Rc;

use anyhow::Result;

use super::{Arguments, CUstream, Loaded, Mismatch, Workload};
use crate::capture::{Module, Replay};

fn module(loaded: Loaded<'_>) -> Module<'_> {
    Module { handle: loaded.module, code: loaded.step.module() }
}

impl Workload for Rc<Replay> {
    /// What could fail here has made the reset fail.
    fn arguments(&self, loaded: Loaded<'_>) -> Arguments {
        Replay::arguments(self, module(loaded)).unwrap_or_default()
    }

    fn reset(&self, loaded: Loaded<'_>) -> Result<()> {
        Replay::reset(self, module(loaded))
    }

    fn check(&self, _printed: &str) -> Result<Mismatch> {
        Ok(None)
    }

    fn rearm(&self, loaded: Loaded<'_>, stream: CUstream) -> Result<()> {
        Replay::rearm(self, module(loaded), stream)
    }

    fn outputs(&self, loaded: Loaded<'_>) -> Result<Vec<Vec<u8>>> {
        Ok(vec![self.written(module(loaded))?])
    }
}
