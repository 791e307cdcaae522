//! Findings as SARIF 2.1.0, for code scanning.

use std::collections::{BTreeSet, HashMap};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::audit::{each, left_out, title, why};
use super::gate::{declared, measure};
use super::json::pretty;
use super::kernel_table::group;
use super::names::shorten;
use super::{Length, number};
use crate::Verdict;
use crate::audit::{Audit, Coverage, Row};
use crate::gate::Check;
use crate::inspect::{Inspection, Location};
use crate::load::Id;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// One run of the tool. A finding with no source line is placed in `input`.
struct Run<'a> {
    input: &'a str,
    /// What a message calls each kernel. The finding's logical location has the whole name.
    names: HashMap<&'a str, String>,
    results: Vec<Value>,
    /// What could not be checked.
    gaps: Vec<String>,
}

/// In a message, braces mark a placeholder, and brackets before a parenthesis a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}

fn uri(path: &str) -> String {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(path.trim_start_matches("./"), ESCAPED))
}

impl<'a> Run<'a> {
    fn new(input: &'a str) -> Self {
        Self::about(input, [])
    }

    fn about(input: &'a str, kernels: impl IntoIterator<Item = &'a String>) -> Self {
        let names = shorten(kernels.into_iter().map(String::as_str), Length::Comment.room(0));
        Self { input, names, results: Vec::new(), gaps: Vec::new() }
    }

    fn add(&mut self, rule: &str, level: &str, text: &str, kernel: Option<&str>, line: Option<&Location>) {
        let file = line.map_or(self.input, |line| &line.file);
        let mut region = json!({ "startLine": line.map_or(1, |line| line.line.max(1)) });
        if let Some(column) = line.and_then(|line| line.column).filter(|&column| column > 0) {
            region["startColumn"] = column.into();
        }
        let mut location =
            json!({ "physicalLocation": { "artifactLocation": { "uri": uri(file) }, "region": region } });
        if let Some(name) = kernel {
            location["logicalLocations"] = json!([{ "fullyQualifiedName": name, "kind": "function" }]);
        }
        self.results.push(json!({ "ruleId": rule, "level": level, "message": message(text), "locations": [location] }));
    }

    fn refusal(&mut self, verdict: &Verdict) {
        let (name, mut short) = (verdict.kernel.name.as_str(), verdict.clone());
        short.kernel.name.clone_from(&self.names[name]);
        self.add("refused_launch", "error", short.to_string().trim_start_matches("error: "), Some(name), None);
    }

    fn failure(&mut self, rule: &str, Id { module, name, arch }: &Id, what: &str) {
        let module = module.as_ref().map(|module| format!(" in {module}")).unwrap_or_default();
        let arch = arch.map(|arch| format!(" for {arch}")).unwrap_or_default();
        let text = format!("{}{module}{arch}: {what}", self.names[name.as_str()]);
        self.add(rule, "error", &text, Some(name), None);
    }

    fn finish(self) -> String {
        let rules: BTreeSet<_> = self.results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
        let rule = |id: &&str| json!({ "id": id, "shortDescription": message(&id.replace('_', " ")) });
        let rules: Vec<_> = rules.iter().map(rule).collect();
        let gaps: Vec<_> = self.gaps.iter().map(|gap| json!({ "level": "error", "message": message(gap) })).collect();
        pretty(&json!({
            "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": { "name": "launchfit", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
                "invocations": [{ "executionSuccessful": gaps.is_empty(), "toolExecutionNotifications": gaps }],
                "results": self.results,
            }],
        }))
    }
}

