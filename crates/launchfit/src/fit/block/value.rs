//! What one thread can know of an integer without its arguments and its memory.

use super::code::Integer;

// What a value was computed from: `threadIdx`, `blockDim` or `blockIdx`.
pub(super) const THREAD: u8 = 1;
pub(super) const BLOCK: u8 = 2;
pub(super) const GRID: u8 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Value {
    /// With `array`, the offset in it.
    pub number: Option<i64>,
    /// The number and the size of the shared array that it points into.
    pub array: Option<(usize, i64)>,
    pub origin: u8,
}

impl Value {
    pub fn known(number: i64, origin: u8) -> Self {
        Self { number: Some(number), array: None, origin }
    }

    /// The result of an instruction such as `mad.lo`, whose sources have the type `integer`.
    pub fn compute(name: &str, mode: &str, integer: Option<Integer>, from: &[Self]) -> Self {
        let origin = from.iter().fold(0, |all, value| all | value.origin);
        let unknown = Self { origin, ..Self::default() };
        let Some(integer) = integer else { return unknown };
        let is = |value: &&Self, number| value.number.map(|it| it & 1) == Some(number);
        match (name, from) {
            ("selp", [yes, no, test]) => {
                test.number.map_or(unknown, |test| Self { origin, ..if test & 1 == 1 { *yes } else { *no } })
            }
            // One side can decide a predicate.
            ("and", _) if integer.bits == 1 && from.iter().any(|value| is(&value, 0)) => {
                from.iter().find(|value| is(value, 0)).copied().unwrap_or(unknown)
            }
            ("or", _) if integer.bits == 1 && from.iter().any(|value| is(&value, 1)) => {
                from.iter().find(|value| is(value, 1)).copied().unwrap_or(unknown)
            }
            ("mov" | "cvt" | "cvta", [only]) if only.array.is_some() => *only,
            _ => {
                let array = match (name, from) {
                    ("add", [a, b]) if a.array.is_none() || b.array.is_none() => a.array.or(b.array),
                    ("sub", [a, b]) if b.array.is_none() => a.array,
                    ("mad", [a, b, c]) if a.array.or(b.array).is_none() => c.array,
                    ("setp", [a, b]) if a.array == b.array => None,
                    _ if from.iter().any(|value| value.array.is_some()) => return unknown,
                    _ => None,
                };
                // An offset can be negative.
                let integer = Integer { is_signed: integer.is_signed || array.is_some(), ..integer };
                Self { number: arithmetic(name, mode, integer, from), array, origin }
            }
        }
    }
}

fn arithmetic(name: &str, mode: &str, integer: Integer, from: &[Value]) -> Option<i64> {
    let source = |index: usize| Some(integer.read(from.get(index)?.number?));
    let wide = |index| source(index).map(|it| if integer.is_signed { i128::from(it) } else { i128::from(it as u64) });
    let shift = || u32::try_from(from.get(1)?.number?).ok().filter(|&bits| bits < integer.bits);
    let product = || Some((wide(0)?.checked_mul(wide(1)?)? >> if mode == "hi" { integer.bits } else { 0 }) as i64);
    let a = source(0)?;
    Some(match name {
        "mov" if from.len() == 1 => a,
        "cvt" => Integer::named(mode)?.read(a),
        "add" => a.wrapping_add(source(1)?),
        "sub" => a.wrapping_sub(source(1)?),
        "mul" => product()?,
        "mad" => product()?.wrapping_add(if mode == "wide" { from.get(2)?.number? } else { source(2)? }),
        "div" => wide(0)?.checked_div(wide(1)?)? as i64,
        "rem" => wide(0)?.checked_rem(wide(1)?)? as i64,
        "min" => wide(0)?.min(wide(1)?) as i64,
        "max" => wide(0)?.max(wide(1)?) as i64,
        "neg" => a.wrapping_neg(),
        "not" => !a,
        "and" => a & source(1)?,
        "or" => a | source(1)?,
        "xor" => a ^ source(1)?,
        "shl" => a << shift()?,
        "shr" => (wide(0)? >> shift()?) as i64,
        "popc" => a.count_ones().into(),
        "bfe" => Integer { bits: u32::try_from(source(2)?).ok().filter(|bits| (1..64).contains(bits))?, ..integer }
            .read(a >> shift()?),
        "setp" if from.len() == 2 => {
            let order = wide(0)?.cmp(&wide(1)?);
            i64::from(match mode {
                "eq" => order.is_eq(),
                "ne" => order.is_ne(),
                "lt" | "lo" => order.is_lt(),
                "le" | "ls" => order.is_le(),
                "gt" | "hi" => order.is_gt(),
                "ge" | "hs" => order.is_ge(),
                _ => return None,
            })
        }
        _ => return None,
    })
}
