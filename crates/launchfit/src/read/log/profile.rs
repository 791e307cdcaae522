//! Nsight Compute's reports, as text or as CSV: kernels that ran, each with its own launch.

use std::collections::HashSet;

use super::narrow;
use crate::read::{Error, Reading, limits};
use crate::{Arch, Code, Dim3, Kernel, Launch, SharedOptIn};

/// One profiled launch.
#[derive(Default)]
struct Profiled {
    kernel: Kernel,
    launch: Launch,
    /// What stands where its compute capability should, if that is none.
    bad_capability: Option<String>,
}

/// `None` unless `text` is such a report, with a count of registers in it.
pub(super) fn read(text: &str) -> Result<Option<Reading>, Error> {
    if !text.contains("register/thread") && !text.contains("launch__registers_per_thread") {
        return Ok(None);
    }
    let text = crate::read::text::source(text);
    let all = table(&text).unwrap_or_else(|| sections(&text));
    if all.iter().all(|one| one.kernel.registers.is_none()) {
        return Ok(None);
    }
    limits::check("kernels", all.len(), limits::KERNELS)?;
    let (mut reading, mut seen) = (Reading::default(), HashSet::new());
    for Profiled { kernel, launch, bad_capability } in all {
        bad_capability.map_or(Ok(()), |text| Err(Error::BadCapability(text.chars().take(20).collect())))?;
        limits::check("bytes in a name", kernel.symbol.len(), limits::NAME_BYTES)?;
        if seen.insert((kernel.symbol.clone(), launch.block, launch.dynamic_shared_bytes)) {
            reading.launches.push((kernel.symbol.clone(), launch));
        }
        reading.kernels.push(kernel);
    }
    Ok(Some(reading.tidied()))
}

impl Profiled {
    fn new(name: &str, grid: &str, block: &str, capability: Option<&str>) -> Self {
        let shape = |text: &str| text.replace(' ', "").parse::<Dim3>().ok();
        let arch = capability.and_then(compute_capability);
        Self {
            bad_capability: capability.filter(|_| arch.is_none()).map(str::to_owned),
            kernel: amended!(Kernel { arch, code: Some(Code::Running), ..Kernel::new(name.trim()) }),
            // It ran, so it had opted in to whatever it took.
            launch: amended!(Launch {
                grid: shape(grid),
                block: shape(block),
                shared_opt_in: SharedOptIn::AsNeeded,
                ..Launch::default()
            }),
        }
    }

    fn metric(&mut self, name: &str, unit: &str, value: &str) {
        let Some(value) = amount(unit, value) else { return };
        match name {
            "Registers Per Thread" | "launch__registers_per_thread" => self.kernel.registers = Some(narrow(value)),
            "Static Shared Memory Per Block" | "launch__shared_mem_per_block_static" => {
                self.kernel.static_shared_bytes = Some(value);
            }
            "Dynamic Shared Memory Per Block" | "launch__shared_mem_per_block_dynamic" => {
                self.launch.dynamic_shared_bytes = value;
            }
            "Block Size" | "launch__block_size" => _ = self.launch.block.get_or_insert(narrow(value).into()),
            _ => {}
        }
    }
}

/// Reads `8.6`, also as a spreadsheet saves it: `8,6`, `8.60`, or `8` for 8.0.
fn compute_capability(text: &str) -> Option<Arch> {
    let number = text.trim().replace(',', ".").parse::<f64>().ok().filter(|number| (1.0..20.0).contains(number));
    let is_tenths = |number: &f64| ((number * 10.0).round() - number * 10.0).abs() < 1e-6;
    number.filter(is_tenths).map_or(text.to_owned(), |number| format!("{number:.1}")).parse().ok()
}

/// Reads `1,024` or `65.54` Kbyte, with either mark for either purpose. A Kbyte is 1,000 bytes, and of the sizes that
/// round to the figure this takes the most aligned.
fn amount(unit: &str, value: &str) -> Option<u64> {
    let scale = [("Kbyte", 1e3), ("Mbyte", 1e6)].into_iter().find(|(name, _)| unit.starts_with(name));
    let (whole, fraction) = match value.rsplit_once(['.', ',']) {
        Some((whole, fraction)) if scale.is_some() || fraction.len() != 3 => (whole, fraction),
        _ => (value, ""),
    };
    let scale = scale.map_or(1.0, |(_, scale)| scale);
    let exact = format!("{}.{fraction}0", whole.replace(['.', ',', '\''], "")).parse::<f64>().ok()? * scale;
    let slack = (scale / 10f64.powi(fraction.len().max(2) as i32) / 2.0) as u64;
    let bytes = Some(exact.round()).filter(|bytes| (0.0..=f64::from(u32::MAX)).contains(bytes))? as u64;
    (bytes.saturating_sub(slack)..=bytes + slack).max_by_key(|bytes| bytes.trailing_zeros())
}

