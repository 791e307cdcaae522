//! The architectures that PTX can be written for, and what `cfg(target_feature)` says on each.

use crate::Error;

/// `a` is for one GPU's own instructions, and `f` for those of its family.
const ARCHITECTURES: &str = "50 52 53 60 61 62 70 72 73 75 80 86 87 88 89 90 90a 100 100f 100a 101 101f 101a 103 103f 103a \
                             110 110f 110a 120 120f 120a 121 121f 121a";

pub(crate) struct Target {
    /// Its name in LLVM.
    pub cpu: String,
    /// Each `compute_NN` whose instructions it has.
    pub features: Vec<String>,
}

impl Target {
    pub(crate) fn parse(arch: &str) -> Result<Self, Error> {
        let Some(name) = arch.strip_prefix("sm_").filter(|&name| all().any(|known| known == name)) else {
            let known = all().collect::<Vec<_>>().join(", ");
            return Err(Error::Setting(format!("`{arch}` is not an architecture: after `sm_` comes one of {known}")));
        };
        // No GPU is sm_73, and LLVM does not know it.
        Ok(Self { cpu: arch.replace("73", "72"), features: features(name) })
    }

    /// Every `compute_NN` that there is.
    pub(crate) fn all_features() -> impl Iterator<Item = String> {
        all().map(|name| format!("compute_{name}"))
    }
}

fn all() -> impl Iterator<Item = &'static str> {
    ARCHITECTURES.split(' ')
}

/// The features of an architecture such as `90a`: all plain ones up to it, and with a letter, its family's so far.
pub fn features(name: &str) -> Vec<String> {
    let number = |name: &str| name.trim_end_matches(['a', 'f']).parse::<u32>().unwrap_or_default();
    let is_included = |other: &&str| match other.chars().last() {
        Some('a') => *other == name,
        Some('f') => {
            name.ends_with(['a', 'f']) && number(other) / 10 == number(name) / 10 && number(other) <= number(name)
        }
        _ => number(other) <= number(name),
    };
    all().filter(is_included).map(|name| format!("compute_{name}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_letter_adds_only_its_own_family() {
        let lettered = |name| features(name).into_iter().filter(|name| name.ends_with(['a', 'f'])).collect::<Vec<_>>();
        assert_eq!(features("61"), ["compute_50", "compute_52", "compute_53", "compute_60", "compute_61"]);
        assert_eq!(lettered("120"), [""; 0]);
        assert_eq!(lettered("101f"), ["compute_100f", "compute_101f"]);
        assert_eq!(lettered("120a"), ["compute_120f", "compute_120a"]);
    }
}
