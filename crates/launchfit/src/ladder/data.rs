//! What a ladder of one's own says of its data, which a built-in case has as code in the worker.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// How its steps are run and judged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Own {
    /// The ladder's file.
    pub path: PathBuf,
    /// What that held.
    pub text: String,
    /// Which random data.
    pub seed: u64,
    /// How far an output may be from its reference.
    pub tolerance: Tolerance,
    /// How long one launch may take.
    pub time_limit_s: f64,
    /// A hash of the arguments, with the contents of their files.
    pub digest: u64,
    /// The captured launch that takes the place of the arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capture: Option<PathBuf>,
}

impl Default for Own {
    fn default() -> Self {
        Self {
            path: PathBuf::new(),
            text: String::new(),
            seed: 1,
            tolerance: Tolerance::default(),
            time_limit_s: 10.0,
            digest: 0,
            capture: None,
        }
    }
}

/// A value agrees with its reference if it is within either of these.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { relative = 1e-4, absolute = 1e-6 }")]
pub struct Tolerance {
    /// A share of the reference value. By default it suits the type.
    pub relative: Option<f64>,
    /// A distance. By default it is `relative` times the array's median size.
    pub absolute: Option<f64>,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    /// A number, as the low bytes of these bits.
    Scalar(Element, u64),
    /// A pointer to an array.
    Pointer(Array),
    /// A pointer, and then the array's length in 64 bits.
    Slice(Array),
}

/// An array on the device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Array {
    /// What the kernel does with it.
    pub role: Role,
    /// Its type.
    pub element: Element,
    /// How many elements.
    pub len: u64,
    /// Its random values are at least the first of these, and below the second.
    pub range: [f64; 2],
    /// A `.npy` file of its values, instead of random ones.
    pub file: Option<PathBuf>,
    /// A `.npy` file of what it must hold afterwards.
    pub expect: Option<PathBuf>,
}

/// What a kernel does with an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Reads it.
    Input,
    /// Writes it. It starts as zeros.
    Output,
    /// Both.
    Inout,
}

/// A type of number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Element {
    /// How its bits are read.
    pub class: Class,
    /// Its size.
    pub bytes: usize,
}

/// How a number's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// A whole number from 0.
    Unsigned,
    /// A whole number in two's complement.
    Signed,
    /// An IEEE 754 float.
    Float,
    /// The upper half of an `f32`.
    Bfloat,
}
