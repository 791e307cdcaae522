//! Findings as SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::audit::{left_out, title, why};
use super::gate::measure;
use super::json::pretty;
use super::number;
use crate::Verdict;
use crate::audit::{Audit, Coverage};
use crate::gate::Check;
use crate::inspect::{Inspection, Location};
use crate::load::Id;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// One run of the tool. A finding with no source line is placed in `input`.
struct Run<'a> {
    input: &'a str,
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
        Self { input, results: Vec::new(), gaps: Vec::new() }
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
        let text = verdict.to_string();
        self.add("refused_launch", "error", text.trim_start_matches("error: "), Some(&verdict.kernel.name), None);
    }

    fn failure(&mut self, rule: &str, Id { module, name, arch }: &Id, what: &str) {
        let module = module.as_ref().map(|module| format!(" in {module}")).unwrap_or_default();
        let arch = arch.map(|arch| format!(" for {arch}")).unwrap_or_default();
        self.add(rule, "error", &format!("{name}{module}{arch}: {what}"), Some(name), None);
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
    let mut run = Run::new(input);
    run.gaps.clone_from(&audit.unknown);
    left_out(audit).inspect(|text| run.add("unchecked_launches", "warning", text, None, None));
    for row in &audit.gpus {
        let gpu = format!("{} ({})", row.gpu, row.arch);
        if row.code == Coverage::None {
            run.add("no_code", "error", &format!("{gpu} would find no code"), None, None);
        } else if row.missing_count > 0 {
            let text = format!("{gpu} would find no code for {} of the kernels", number(row.missing_count as u64));
            run.add("partial_code", "warning", &text, None, None);
        }
        row.refusals.iter().for_each(|refusal| run.refusal(&refusal.verdict));
        for warning in &row.warnings {
            let (rule, meaning) = title(warning.kind);
            let text = format!("{} on {gpu}: {meaning} ({})", warning.name, why(warning));
            run.add(rule, "warning", &text, Some(&warning.name), None);
        }
        run.gaps.extend(row.unknown.iter().map(|gap| format!("on {gpu}, {gap}")));
    }
    run.finish()
}

/// What fails a check of the file `input`.
pub fn check_sarif(check: &Check, input: &str) -> String {
    let mut run = Run::new(input);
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
    check.refusals.iter().for_each(|verdict| run.refusal(verdict));
    check.dropped_architectures.iter().for_each(|id| run.failure("dropped_architecture", id, "it is no longer built"));
    for declared in &check.dropped_declarations {
        run.failure("dropped_declaration", &declared.id, "it has declared launches, and is not in the build");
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
                run.add(finding.cause.kind(), "warning", &text, Some(name), site.location.as_ref());
            }
        }
        run.gaps.extend((!inspection.was_searched).then(|| format!("{name} was not searched for causes")));
    }
    run.finish()
}
