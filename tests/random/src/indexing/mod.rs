//! Small kernels that do little but index, which are the ones that stages such as `usual` and `updates` change.
//!
//! They all have the same parameters, and each is launched many times. Unlike the other kernels they can panic, so a launch's
//! outcome is either how many threads panic or what it leaves in memory.

mod edges;
mod gpu;
mod jit;
mod launch;
mod lowered;

use std::collections::HashMap;
use std::fmt;
use std::ops::AddAssign;

use anyhow::Result;
use fastrand::Rng;
use libloading::Library;

pub use self::gpu::{Arrays, counting_panics};
use self::launch::{End, Memory, Place, Words};
pub use self::launch::{Launch, Outcome};
pub use self::lowered::Lowered;
use self::lowered::Seen;
use crate::types::Type;

/// What differs between the kernels' signatures.
#[derive(Clone, Debug)]
pub struct Signature {
    index: &'static str,
    size: &'static str,
    /// Of a counter that starts below 0.
    signed: &'static str,
    narrow: &'static str,
    /// Of `x`.
    element: Type,
    output: Type,
    required_block: Option<[u32; 3]>,
}

impl Signature {
    pub fn new(random: &mut Rng, output: Type) -> Self {
        let mut pick = |all: &[&'static str]| all[random.usize(..all.len())];
        let index = pick(&["usize", "usize", "usize", "usize", "u32", "u32", "i32", "i32", "isize"]);
        let (size, element) = (pick(&[index, index, index, index, "u32", "i32"]), Type::parse(pick(&["u32", "u8"])));
        let (signed, narrow) = (pick(&["i32", "isize"]), pick(&["u8", "i8", "u16", "i16"]));
        let mut signature = Self { index, size, signed, narrow, element, output, required_block: None };
        if random.u8(..6) == 0 {
            signature.required_block = Some(if signature.is_flat() { [32, 1, 1] } else { [8, 4, 1] });
        }
        signature
    }

    /// Whether `out` has a length, and not a width and a height.
    fn is_flat(&self) -> bool {
        ["Output", "Chunks"].contains(&&*self.output.name)
    }

    pub fn kernel(&self, name: &str, body: &str) -> String {
        let Self { index, size, signed, narrow, element, output, .. } = self;
        let block = self.required_block.map(|[x, y, _]| format!("(block = ({x}, {y}))")).unwrap_or_default();
        format!(
            "type I = {index};\ntype S = {signed};\ntype N = {narrow};\n#[kernel{block}]\n\
             pub fn {name}(x: &[{element}], y: &[u32], sums: &[Cell<u32>], marks: &[Cell<u32>], more: Output<u32>, \
             w: {size}, h: {size}, n: {size}, out: {output}) {{\n    \
             let (w, h, n, mut acc) = (w as I, h as I, n as I, 1_u32);{body}\n}}\n"
        )
    }

    /// A function `cpu_NAME` that runs one thread of the kernel.
    pub fn caller(&self, name: &str) -> String {
        let out = if self.is_flat() { "slice(a[13], a[14])" } else { "slice(a[13], a[14] * a[15]), a[14] as _" };
        format!(
            "unsafe extern \"C\" fn cpu_{name}(a: &[u64; 16], place: &[[u32; 3]; 4]) -> u8 {{\n\
             run_alone(place, &|| {name}(slice(a[0], a[1]), slice(a[2], a[3]), slice(a[4], a[5]), slice(a[6], a[7]), \
             Output::new(slice(a[8], a[9])), a[10] as _, a[11] as _, a[12] as _, {}::new({out})))\n}}",
            self.output.name
        )
    }
}

/// How much of the compiler some kernels have tried.
#[derive(Default)]
pub struct Reach {
    two_bodies: usize,
    launches: usize,
    usual: usize,
    panicking: usize,
}

impl AddAssign for Reach {
    fn add_assign(&mut self, other: Self) {
        self.two_bodies += other.two_bodies;
        self.launches += other.launches;
        self.usual += other.usual;
        self.panicking += other.panicking;
    }
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { two_bodies, launches, usual, panicking } = self;
        write!(f, "{two_bodies} kernels have two bodies. ")?;
        write!(f, "Of {launches} launches, {usual} take the usual one and {panicking} must panic")
    }
}

/// What the CPU makes of one kernel.
pub struct Checked {
    /// Each with its outcome in the code that rustc compiled.
    pub launches: Vec<(Launch, Outcome)>,
    /// The first launch in which the compiler's IR does something else.
    pub difference: Option<String>,
    pub reach: Reach,
}

/// Chooses launches for a kernel, and runs them in rustc's library and in the compiler's IR.
pub fn check(library: &Library, lowered: &Lowered, name: &str, signature: &Signature, seed: u64) -> Result<Checked> {
    // SAFETY: `Signature::caller` wrote this function, and the prelude's `run_alone` gives the number of an `End`.
    let caller =
        unsafe { library.get::<unsafe extern "C" fn(&Words, &Place) -> End>(format!("cpu_{name}").as_bytes()) }?;
    // SAFETY: the kernel is safe code, and `Launch::words` keeps each array within its memory.
    let source = |words: &Words, place: &Place| unsafe { caller(words, place) };
    // SAFETY: the prelude has this function, which only writes its argument.
    let last_report = unsafe { library.get::<extern "C" fn(&mut [u64; 2]) -> bool>(b"last_report") }?;
    let (mut memory, kernel) = (Memory::new()?, lowered.kernel(name)?);
    let reach = Reach { two_bodies: kernel.has_two_bodies.into(), ..Reach::default() };
    let mut checked = Checked { launches: Vec::new(), difference: None, reach };
    for launch in edges::launches(signature, seed, memory.starts(), &source) {
        let mut reports = HashMap::new();
        let reporting = |words: &Words, place: &Place| {
            let (end, mut numbers) = (source(words, place), [0; 2]);
            reports.extend((end == End::Panics && last_report(&mut numbers)).then_some((*place, numbers)));
            end
        };
        let Ok(right) = memory.run(&launch, reporting) else {
            continue;
        };
        let bounds = launch.bounds(signature, memory.starts());
        let (mut is_usual, mut misreport) = (kernel.has_two_bodies, None);
        let found = memory.run(&launch, |words, place| {
            let (end, Seen { is_unusual, report }) = kernel.run(words, place, &bounds);
            is_usual &= !is_unusual;
            if let Some(right) = reports.get(place).filter(|&&right| right != report) {
                let (found, right) =
                    (format!("the panic at {place:?} reports {report:?}"), format!("it reports {right:?}"));
                misreport.get_or_insert_with(|| launch.difference(found, right));
            }
            end
        });
        checked.difference = checked.difference.or(match found {
            Ok(found) if found == right => misreport,
            Ok(found) => Some(launch.difference(found, right)),
            Err((end, place)) => Some(launch.difference(format!("{end} at {place:?}"), right)),
        });
        let panicking = matches!(right, Outcome::Panics(_)).into();
        checked.reach += Reach { two_bodies: 0, launches: 1, usual: is_usual.into(), panicking };
        checked.launches.push((launch, right));
    }
    Ok(checked)
}
