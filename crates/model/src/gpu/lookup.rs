//! Finds a GPU by the name that a person types or a driver reports.

use std::fmt;
use std::str::FromStr;

use super::products::{Product, TABLE};
use super::{Gpu, limits};
use crate::Arch;
use crate::text::plain;

/// Words that never tell two products apart.
const BRANDS: [&str; 6] = ["nvidia", "grid", "geforce", "tesla", "quadro", "jetson"];
#[rustfmt::skip]
const PACKAGING: [&str; 35] = [
    "gpu", "generation", "edition", "workstation", "server", "developer", "kit", "with", "max", "q", "design",
    "sxm", "sxm2", "sxm3", "sxm4", "sxm5", "sxm6", "dgxs", "hbm2", "hbm2e", "hbm3", "hbm3e", "fhhl", "ac", "pc",
    "active", "passive", "sff", "ls", "dc", "mega", "nvl72", "engineering", "reference", "corporation",
];

/// No known GPU has this name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct UnknownGpu {
    /// The name that was asked for.
    pub name: String,
    /// The known names that are most like it.
    pub nearest: Vec<String>,
}

impl fmt::Display for UnknownGpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [oldest, .., newest] = &limits::TABLE;
        let (oldest, newest) = (oldest.arch, newest.arch);
        match self.name.parse::<Arch>() {
            Ok(arch) if arch < oldest => {
                write!(f, "{arch} is too old: launchfit supports {oldest} and newer")
            }
            Ok(arch) if arch.base() > newest => {
                write!(f, "{arch} is too new: this launchfit knows the limits of architectures up to {newest}")
            }
            _ if ["amd", "radeon", "instinct", "intel", "gfx", "apple", "mi2", "mi3"]
                .iter()
                .any(|word| self.name.to_lowercase().contains(word)) =>
            {
                write!(
                    f,
                    "`{}` is not an NVIDIA GPU; leave out --gpu to use the limit that a message quotes",
                    plain(&self.name)
                )
            }
            _ => write!(
                f,
                "unknown GPU `{}`; the nearest are {}. An architecture such as sm_86 works too, and `launchfit gpus` lists all",
                plain(&self.name),
                self.nearest.join(", ")
            ),
        }
    }
}

impl UnknownGpu {
    pub(super) fn arch(arch: Arch) -> Self {
        let next = limits::TABLE.partition_point(|row| row.arch < arch);
        let around = limits::TABLE.iter().skip(next.saturating_sub(1)).take(2);
        Self { name: arch.to_string(), nearest: around.map(|row| row.arch.to_string()).collect() }
    }

    fn product(name: &str, key: &str) -> Self {
        let key: String = key.chars().take(64).collect();
        let likeness = |row: &Product| {
            let known = Name::new(row.name).key;
            let score = |known| strsim::jaro_winkler(&key, known);
            score(&known).max(score(without_series(&known)))
        };
        let mut scored: Vec<_> = TABLE.iter().map(|row| (likeness(row), row)).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let nearest = scored.iter().take(4).map(|(_, row)| row.gpu().name);
        Self { name: name.to_owned(), nearest: nearest.collect() }
    }
}

/// A product's name without case, punctuation and words that do not matter.
struct Name {
    key: String,
    memory_gib: Option<u64>,
    is_quadro: bool,
    is_grid: bool,
    is_max_q: bool,
}

impl Name {
    fn new(text: &str) -> Self {
        let text = text.to_lowercase().replace(" gb ", "gb ");
        let text = text.strip_suffix(" gb").map_or(text.clone(), |rest| format!("{rest}gb"));
        let (mut key, mut memory_gib) = (String::new(), None);
        for word in text.split(|c: char| !c.is_alphanumeric()) {
            let size = ["gib", "gb", "g"].iter().find_map(|unit| word.strip_suffix(unit)?.parse().ok());
            if size.is_some() {
                memory_gib = size;
            } else if !PACKAGING.contains(&word) {
                key += BRANDS.iter().fold(word, |word, brand| word.trim_start_matches(brand));
            }
        }
        Self {
            key,
            memory_gib,
            is_quadro: text.contains("quadro"),
            is_grid: text.contains("grid"),
            is_max_q: text.contains("max"),
        }
    }

    /// Whether this is one of the names of `row`. `3090` stands for `RTX 3090`.
    fn denotes(&self, row: &Product) -> bool {
        // Three generations each have an RTX 4000, 5000 and 6000, so the number alone names none.
        if row.name.starts_with("Quadro RTX") && !self.is_quadro {
            return false;
        }
        // The GRID M40 and the Tesla M40 are different chips.
        if row.name.ends_with(" M40") && row.name.starts_with("GRID") != self.is_grid {
            return false;
        }
        let names = [row.name].into_iter().chain(row.aliases.iter().copied());
        names.map(Name::new).any(|known| {
            let is_size = match (self.memory_gib, known.memory_gib) {
                (asked, Some(named)) => asked == Some(named),
                (Some(asked), None) => row.memory_bytes == 0 || asked == row.memory_bytes >> 30,
                (None, None) => true,
            };
            (known.key == self.key || without_series(&known.key) == self.key) && is_size
        })
    }

