//! Architectures, as rust-cuda names them.

use std::fmt;
use std::str::FromStr;

macro_rules! architectures {
    ($($(#[$attribute:meta])* $variant:ident $name:literal)*) => {
        /// The oldest GPU that PTX runs on. With `f` it runs only on that GPU's family, and with `a` on that GPU alone.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum NvvmArch {
            $(#[doc = concat!("`compute_", $name, "`")] $(#[$attribute])* $variant,)*
        }

        impl NvvmArch {
            const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in `cfg(target_feature = "compute_75")`.
            pub fn target_feature(&self) -> &'static str {
                match self {
                    $(Self::$variant => concat!("compute_", $name),)*
                }
            }
        }
    };
}

architectures! {
    Compute50 "50" Compute52 "52" Compute53 "53" Compute60 "60" Compute61 "61" Compute62 "62"
    Compute70 "70" Compute72 "72" Compute73 "73" #[default] Compute75 "75"
    Compute80 "80" Compute86 "86" Compute87 "87" Compute88 "88" Compute89 "89" Compute90 "90" Compute90a "90a"
    Compute100 "100" Compute100f "100f" Compute100a "100a" Compute101 "101" Compute101f "101f" Compute101a "101a"
    Compute103 "103" Compute103f "103f" Compute103a "103a" Compute110 "110" Compute110f "110f" Compute110a "110a"
    Compute120 "120" Compute120f "120f" Compute120a "120a" Compute121 "121" Compute121f "121f" Compute121a "121a"
}

impl NvvmArch {
    /// `90a` for `compute_90a`.
    fn name(&self) -> &'static str {
        self.target_feature().trim_start_matches("compute_")
    }

    /// 90 for `compute_90a`.
    pub fn capability_value(&self) -> u32 {
        self.name().trim_end_matches(['a', 'f']).parse().unwrap_or_default()
    }

    /// 8 for `compute_86`.
    pub fn major_version(&self) -> u32 {
        self.capability_value() / 10
    }

    /// 6 for `compute_86`.
    pub fn minor_version(&self) -> u32 {
        self.capability_value() % 10
    }

    /// Whether it has no letter.
    pub fn is_base_variant(&self) -> bool {
        !self.is_family_variant() && !self.is_architecture_variant()
    }

    /// Whether it ends in `f`.
    pub fn is_family_variant(&self) -> bool {
        self.name().ends_with('f')
    }

    /// Whether it ends in `a`.
    pub fn is_architecture_variant(&self) -> bool {
        self.name().ends_with('a')
    }

    /// It without its letter.
    pub fn base_architecture(&self) -> Self {
        self.get_variants()[0]
    }

    /// All that have its number.
    pub fn get_variants(&self) -> Vec<Self> {
        Self::variants_for_capability(self.capability_value())
    }

    /// All that have this number.
    pub fn variants_for_capability(capability: u32) -> Vec<Self> {
        Self::ALL.iter().copied().filter(|arch| arch.capability_value() == capability).collect()
    }

    /// All for which `cfg(target_feature)` holds in a build for it.
    pub fn all_target_features(&self) -> Vec<Self> {
        launchfit_build::__arch_features(self.name()).iter().filter_map(|name| name.parse().ok()).collect()
    }
}

impl fmt::Display for NvvmArch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.target_feature())
    }
}

impl FromStr for NvvmArch {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL.iter().find(|arch| arch.target_feature() == name);
        known.copied().ok_or("an architecture is named like compute_75 or compute_90a")
    }
}
