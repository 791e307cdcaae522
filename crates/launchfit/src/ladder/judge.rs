//! Whether a step's outputs are those of the ladder's reference.

use crate::text::number;
use anyhow::Result;
use rayon::prelude::*;

use super::Ladder;
use super::captured::Written;
use super::own::element::Number;
use crate::capture::Judgement;
use crate::ladder::{Array, Class, Element, Role, Step, Tolerance};

/// How many values of an array give its median size.
const SAMPLES: usize = 1001;

/// Holds a ladder's reference from one step to the next. Outputs are what [`Workload::outputs`] gives.
///
/// [`Workload::outputs`]: super::worker::Workload::outputs
pub trait Judge {
    /// Whether it needs the outputs of another launch. The first step that runs is launched until it does not.
    fn lacks_reference(&self) -> bool;

    /// Takes the outputs of one launch of `step` into the reference.
    fn adopt(&mut self, step: &str, outputs: Vec<Vec<u8>>);

    /// Forgets what it has adopted.
    fn reject(&mut self);

    /// Whether agreeing with the reference shows anything.
    fn is_telling(&self) -> bool;

    /// What is wrong with the outputs of `step`.
    fn mismatch(&self, _step: &str, _outputs: &[Vec<u8>]) -> Option<String> {
        None
    }

    /// In the place of that, how they compare, from a judge that can say more than right or wrong.
    fn judgement(&self, _step: &str, _outputs: &[Vec<u8>]) -> Result<Option<Judgement>> {
        Ok(None)
    }

    /// What is compared with what, and how closely.
    fn notes(&self) -> Vec<String>;
}

/// The judge of a ladder of one's own. A built-in case has none, as its worker knows what is right.
pub(super) fn of(ladder: &Ladder) -> Result<Option<Box<dyn Judge>>> {
    let (Some(own), Some(first)) = (&ladder.own, ladder.steps.first()) else { return Ok(None) };
    Ok(Some(match &own.capture {
        Some(path) => Box::new(Written::new(path, own.tolerance)?),
        None => Box::new(Arrays::new(first, own.tolerance)?),
    }))
}

/// Holds the reference of each array that the kernels write: its `expect` file, or else the first step's output.
struct Arrays {
    outputs: Vec<Output>,
    tolerance: Tolerance,
}

struct Output {
    /// Its place among the arguments, from 1.
    place: usize,
    array: Array,
    /// The values, and whose they are.
    reference: Option<(Vec<u8>, String)>,
}

impl Arrays {
    /// For the arrays of `step`, which are those of every step.
    fn new(step: &Step, tolerance: Tolerance) -> Result<Self> {
        let mut outputs = Vec::new();
        for (argument, place) in step.arguments.iter().zip(1..) {
            let Some(array) = argument.array().filter(|array| array.role != Role::Input) else { continue };
            let mut reference = None;
            if let Some(path) = &array.expect {
                reference = Some((array.read(path)?, path.file_name().unwrap_or_default().display().to_string()));
            }
            outputs.push(Output { place, array: array.clone(), reference });
        }
        Ok(Self { outputs, tolerance })
    }

    /// The relative and the absolute tolerance of an array.
    fn limits(&self, element: Element, expected: &[u8]) -> [f64; 2] {
        let relative = match (element.class, element.bytes) {
            (Class::Signed | Class::Unsigned, _) => 0.0,
            (_, 2) => self.tolerance.relative.unwrap_or(1e-2),
            (_, 4) => self.tolerance.relative.unwrap_or(1e-5),
            _ => self.tolerance.relative.unwrap_or(1e-12),
        };
        let values = expected.chunks(element.bytes);
        let sample = values.clone().step_by((values.len() / SAMPLES) | 1).map(|value| element.read(value).real().abs());
        let mut sizes: Vec<f64> = sample.filter(|size| size.is_finite()).collect();
        sizes.sort_by(f64::total_cmp);
        let median = sizes.get(sizes.len().saturating_sub(1) / 2).unwrap_or(&0.0);
        [relative, self.tolerance.absolute.unwrap_or(relative * median)]
    }
}

impl Judge for Arrays {
    fn lacks_reference(&self) -> bool {
        self.outputs.iter().any(|output| output.reference.is_none())
    }

    fn adopt(&mut self, step: &str, outputs: Vec<Vec<u8>>) {
        for (output, values) in self.outputs.iter_mut().zip(outputs) {
            output.reference.get_or_insert((values, step.to_owned()));
        }
    }

    fn reject(&mut self) {
        for output in self.outputs.iter_mut().filter(|output| output.array.expect.is_none()) {
            output.reference = None;
        }
    }

    /// It has a file, or a value that is neither zero nor NaN.
    fn is_telling(&self) -> bool {
        self.outputs.iter().any(|Output { array, reference, .. }| {
            let mut values = reference.iter().flat_map(|(values, _)| values.chunks(array.element.bytes));
            array.expect.is_some() || values.any(|value| array.element.read(value).real().abs() > 0.0)
        })
    }

