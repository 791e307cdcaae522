//! The oldest driver that loads a build on one GPU.

use std::collections::BTreeMap;

use super::{Need, Row};
use crate::load::Entry;
use crate::model::driver::Reason;
use crate::{Driver, Gpu, Release};

/// What each file asks of the driver.
pub(super) struct Needs<'a> {
    gpu: &'a Gpu,
    modules: BTreeMap<Option<&'a str>, Reason>,
    /// Whether the input does not say how some kernel was built.
    is_partial: bool,
}

impl<'a> Needs<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, modules: BTreeMap::new(), is_partial: false }
    }

    /// Counts code that the GPU loads.
    pub fn add(&mut self, entry: &'a Entry) {
        let Some(reason) = Reason::of(&entry.kernel, self.gpu.arch()) else { return self.is_partial = true };
        let most = self.modules.entry(entry.module.as_deref()).or_insert(reason);
        *most = std::cmp::max_by_key(*most, reason, |reason| (reason.cuda(), *reason));
    }

    /// Gives `row` its oldest driver, and the files that `driver` does not load. It returns why that is unknown, if it is.
    pub fn settle(self, row: &mut Row, driver: Option<Driver>) -> Option<String> {
        let need = |(module, reason): (&Option<&str>, &Reason)| Need {
            driver: reason.cuda().driver(),
            cuda: reason.cuda(),
            reason: reason.to_string(),
            module: module.map(str::to_owned),
        };
        let first = Release::first_for(self.gpu.arch());
        let most = self.modules.iter().rev().max_by_key(|(_, reason)| reason.cuda()).map(need);
        let of_gpu = || Need { driver: first.driver(), cuda: first, reason: "the GPU".to_owned(), module: None };
        row.oldest_driver =
            most.filter(|_| !self.is_partial).map(|most| if most.cuda < first { of_gpu() } else { most });

        let driver = driver?.on(self.gpu.arch());
        let refused = self.modules.iter().filter(|(_, reason)| reason.allows(driver) == Some(false));
        row.modules_for_newer_drivers = refused.map(need).collect();
        let beyond = self.modules.values().find(|reason| reason.allows(driver).is_none());
        let unsaid =
            self.is_partial.then(|| "the input does not say which driver it needs; give the binary".to_owned());
        beyond.map(|reason| reason.beyond_the_table()).or(unsaid)
    }
}