/// An audit of the file `input`.
pub fn audit_sarif(audit: &Audit, input: &str) -> String {
    let (refusals, warnings) = (each(audit, |row| &row.refusals), each(audit, |row| &row.warnings));
    let refused = refusals.iter().map(|(_, refusal)| &refusal.verdict.kernel.name);
    let mut run = Run::about(input, refused.chain(warnings.iter().map(|(_, warning)| &warning.name)));
    let named = |row: &Row| format!("{} ({})", row.gpu, row.arch);
    run.gaps.clone_from(&audit.unknown);
    left_out(audit).inspect(|text| run.add("unchecked_launches", "warning", text, None, None));
    for row in &audit.gpus {
        let gpu = named(row);
        if row.code == Coverage::None {
            run.add("no_code", "error", &format!("{gpu} would find no code"), None, None);
        } else if row.missing_count > 0 {
            let text = format!("{gpu} would find no code for {} of the kernels", number(row.missing_count as u64));
            run.add("partial_code", "warning", &text, None, None);
        }
        for module in row.modules_without_code.iter().filter(|_| row.code != Coverage::None) {
            run.add("no_code", "error", &format!("{gpu} would find no code in {module}"), None, None);
        }
        for need in &row.modules_for_newer_drivers {
            run.add("newer_driver", "error", &format!("on {gpu}, {}", super::loading::newer_driver(need)), None, None);
        }
        row.refusals.iter().for_each(|refusal| run.refusal(&refusal.verdict));
        run.gaps.extend(row.unknown.iter().map(|gap| format!("on {gpu}, {gap}")));
    }
    for found in group(&warnings, |(_, warning)| (&warning.name, title(warning.kind).0)) {
        let (name, (rule, meaning)) = (found[0].1.name.as_str(), title(found[0].1.kind));
        let lines: Vec<_> = found.iter().map(|(row, warning)| format!("on {}, {}", named(row), why(warning))).collect();
        let text = format!("{}: {meaning}\n{}", run.names[name], lines.join("\n"));
        run.add(rule, "warning", &text, Some(name), None);
    }
    run.finish()
}

/// What fails a check of the file `input`.
pub fn check_sarif(check: &Check, input: &str) -> String {
    let ids = (check.regressions.iter().map(|moved| &moved.id))
        .chain(check.over_limit.iter().map(|excess| &excess.id))
        .chain(check.dropped_declarations.iter().map(|declared| &declared.id))
        .chain(check.lost_blocks.iter().map(|narrowed| &narrowed.id))
        .chain(&check.dropped_architectures)
        .chain(&check.dropped_ptx);
    let refused = check.refusals.iter().map(|verdict| &verdict.kernel.name);
    let mut run = Run::about(input, ids.map(|id| &id.name).chain(refused));
    if check.compared == 0 {
        run.add("nothing_compared", "error", "no kernel of the baseline was found", None, None);
    }
    for moved in &check.regressions {
        let text = format!("{} grew from {} to {}", measure(moved.resource), number(moved.old), number(moved.new));
        run.failure("regression", &moved.id, &text);
    }
    for excess in &check.over_limit {
        let (amount, limit) = (number(excess.amount), number(excess.limit));
        run.failure(
            "over_limit",
            &excess.id,
            &format!("{} {amount}, above the limit of {limit}", measure(excess.resource)),
        );
    }
    for narrowed in &check.lost_blocks {
        let text = format!(
            "it launched up to {} threads, and now takes {}",
            number(narrowed.old_max_block),
            declared(narrowed)
        );
        run.failure("lost_block", &narrowed.id, &text);
    }
    run.gaps.clone_from(&check.unknown);
    check.refusals.iter().for_each(|verdict| run.refusal(verdict));
    check.dropped_architectures.iter().for_each(|id| run.failure("dropped_architecture", id, "it is no longer built"));
    check.dropped_ptx.iter().for_each(|id| run.failure("dropped_ptx", id, "it has lost the PTX for newer GPUs"));
    for gone in &check.dropped_declarations {
        run.failure("dropped_declaration", &gone.id, "it has declared launches, and is not in the build");
    }
    run.finish()
}

/// The findings in the file `input`, each on its source line.
pub fn inspections_sarif(inspections: &[Inspection], input: &str) -> String {
    let mut run = Run::new(input);
    for inspection in inspections {
        let name = &inspection.kernel.name;
        for finding in &inspection.findings {
            let text = format!("in {name}, {}\nhelp: {}", inspection.describe(finding), inspection.advise(finding));
            for site in &finding.sites {
                run.add(finding.cause.kind(), inspection.level(finding), &text, Some(name), site.location.as_ref());
            }
        }
        run.gaps.extend((!inspection.was_searched).then(|| format!("{name} was not searched for causes")));
    }
    run.finish()
}
