//! Which drivers can load a kernel.
//!
//! The table is the release history in NVIDIA's PTX ISA manual, with the later drivers that "CUDA Compatibility" gives for
//! 10.0 and 11.0. That machine code needs only its major release is from that document too, and that zstd needs CUDA 12.4
//! is from the nvcc manual, under `--compress-mode`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Code, Loads, loads};
use crate::{Arch, Kernel};

/// A release of CUDA, the newest PTX that it reads, and the branch of the driver that came with it.
#[rustfmt::skip]
static RELEASES: [(Release, Release, u32); 30] = [
    row((9, 0), (6, 0), 384), row((9, 1), (6, 1), 387), row((9, 2), (6, 2), 396),
    row((10, 0), (6, 3), 410), row((10, 1), (6, 4), 418), row((10, 2), (6, 5), 440),
    row((11, 0), (7, 0), 450), row((11, 1), (7, 1), 455), row((11, 2), (7, 2), 460),
    row((11, 3), (7, 3), 465), row((11, 4), (7, 4), 470), row((11, 5), (7, 5), 495),
    row((11, 6), (7, 6), 510), row((11, 7), (7, 7), 515), row((11, 8), (7, 8), 520),
    row((12, 0), (8, 0), 525), row((12, 1), (8, 1), 530), row((12, 2), (8, 2), 535),
    row((12, 3), (8, 3), 545), row((12, 4), (8, 4), 550), row((12, 5), (8, 5), 555),
    row((12, 6), (8, 5), 560), row((12, 7), (8, 6), 565), row((12, 8), (8, 7), 570),
    row((12, 9), (8, 8), 575),
    row((13, 0), (9, 0), 580), row((13, 1), (9, 1), 590), row((13, 2), (9, 2), 595),
    row((13, 3), (9, 3), 610), row((13, 4), (9, 4), 615),
];

const fn row(cuda: (u8, u8), ptx: (u8, u8), branch: u32) -> (Release, Release, u32) {
    (Release::new(cuda.0, cuda.1), Release::new(ptx.0, ptx.1), branch)
}

/// The first release whose driver unpacks a fatbin that is compressed with zstd.
const ZSTD: Release = Release::new(12, 4);

/// A version of CUDA or of PTX, such as 12.4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Release {
    major: u8,
    minor: u8,
}

impl Release {
    /// The version `major.minor`.
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// Reads the first two numbers of `12.4.131`.
    #[doc(hidden)]
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split('.').map(|number| number.parse().ok());
        Some(Self::new(numbers.next()??, numbers.next()??))
    }

    #[doc(hidden)]
    pub fn of<T: TryInto<u8>>(major: T, minor: T) -> Option<Self> {
        Some(Self::new(major.try_into().ok()?, minor.try_into().ok()?)).filter(|release| release.major > 0)
    }

    /// The release of CUDA that first reads this version of PTX.
    pub(crate) fn first_to_read(self) -> Self {
        let known = RELEASES.iter().find(|row| row.1 >= self).map(|row| row.0);
        // From CUDA 13 on, the two count in step.
        known.unwrap_or(Self::new(self.major.saturating_add(4), self.minor))
    }

    /// The first release of CUDA that knows GPUs of `arch`, or the oldest in the table.
    #[doc(hidden)]
    pub fn first_for(arch: Arch) -> Self {
        let (major, minor) = match arch.number() {
            ..75 => (9, 0),
            75 => (10, 0),
            80 => (11, 0),
            86 => (11, 1),
            87 => (11, 4),
            89 | 90 => (11, 8),
            100 | 101 | 120 => (12, 8),
            103 | 121 => (12, 9),
            107 => (13, 4),
            _ => (13, 0),
        };
        Self::new(major, minor)
    }

    /// The first driver for this release of CUDA. `None` if it is newer than the table.
    #[doc(hidden)]
    pub fn driver(self) -> Option<Driver> {
        RELEASES.iter().find(|row| row.0 >= self).map(|row| Driver(row.2))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl TryFrom<String> for Release {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("`{text}` is not a version such as 12.4"))
    }
}

impl From<Release> for String {
    fn from(release: Release) -> Self {
        release.to_string()
    }
}

/// A driver, by the first number of its version: 570 for 570.86.10.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Driver(pub(crate) u32);

impl Driver {
    /// The newest in the table. What needs a later release of CUDA needs a later driver, whose number is not known.
    pub(crate) const NEWEST: Self = Self(RELEASES[RELEASES.len() - 1].2);

