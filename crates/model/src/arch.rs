//! The name of a GPU architecture, such as `sm_86` or `sm_90a`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A compute capability as compilers name it. A well-formed name need not be one whose limits are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Arch {
    major: u8,
    minor: u8,
    suffix: Option<char>,
}

impl Arch {
    /// The architecture of compute capability `major.minor`.
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor, suffix: None }
    }

    /// The 9 of `sm_90`.
    pub const fn major(self) -> u8 {
        self.major
    }

    /// The 6 of `sm_86`.
    pub const fn minor(self) -> u8 {
        self.minor
    }

    /// Whether code for it runs on this one architecture alone, as for `sm_90a`.
    pub const fn is_specific(self) -> bool {
        matches!(self.suffix, Some('a'))
    }

    /// Whether machine code for this architecture runs on a GPU of architecture `gpu`.
    pub fn runs_on(self, gpu: Self) -> bool {
        // Thor is sm_101 to CUDA 12, and sm_110 since.
        let chip = |arch: Self| if arch.base() == Self::new(10, 1) { Self::new(11, 0) } else { arch.base() };
        match self.is_specific() || self.is_tegra() || gpu.is_tegra() {
            true => chip(self) == chip(gpu),
            false => self.major == gpu.major && self.minor <= gpu.minor,
        }
    }

    /// A Jetson shares machine code with no other GPU.
    const fn is_tegra(self) -> bool {
        matches!((self.major, self.minor), (3, 2) | (5, 3) | (6, 2) | (7, 2) | (8, 7) | (10, 1) | (11, 0))
    }

    /// The 86 of `sm_86`.
    #[doc(hidden)]
    pub const fn number(self) -> u32 {
        self.major as u32 * 10 + self.minor as u32
    }

    /// `sm_90a` for `sm_90`.
    #[doc(hidden)]
    pub const fn specific(self) -> Self {
        Self { suffix: Some('a'), ..self }
    }

    /// Whether the driver can compile PTX for this architecture for a GPU of architecture `gpu`.
    #[doc(hidden)]
    pub fn compiles_for(self, gpu: Self) -> bool {
        self.runs_on(gpu) || (self.suffix.is_none() && self < gpu)
    }

    /// The hardware that this targets: `sm_90` for `sm_90a`.
    pub const fn base(self) -> Self {
        Self::new(self.major, self.minor)
    }
}

/// The text is not the name of an architecture.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not an architecture such as sm_86, 8.6 or sm_90a")]
pub struct ParseArchError(String);

impl FromStr for Arch {
    type Err = ParseArchError;

    /// Reads `sm_86`, `sm86`, `compute_86`, `8.6` and `86`, each with an optional `a` or `f`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse(&text.trim().to_ascii_lowercase()).ok_or_else(|| ParseArchError(text.to_owned()))
    }
}

fn parse(text: &str) -> Option<Arch> {
    let prefixes = ["compute_", "sm_", "sm"];
    let text = prefixes.iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
    let number = text.strip_suffix(['a', 'f']).unwrap_or(text);
    let (major, minor) = match number.split_once('.') {
        Some(parts) => parts,
        None => number.split_at_checked(number.len().checked_sub(1)?)?,
    };
    let digits = |part: &str, most: usize| -> Option<u8> {
        let plain = part.len() <= most && part.bytes().all(|byte| byte.is_ascii_digit());
        plain.then(|| part.parse().ok())?
    };
    Some(Arch {
        major: digits(major, 2).filter(|&major| major > 0)?,
        minor: digits(minor, 1)?,
        suffix: text[number.len()..].chars().next(),
    })
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}{}", self.major, self.minor)?;
        self.suffix.map_or(Ok(()), |suffix| write!(f, "{suffix}"))
    }
}

impl TryFrom<String> for Arch {
    type Error = ParseArchError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Arch> for String {
    fn from(arch: Arch) -> Self {
        arch.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_names_as_people_type_them() {
        for (text, name) in
            [("sm_86", "sm_86"), ("8.6", "sm_86"), ("SM90A", "sm_90a"), ("compute_120f", "sm_120f"), ("12.1", "sm_121")]
        {
            assert_eq!(text.parse::<Arch>().unwrap().to_string(), name);
        }
    }

    #[test]
    fn refuses_other_text() {
        for text in ["", "sm_", "9", "8.", "8.66", "sm_+9", "3090", "é", "sm_09"] {
            assert!(text.parse::<Arch>().is_err(), "{text}");
        }
    }
}