    /// The GPU of this name. Where several variants share it, what they differ in stays unknown.
    fn find(&self) -> Option<Gpu> {
        let mut rows = TABLE.iter().filter(|row| self.denotes(row));
        let first = rows.next()?;
        let mut gpu = first.gpu();
        for row in rows {
            let other = row.gpu();
            let shared = row.aliases.iter().find(|alias| Name::new(alias).key == self.key);
            gpu.name = shared.copied().unwrap_or(first.name).to_owned();
            let (least, most) = gpu.memory_range_bytes().unwrap_or_default();
            gpu.variants_bytes = Some((least.min(row.memory_bytes), most.max(row.memory_bytes)));
            gpu.sms.take_if(|sms| Some(*sms) != other.sms);
            gpu.memory_bytes.take_if(|bytes| Some(*bytes) != other.memory_bytes);
        }
        // Before Blackwell, Max-Q marks a laptop's part, which need not be the size of the card of that name.
        if self.is_max_q && gpu.arch.major() < 10 {
            return Some(part_of(gpu, "", None));
        }
        Some(gpu)
    }

    /// As [`Name::find`], where the bus matters only if the table has a row for it.
    fn find_on_any_bus(&self) -> Option<Gpu> {
        self.find().or_else(|| Self { key: self.key.replace("pcie", "").replace("nvl", ""), ..*self }.find())
    }
}

/// A GPU with the architecture of `whole`, and a size of its own.
fn part_of(whole: Gpu, suffix: &str, memory_gib: Option<u64>) -> Gpu {
    let memory_bytes = memory_gib.filter(|&gib| gib > 0).map(|gib| gib.saturating_mul(1 << 30));
    Gpu { name: whole.name + suffix, sms: None, memory_bytes, variants_bytes: None, ..whole }
}

/// `A100-SXM4-40GB MIG 1g.5gb`.
fn slice(text: &str) -> Option<Gpu> {
    let (whole, profile) = text.split_once("mig")?;
    let gib = profile.split(['.', '+']).find_map(|part| part.trim().strip_suffix("gb")?.parse().ok());
    Some(part_of(Name::new(whole).find_on_any_bus()?, " MIG", gib))
}

/// `A10-24Q`, `GRID V100DX-8C` or `A100-1-5C`: a board, which may have letters for its variant, then memory in GiB.
fn virtual_gpu(text: &str) -> Option<Gpu> {
    let (board, profile) = text.trim().rsplit_once('-')?;
    let gib = profile.strip_suffix(['a', 'b', 'c', 'q'])?.parse().ok()?;
    let board = board.rsplit_once('-').filter(|(_, slices)| slices.len() == 1).map_or(board, |(board, _)| board);
    let boards = [board, board.trim_end_matches(['d', 'x', 'm', 'l', 'p'])];
    let find = |board| Name::new(board).find().or_else(|| Name { is_quadro: true, ..Name::new(board) }.find());
    Some(part_of(boards.into_iter().find_map(find)?, " vGPU", Some(gib)))
}

/// A laptop's part has the architecture of the card of its name. From Ampere on, GeForce parts have rows of their own.
fn laptop(text: &str) -> Option<Gpu> {
    let word = ["laptop", "mobile", "embedded"].into_iter().find(|word| text.contains(word))?;
    let name = Name::new(&text.replace(word, " "));
    Name { key: format!("{}laptop", name.key), ..name }.find().or_else(|| {
        let card = Name { memory_gib: None, ..name }.find()?;
        let is_professional = ["RTX A", " Ada", "PRO"].iter().any(|mark| card.name.contains(mark));
        (is_professional || card.arch.major() < 8).then(|| part_of(card, " Laptop", None))
    })
}

/// The name in `GPU 0: NAME (UUID: ...)` and `NAME, 24576 MiB` of nvidia-smi, `GA102 [NAME]` of lspci, or `Orin (nvgpu)`.
fn product_in(line: &str) -> String {
    let line = line.to_lowercase().replace("(pascal)", "pascal").replace("lite hash rate", "");
    let inside = line.split_once('[').map_or(&*line, |(_, rest)| rest);
    let start = inside.split(['(', ']', ',']).next().unwrap_or(inside);
    start.rsplit(':').next().unwrap_or(start).to_owned()
}

fn without_series(key: &str) -> &str {
    let model = key.strip_prefix("rtx").or_else(|| key.strip_prefix("gtx"));
    model.filter(|model| model.contains(|c: char| c.is_ascii_digit())).unwrap_or(key)
}

impl FromStr for Gpu {
    type Err = UnknownGpu;

    /// Reads an architecture (`sm_86`, `8.6`, `sm_90a`) or a product (`rtx3090`, `V100-SXM2-16GB`).
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // PyTorch writes `(8, 6)`.
        let pair = text.trim().strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let arch = pair.map_or(text.to_owned(), |pair| pair.replace(", ", ".")).parse().ok().map(Self::from_arch);
        if let Some(Ok(gpu)) = arch {
            return Ok(gpu);
        }
        let bare = product_in(text);
        let name = Name::new(&bare);
        match name.find_on_any_bus().or_else(|| [slice, virtual_gpu, laptop].iter().find_map(|form| form(&bare))) {
            Some(gpu) => Ok(gpu),
            None => arch.unwrap_or_else(|| Err(UnknownGpu::product(text, &name.key))),
        }
    }
}
