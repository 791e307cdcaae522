//! An inspection as one entry of the JSON document.

use serde::{Serialize, Serializer};

use crate::inspect::{Cause, Footprint, Inspection, Language, LiveRegisters, LocalMemory, Site};
use crate::{Gpu, Kernel};

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    kernel: &'a Kernel,
    gpu: Option<&'a Gpu>,
    language: Language,
    max_block: Option<u32>,
    findings: Vec<Found<'a>>,
    joint_savings: Vec<Joint>,
    local_memory: Option<LocalMemory>,
    peak: Option<Peak<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    roles: Vec<Budget<'a>>,
    lines: Option<Vec<Live<'a>>>,
    caps: Option<Vec<Capped>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sass: Option<&'a str>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Place<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
    column: Option<u32>,
    function: &'a str,
    callee: Option<&'a str>,
}

/// One site of a finding. The sites of one finding share all but their place.
#[derive(Serialize)]
struct Found<'a> {
    kind: &'static str,
    level: &'static str,
    #[serde(flatten)]
    place: Place<'a>,
    inside: Option<&'static str>,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    help: &'static str,
    bytes: Option<u64>,
    registers_saved: Option<i64>,
    without: Option<Footprint>,
}

#[derive(Serialize)]
struct Joint {
    kinds: Vec<&'static str>,
    registers_saved: Option<i64>,
    without: Footprint,
}

#[derive(Serialize)]
pub(in crate::render) struct Live<'a> {
    live_registers: u32,
    #[serde(flatten)]
    place: Place<'a>,
}

#[derive(Serialize)]
struct Peak<'a> {
    #[serde(flatten)]
    at: Live<'a>,
    holders: Vec<Live<'a>>,
}

#[derive(Serialize)]
struct Budget<'a> {
    registers: u32,
    #[serde(flatten)]
    most: Live<'a>,
}

#[derive(Serialize)]
struct Capped {
    cap: Option<u32>,
    #[serde(flatten)]
    footprint: Footprint,
    block: u32,
    blocks_per_sm: u32,
    occupancy: f64,
}

fn place(site: &Site) -> Place<'_> {
    let location = site.location.as_ref();
    Place {
        file: location.map(|location| &*location.file),
        line: location.map(|location| location.line),
        column: location.and_then(|location| location.column),
        function: &site.function,
        callee: site.callee.as_deref(),
    }
}

pub(in crate::render) fn live(live: &LiveRegisters) -> Live<'_> {
    Live { live_registers: live.registers, place: place(&live.site) }
}

impl Serialize for Inspection {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let findings = self.findings.iter().flat_map(|finding| {
            finding.sites.iter().map(|site| Found {
                kind: finding.cause.kind(),
                level: self.level(finding),
                place: place(site),
                inside: finding.inside.map(Cause::kind),
                message: self.describe(finding),
                reason: finding.reason.as_deref(),
                help: self.advise(finding),
                bytes: finding.bytes,
                registers_saved: finding.without.and_then(|after| self.registers_saved(&after)),
                without: finding.without,
            })
        });
        let joint_savings = self.joint_savings.iter().map(|joint| Joint {
            kinds: joint.causes.iter().map(|cause| cause.kind()).collect(),
            registers_saved: self.registers_saved(&joint.without),
            without: joint.without,
        });
        let caps = self.caps.iter().map(|cap| Capped {
            cap: cap.max_registers,
            footprint: cap.footprint,
            block: cap.block,
            blocks_per_sm: cap.occupancy.blocks_per_sm,
            occupancy: cap.occupancy.fraction(),
        });
        let profile = self.profile.as_ref();
        let roles = profile.iter().flat_map(|profile| &profile.roles).map(|role| Budget {
            registers: role.registers,
            most: Live { live_registers: role.live_registers, place: place(&role.site) },
        });
        let entry = Entry {
            roles: roles.collect(),
            kernel: &self.kernel,
            gpu: self.gpu.as_ref(),
            language: self.language,
            max_block: self.footprint().and_then(|footprint| footprint.max_block),
            findings: findings.collect(),
            joint_savings: joint_savings.collect(),
            local_memory: self.local_memory,
            peak: profile
                .map(|profile| Peak { at: live(&profile.peak), holders: profile.holders.iter().map(live).collect() }),
            lines: profile.map(|profile| profile.lines.iter().map(live).collect()),
            caps: (!self.caps.is_empty()).then(|| caps.collect()),
            sass: self.sass.as_deref(),
            notes: self.remarks().collect(),
        };
        entry.serialize(serializer)
    }
}
