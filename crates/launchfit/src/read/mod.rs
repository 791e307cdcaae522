//! Turns what people have into [`Kernel`]s. Input is recognised by content, never by file name.
//!
//! ```
//! let log = "ptxas info : Compiling entry function '_Z4blurPfi' for 'sm_70'
//!            ptxas info : Used 72 registers, 4096 bytes smem";
//! let reading = launchfit::read::log(log)?;
//! assert_eq!(reading.kernels[0].name, "blur(float*, int)");
//! assert_eq!(reading.kernels[0].registers, Some(72));
//! # Ok::<(), launchfit::read::Error>(())
//! ```

pub(crate) mod binary;
pub(crate) mod callees;
pub(crate) mod compiled;
mod error;
pub(crate) mod limits;
mod linked;
pub(crate) mod log;
mod reading;
pub(crate) mod reported;
mod reserve;
#[doc(hidden)]
pub mod signature;
pub(crate) mod text;

use std::borrow::Cow;

#[doc(hidden)]
pub use binary::{Image, ImageKind, loaded};
pub use error::Error;
pub(crate) use reading::no_kernel;
pub use reading::{LaunchFacts, Note, Reading};

#[doc(inline)]
pub use crate::ptx::ScanError;
use crate::{Kernel, ptx};

/// The cubins and PTX modules in `bytes`, in their order. A cubin or a PTX file is its own image; a log has none.
#[doc(hidden)]
pub fn images(bytes: &[u8]) -> Result<Vec<Image<'_>>, Error> {
    match recognise(bytes)? {
        Content::Images(images) => Ok(images.into_iter().filter(|image| !image.is_link_input).collect()),
        Content::Log(_) => Ok(Vec::new()),
    }
}

/// Reads the output of `ptxas -v`, nvlink, the driver's JIT or `cuobjdump -res-usage`, or a framework's error.
pub fn log(text: &str) -> Result<Reading, Error> {
    log::read(text, None)?.with_kernels()
}

/// The kernels of a PTX module in its order, with what its text and the `log` of its assembly say of each.
///
/// With an empty log, their registers, stack and shared memory are unknown.
pub fn ptx(ptx: &str, log: &str) -> Result<Vec<Kernel>, ScanError> {
    assembled(ptx, log, &[])
}

/// The same, with the `cubin` that ptxas made, which may be empty.
pub(crate) fn assembled(ptx: &str, log: &str, cubin: &[u8]) -> Result<Vec<Kernel>, ScanError> {
    let module = ptx::Module::scan(ptx)?;
    let logged = log::read_whole(log, None).unwrap_or_default();
    let mut kernels = logged.join(&module, module.entries().map(|entry| entry.symbol), None);
    drop_ignored_moves(&mut kernels, log, cubin);
    Ok(kernels)
}

/// Forgets each `setmaxnreg` that ptxas has left out of `cubin`. Its `log` says how often it did so, but not in which kernel.
pub(crate) fn drop_ignored_moves(kernels: &mut [Kernel], log: &str, cubin: &[u8]) {
    let moving: Vec<_> = kernels.iter_mut().filter(|kernel| !kernel.register_moves.is_empty()).collect();
    let Some(made) = (!moving.is_empty()).then(|| binary::cubin::read(cubin, None).ok()) else { return };
    let ignores_all = log.matches("'setmaxnreg' ignored").count() >= moving.len();
    for kernel in moving {
        match made.iter().flat_map(|cubin| &cubin.kernels).find(|made| made.symbol == kernel.symbol) {
            Some(made) => kernel.register_moves.clone_from(&made.register_moves),
            None if ignores_all => kernel.register_moves = Default::default(),
            None => {}
        }
    }
}

pub(crate) enum Content<'a> {
    Images(Vec<Image<'a>>),
    Log(Cow<'a, str>),
}

pub(crate) fn recognise(bytes: &[u8]) -> Result<Content<'_>, Error> {
    if binary::is_binary(bytes) {
        return binary::images(bytes).map(Content::Images);
    }
    let text = text::decode(bytes)?;
    let header = ptx::Header::scan(&text::source(&text));
    Ok(match header.version {
        Some(_) => Content::Images(vec![binary::ptx(bytes, header.target)]),
        None => Content::Log(text),
    })
}

/// Whether text is PTX, however long it is.
pub(crate) fn is_ptx(bytes: &[u8]) -> bool {
    const OPENING_BYTES: usize = 1 << 20;
    let opening = text::decode(&bytes[..bytes.len().min(OPENING_BYTES)]).unwrap_or_default();
    opening.contains(".version") && ptx::Header::scan(&text::source(&opening)).version.is_some()
}

/// The version in a banner such as `Cuda compilation tools, release 13.0, V13.0.88`.
fn compiler_version(text: &str) -> Option<String> {
    let (_, banner) = text.split_once("Cuda compilation tools, release ")?;
    let (_, version) = banner.lines().next()?.split_once(", V")?;
    let mut numbers = version.split(|c: char| !c.is_ascii_digit() && c != '.');
    numbers.next().filter(|version| !version.is_empty()).map(str::to_owned)
}

/// The one item of `items`, if there is exactly one.
pub(crate) fn only<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|_| items.next().is_none())
}