    /// The newest release of CUDA that it is known to support.
    #[doc(hidden)]
    pub fn cuda(self) -> Release {
        self.row().0
    }

    /// The newest PTX that it is known to read.
    #[doc(hidden)]
    pub fn ptx(self) -> Release {
        self.row().1
    }

    fn row(self) -> &'static (Release, Release, u32) {
        RELEASES.iter().rfind(|row| row.2 <= self.0).unwrap_or(&RELEASES[0])
    }

    /// This driver, or the first that knows GPUs of `arch` if that is newer.
    #[doc(hidden)]
    pub fn on(self, arch: Arch) -> Self {
        Release::first_for(arch).driver().map_or(self, |first| first.max(self))
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The text is not a driver's version.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected a driver from {} on, such as 550 or 570.86.10, or the CUDA version that nvidia-smi shows, from {} to {}",
    RELEASES[0].2, RELEASES[0].0, Driver::NEWEST.cuda()
)]
#[non_exhaustive]
pub struct ParseDriverError;

impl FromStr for Driver {
    type Err = ParseDriverError;

    /// Reads `550`, `r550`, `570.86.10`, or the newest CUDA that it supports, such as `12.4`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_start_matches(['r', 'R']);
        let numbers: Result<Vec<u32>, _> = text.split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[branch, ..]) if (RELEASES[0].2..1000).contains(&branch) => Some(Self(branch)),
            Ok([_, _]) => RELEASES.iter().find(|row| Some(row.0) == Release::parse(text)).map(|row| Self(row.2)),
            _ => None,
        }
        .ok_or(ParseDriverError)
    }
}

/// What in a build asks for a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// The fatbin is compressed with zstd.
    Compression,
    /// The machine code is from this release of CUDA.
    Toolkit(Release),
    /// The driver has to compile PTX of this version.
    Ptx(Release),
}

impl Reason {
    /// What keeps a driver from loading `kernel` on `gpu` the longest. `None` if the input does not say.
    #[doc(hidden)]
    pub fn of(kernel: &Kernel, gpu: Arch) -> Option<Self> {
        let code = match loads(kernel, gpu) {
            Loads::This if kernel.code != Some(Code::Ptx) => Self::Toolkit(kernel.cuda_version?),
            Loads::This | Loads::Ptx => Self::Ptx(kernel.ptx_version?),
            Loads::Unknown | Loads::Nothing => return None,
        };
        Some(if kernel.is_zstd_compressed && code.cuda() < ZSTD { Self::Compression } else { code })
    }

    /// The release of CUDA that the driver has to support.
    #[doc(hidden)]
    pub fn cuda(self) -> Release {
        match self {
            Self::Compression => ZSTD,
            Self::Toolkit(release) if release.major >= 11 => Release::new(release.major, 0),
            Self::Toolkit(release) => release,
            Self::Ptx(version) => version.first_to_read(),
        }
    }

    #[doc(hidden)]
    pub fn beyond_the_table(self) -> String {
        format!("{self} needs a driver for CUDA {}, whose number this launchfit does not know", self.cuda())
    }

    /// Whether `driver` is new enough. `None` if both are newer than the table.
    #[doc(hidden)]
    pub fn allows(self, driver: Driver) -> Option<bool> {
        match self.cuda().driver() {
            Some(first) => Some(driver >= first),
            None => (driver <= Driver::NEWEST).then_some(false),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compression => f.write_str("zstd compression"),
            Self::Toolkit(release) => write!(f, "CUDA {release}"),
            Self::Ptx(version) => write!(f, "PTX {version}"),
        }
    }
}

/// Why it is not known whether `driver` loads `kernel` on `gpu`, if it is not.
pub fn doubt(kernel: &Kernel, gpu: Arch, driver: Driver) -> Option<String> {
    match Reason::of(kernel, gpu) {
        None => Some("the input does not say which release of CUDA built it; give the binary".to_owned()),
        Some(reason) => reason.allows(driver).is_none().then(|| reason.beyond_the_table()),
    }
}

/// A remark, if `driver` is older than `gpu`, so that a later one is taken in its place.
pub fn too_old_for(gpu: &crate::Gpu, driver: Driver) -> Option<String> {
    let first = driver.on(gpu.arch());
    (first > driver && !gpu.is_described())
        .then(|| format!("driver {driver} is older than {gpu}, which is judged with its first, {first}"))
}
