//! The launches that have passed the model lately, since judging one anew would add about 5% to it.

use launchfit_model::{Dim3, Launch};

const MOST: usize = 8;

/// Each has passed for the kernel as it stands, and has no opt-in left to make.
#[derive(Debug, Default)]
pub(crate) struct Remembered(Vec<(Launch, Grids)>);

/// The grids that a remembered launch stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Grids {
    /// Only its own, as when clusters must divide it.
    Same,
    /// Any that is no larger along any axis.
    Smaller,
}

impl Remembered {
    #[inline]
    pub fn contains(&self, launch: &Launch) -> bool {
        self.0.iter().any(|(known, grids)| known.block == launch.block && stands_for(known, *grids, launch))
    }

    pub fn add(&mut self, launch: Launch, grids: Grids) {
        self.0.retain(|(known, _)| !stands_for(&launch, grids, known));
        self.0.truncate(MOST - 1);
        self.0.insert(0, (launch, grids));
    }

    pub fn forget(&mut self) {
        self.0.clear();
    }
}

#[inline]
fn stands_for(known: &Launch, grids: Grids, launch: &Launch) -> bool {
    match (known.grid, launch.grid, grids) {
        (Some(Dim3(most)), Some(Dim3(grid)), Grids::Smaller) => {
            (0..3).all(|axis| (1..=most[axis]).contains(&grid[axis])) && *known == launch.with_grid(most)
        }
        _ => known == launch,
    }
}