/// The text form: `NAME (GRID)x(BLOCK), Context 1, Stream 7, Device 0, CC 8.6`, and a line for each metric. Older
/// releases have a date after the name, and no shapes or capability.
fn sections(text: &str) -> Vec<Profiled> {
    let (mut all, mut is_open) = (Vec::<Profiled>::new(), false);
    for line in text.lines().map(|line| line.trim_start_matches(['>', '#', ' ', '\t']).trim_end()) {
        if let Some((start, rest)) = line.split_once(", Context ").filter(|(_, rest)| rest.contains("Stream")) {
            let capability = rest
                .rsplit_once("CC ")
                .map(|(_, capability)| capability.split([' ', '<']).next().unwrap_or(capability));
            let shapes = start.rsplit_once(")x(").and_then(|(start, block)| Some((start.rsplit_once('(')?, block)));
            let undated = || ((start.rsplit_once(", ").map_or(start, |(name, _)| name), ""), "");
            let ((name, grid), block) = shapes.unwrap_or_else(undated);
            all.push(Profiled::new(name, grid, block, capability));
            is_open = true;
        } else if line.contains("Section: Launch Statistics") {
            // Where the paste lacks a kernel's first line, its figures must not go to the kernel before.
            if !std::mem::take(&mut is_open) {
                let arch = all.last().and_then(|last| last.kernel.arch).map(String::from);
                all.push(Profiled::new(&format!("kernel {}", all.len() + 1), "", "", arch.as_deref()));
            }
        } else if let Some(current) = all.last_mut() {
            let mut words: Vec<_> = line.split_whitespace().collect();
            let value = words.pop().unwrap_or_default();
            let unit = words.pop_if(|unit| unit.contains('/') || unit.contains("byte")).unwrap_or_default();
            current.metric(&words.join(" "), unit, value);
        }
    }
    all
}

/// The CSV forms: a row for each metric, or with `--page raw` a row of units and then a row for each launch.
fn table(text: &str) -> Option<Vec<Profiled>> {
    let name = text.to_ascii_lowercase().find("kernel name")?;
    let start = text[..name].rfind('\n').map_or(0, |end| end + 1);
    let before_name = text[start..name].trim_end_matches(['"', ' ']);
    let delimiter = before_name.bytes().last().filter(|byte| b",;\t".contains(byte)).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new();
    let mut reader =
        reader.delimiter(delimiter).flexible(true).trim(csv::Trim::All).from_reader(&text.as_bytes()[start..]);
    let headings = reader.headers().ok()?.clone();
    let column = |name| headings.iter().position(|heading| heading.eq_ignore_ascii_case(name));
    let identity = ["ID", "Kernel Name", "Grid Size", "Block Size", "CC"].map(column);
    let metric = ["Metric Name", "Metric Unit", "Metric Value"].map(column);
    identity[1]?;
    let (mut all, mut last, mut units) = (Vec::new(), None, csv::StringRecord::new());
    for row in reader.records().map_while(Result::ok) {
        let cell = |column: Option<usize>| column.and_then(|column| row.get(column)).unwrap_or_default();
        let [id, name, grid, block, capability] = identity.map(cell);
        if name.is_empty() {
            if units.iter().all(str::is_empty) {
                units = row;
            }
            continue;
        }
        let key = Some([id, name].map(str::to_owned));
        if last != key {
            all.push(Profiled::new(name, grid, block, identity[4].map(|_| capability)));
            last = key;
        }
        let (current, [name, unit, value]) = (all.last_mut()?, metric.map(cell));
        current.metric(name, unit, value);
        let raw = headings.iter().zip(&row).enumerate().filter(|(_, (name, _))| name.starts_with("launch__"));
        raw.for_each(|(column, (name, value))| current.metric(name, units.get(column).unwrap_or_default(), value));
    }
    Some(all)
}
