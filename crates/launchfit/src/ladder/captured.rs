//! A ladder on a captured launch: the launch of its steps, and its judge.

use std::path::Path;

use anyhow::Result;

use super::judge::Judge;
use super::{Grid, Setup, Shape, Tolerance};
use crate::capture::{self, Capture, Header, Judgement, REFERENCE_RUNS};
use crate::text::count;
use crate::{DEFAULT_STACK_BYTES, SharedOptIn};

impl Setup {
    /// These settings, with the captured launch's for those that are not given. Any block covers the same threads.
    #[must_use]
    pub fn or_captured(self, header: &Header) -> Self {
        let (launch, block, grid) = (&header.launch, header.block().0, header.grid().0);
        let threads = [0, 1, 2].map(|axis| block[axis].checked_mul(grid[axis]));
        let grid = match threads {
            _ if self.grid != Grid::default() => self.grid,
            [Some(x), Some(y), Some(z)] => Grid::Threads(Shape([x, y, z])),
            _ => Grid::Blocks(
                header
                    .with_block(self.block.map_or(block, |own| own.0).into())
                    .grid
                    .map_or(Shape(grid), |grid| Shape(grid.0)),
            ),
        };
        let own_shared_bytes = Some(self.dynamic_shared_bytes).filter(|&bytes| bytes > 0);
        Self {
            block: self.block.or(self.block_limit.is_none().then_some(Shape(block))),
            grid,
            dynamic_shared_bytes: own_shared_bytes.unwrap_or(launch.dynamic_shared_bytes),
            shared_opt_in: self.shared_opt_in || launch.shared_opt_in != SharedOptIn::No,
            cluster: self.cluster.or(launch.cluster.map(|cluster| Shape(cluster.0))),
            cooperative: self.cooperative || launch.cooperative,
            stack_limit_bytes: self
                .stack_limit_bytes
                .or(launch.stack_limit_bytes.filter(|&bytes| bytes > DEFAULT_STACK_BYTES)),
            ..self
        }
    }
}

/// Compares all that a step writes with what the first step that runs writes.
pub(super) struct Written {
    judge: capture::Judge,
    /// The reference's name.
    whose: Option<String>,
    pageable_pointers: u64,
}

impl Written {
    pub fn new(path: &Path, tolerance: Tolerance) -> Result<Self> {
        let capture = Capture::reopen(path)?;
        let (pageable_pointers, mut judge) = (capture.header.pageable_pointers, capture::Judge::new(capture));
        judge.rounding = tolerance.relative;
        Ok(Self { judge, whose: None, pageable_pointers })
    }
}

impl Judge for Written {
    fn lacks_reference(&self) -> bool {
        self.judge.lacks_reference()
    }

    fn adopt(&mut self, step: &str, outputs: Vec<Vec<u8>>) {
        self.judge.adopt(outputs.into_iter().next().unwrap_or_default());
        self.whose = Some(step.to_owned());
    }

    fn reject(&mut self) {
        self.judge.reject();
        self.whose = None;
    }

    fn is_telling(&self) -> bool {
        self.judge.is_telling()
    }

    fn judgement(&self, step: &str, outputs: &[Vec<u8>]) -> Result<Option<Judgement>> {
        Ok(Some(match self.judge.judge(outputs.first().map_or(&[], Vec::as_slice))? {
            // A changed kernel must not take the place of a reference that is merely unsteady.
            Judgement::Differs(difference) if self.whose.as_deref() == Some(step) => {
                Judgement::Unknown(format!("the reference's own runs differ in {difference}"))
            }
            judgement => judgement,
        }))
    }

    fn notes(&self) -> Vec<String> {
        let runs = if self.judge.is_repeatable() { "wrote the same bytes" } else { "differ among themselves" };
        let note = match &self.whose {
            Some(whose) => {
                format!("all captured memory is compared with that of {whose}, whose {REFERENCE_RUNS} runs {runs}")
            }
            None if self.pageable_pointers == 0 => return Vec::new(),
            None => format!(
                "{} of the capture could point to pageable host memory, which it does not hold: a kernel that reads there faults",
                count(self.pageable_pointers, "value")
            ),
        };
        vec![note]
    }
}
