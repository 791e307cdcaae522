//! What goes wrong with `setmaxnreg` and `wgmma`. ptxas only mentions the first two in passing, and nothing checks the third.

use super::{Cause, Finding, Inspection, Site};
use crate::Launch;
use crate::model::moves;
use crate::ptx::Module;

/// What follows `phrase` in each line of `log` that has it.
fn said<'a>(log: &'a str, phrase: &'a str) -> impl Iterator<Item = &'a str> {
    log.lines().filter_map(move |line| Some(line.split_once(phrase)?.1.trim()))
}

impl Inspection {
    /// Adds what ptxas says in `log` of the kernel, which is in `module` and starts at `start`.
    pub(super) fn add_losses(&mut self, module: &Module<'_>, log: &str, start: &Site) {
        let symbol = self.kernel.symbol.clone();
        if self.kernel.register_moves.is_empty() && !module.register_moves(&symbol).is_empty() {
            // The message names no kernel, so its reason is this one's only if no other is given.
            let mut reasons: Vec<_> = said(log, "'setmaxnreg' ignored").collect();
            reasons.dedup();
            let reason =
                crate::read::only(reasons).map(|why| format!("ptxas says: {}", why.trim_matches([';', ' ', '.'])));
            self.add(Cause::IgnoredRegisterMove, start, reason);
        }
        let functions = module.reached_from(&symbol);
        let serialised = said(log, "wgmma.mma_async instructions are serialized due to").find_map(|words| {
            let (why, name) = words.rsplit_once(" '")?;
            let why = why.trim_end_matches(" in the function");
            functions
                .iter()
                .any(|it| it.symbol == name.trim_end_matches('\''))
                .then(|| format!("ptxas says: due to {why}"))
        });
        if serialised.is_some() {
            self.add(Cause::SerialisedProducts, start, serialised);
        }
    }

    /// Adds a finding if even the kernel's largest block may not supply its warp groups.
    pub(super) fn add_short_supply(&mut self, start: &Site) {
        if let Some(doubt) = self.gpu.as_ref().and_then(|gpu| moves::doubt(&self.kernel, gpu, &Launch::default())) {
            let highest = self.profile.iter().flat_map(|profile| &profile.roles).max_by_key(|role| role.registers);
            self.add(Cause::RegisterSupply, &highest.map_or(start, |role| &role.site).clone(), Some(doubt));
        }
    }

    fn add(&mut self, cause: Cause, site: &Site, reason: Option<String>) {
        self.findings.push(Finding { reason, ..Finding::new(cause, vec![site.clone()]) });
    }
}