    /// What is wrong with the first array of `step` that differs.
    fn mismatch(&self, step: &str, outputs: &[Vec<u8>]) -> Option<String> {
        self.outputs.iter().zip(outputs).find_map(|(output, actual)| {
            let ((expected, whose), element) = (output.reference.as_ref()?, output.array.element);
            let whose = if whose == step { "its own first launch" } else { whose };
            let [relative, absolute] = self.limits(element, expected);
            let pairs = || actual.par_chunks(element.bytes).zip(expected.par_chunks(element.bytes));
            let differs =
                |(a, b): (&[u8], &[u8])| a != b && !agrees(element.read(a), element.read(b), relative, absolute);
            let first = pairs().position_first(differs)?;
            let [is, has] = [actual, expected]
                .map(|all| element.show(element.read(&all[first * element.bytes..][..element.bytes])));
            Some(format!(
                "{} of the {} elements of argument {} differ: element {first} is {is}, where {whose} has {has}",
                number(pairs().filter(|&pair| differs(pair)).count() as u64),
                number(output.array.len),
                output.place,
            ))
        })
    }

    fn notes(&self) -> Vec<String> {
        let note = |output: &Output| {
            let (expected, whose) = output.reference.as_ref()?;
            let within = match self.limits(output.array.element, expected) {
                [0.0, 0.0] => "exactly".to_owned(),
                [relative, absolute] => format!("to within {relative:.1e} of each value, or {absolute:.1e}"),
            };
            Some(format!("argument {} is compared with {whose}, {within}", output.place))
        };
        let blind = "nothing was checked, as the reference has no output but zeros and NaN".to_owned();
        let is_blind = !self.lacks_reference() && !self.is_telling();
        if is_blind { vec![blind] } else { self.outputs.iter().filter_map(note).collect() }
    }
}

fn agrees(actual: Number, expected: Number, relative: f64, absolute: f64) -> bool {
    if let (Number::Whole(actual), Number::Whole(expected)) = (actual, expected) {
        return actual.abs_diff(expected) as f64 <= absolute;
    }
    let (actual, expected) = (actual.real(), expected.real());
    match expected.is_finite() {
        true => (actual - expected).abs() <= absolute.max(relative * expected.abs()),
        false => actual == expected || actual.is_nan() && expected.is_nan(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ladder::Argument;

    fn judged(name: &str, tolerance: Tolerance, expected: &[Number], actual: &[Number]) -> (Option<String>, bool) {
        let element: Element = name.parse().unwrap();
        let bytes = |numbers: &[Number]| {
            let all = numbers.iter().map(|&number| element.bits(number).unwrap().to_le_bytes());
            vec![all.flat_map(|bytes| bytes.into_iter().take(element.bytes)).collect()]
        };
        let array = Array {
            role: Role::Output,
            element,
            len: expected.len() as u64,
            range: [0.0; 2],
            file: None,
            expect: None,
        };
        let mut judge =
            Arrays::new(&Step { arguments: vec![Argument::Pointer(array)], ..Step::default() }, tolerance).unwrap();
        judge.adopt("first", bytes(expected));
        (judge.mismatch("second", &bytes(actual)), judge.is_telling())
    }

    #[test]
    fn rounding_agrees_and_a_wrong_value_does_not() {
        let single = |tolerance, expected: [f64; 3], actual: [f64; 3]| {
            judged("f32", tolerance, &expected.map(Number::Real), &actual.map(Number::Real))
        };
        let (usual, nan, inf) = (Tolerance::default(), f64::NAN, f64::INFINITY);
        assert_eq!(single(usual, [1.0, 0.0, 2.0], [1.000_001, 1e-7, 2.0]), (None, true));
        assert_eq!(single(usual, [nan, inf, 2.0], [-nan, inf, 2.0]), (None, true));
        assert_eq!(single(usual, [nan, 0.0, 0.0], [nan, 0.0, 0.0]), (None, false));
        let wrong = single(usual, [1.0, 2.0, 3.0], [1.0, 2.5, nan]).0.unwrap();
        assert_eq!(wrong, "2 of the 3 elements of argument 1 differ: element 1 is 2.5, where first has 2.0");
        assert!(single(usual, [1e-9; 3], [2e-9; 3]).0.is_some(), "small values are not all alike");
        assert!(single(usual, [inf, 1.0, 1.0], [1.0; 3]).0.is_some());
        assert!(single(Tolerance { relative: Some(0.3), absolute: None }, [2.0; 3], [2.5; 3]).0.is_none());
    }

    #[test]
    fn whole_numbers_are_exact_unless_a_distance_is_given() {
        let [a, b] = [u64::MAX, u64::MAX - 1].map(|value| [Number::Whole(value.into())]);
        assert!(judged("u64", Tolerance { relative: Some(0.1), absolute: None }, &a, &b).0.is_some());
        assert!(judged("u64", Tolerance { relative: None, absolute: Some(1.0) }, &a, &b).0.is_none());
    }
}
