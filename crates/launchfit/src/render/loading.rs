//! What an audit finds that a GPU or a driver would not load.

use super::Align::{Code, Left};
use super::arithmetic::driver_for;
use super::audit::{each, more, names};
use super::kernel_table::group;
use super::names::clip;
use super::{Document, Length, Table, Tone};
use crate::audit::{Audit, Coverage, Need, Row};

/// `570 (PTX 8.7)`.
pub(super) fn oldest_driver(row: &Row) -> String {
    match &row.oldest_driver {
        Some(Need { driver: Some(driver), reason, .. }) => format!("{driver} ({reason})"),
        Some(Need { cuda, reason, .. }) => format!("for CUDA {cuda} ({reason})"),
        None => "-".to_owned(),
    }
}

/// Words on a file that needs a newer driver.
pub(super) fn newer_driver(need: &Need) -> String {
    format!(
        "{} needs {}, for its {}",
        need.module.as_deref().unwrap_or("the input"),
        driver_for(need.cuda),
        need.reason
    )
}

pub(super) fn describe(document: &mut Document, audit: &Audit, length: Length) {
    // Where a GPU finds nothing at all, the table has said so.
    let mut files = each(audit, |row| &row.modules_without_code);
    files.retain(|(row, _)| row.code != Coverage::None);
    let files = group(&files, |(_, module)| *module);
    let needs = each(audit, |row| &row.modules_for_newer_drivers);
    let needs = group(&needs, |(_, need)| *need);
    let lacking = files.iter().map(|found| {
        let (module, gpus) = (found[0].1, names(found.iter().map(|(row, _)| *row), audit));
        (Some(module), format!("{module} has no code for {gpus}"))
    });
    let newer = needs.iter().map(|found| {
        let (need, gpus) = (found[0].1, names(found.iter().map(|(row, _)| *row), audit));
        (need.module.as_ref(), format!("on {gpus}, {}", newer_driver(need)))
    });
    let findings: Vec<_> = lacking.chain(newer).collect();
    for (_, words) in findings.iter().take(length.rows()) {
        document.message(Tone::Error, clip(words, length.room(0) * 2));
    }
    more(document, findings.len(), length.rows());
    if let Some(module) = findings.iter().find_map(|finding| finding.0).filter(|_| audit.file_count > 1) {
        let word = shlex::try_quote(module).unwrap_or_default();
        document
            .message(Tone::Help, format!("if a file is never loaded there, leave it out, as with `--exclude={word}`"));
    }
    if let Some(driver) = audit.driver {
        let older = audit.gpus.iter().filter(|row| driver.on(row.arch) > driver);
        let gpus = names(older, audit);
        if !gpus.is_empty() {
            document.message(
                Tone::Note,
                format!("driver {driver} is older than {gpus}: each is judged with its own first driver"),
            );
        }
    }
    missing_kernels(document, audit, length);
}

fn missing_kernels(document: &mut Document, audit: &Audit, length: Length) {
    let missing = each(audit, |row| &row.missing_kernels);
    if missing.is_empty() {
        return;
    }
    if length != Length::Full {
        document.message(Tone::Help, "--full names the kernels that a GPU lacks");
        return;
    }
    let mut table = Table::new(&[("kernel", Code), ("no code for", Left)]);
    for found in group(&missing, |(_, name)| *name) {
        table.row([found[0].1.clone(), names(found.iter().map(|(row, _)| *row), audit)]);
    }
    document.heading("Kernels that a GPU lacks").table(table);
}
