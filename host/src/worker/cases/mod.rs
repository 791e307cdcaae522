//! The host's side of each case: its data, its kernels' arguments, and an independent reference on the CPU.

use anyhow::{Result, bail};
use launchfit::ladder::Step;
use launchfit::ladder::protocol::Input;
use launchfit::ladder::worker::{Arguments, Loaded, Mismatch, Workload};

/// The bytes of each of a kernel's arguments.
macro_rules! arguments {
    ($($argument:expr),* $(,)?) => { vec![$(bytemuck::bytes_of(&{ $argument }).to_vec()),*] };
}

mod conversions;
mod heap_table;
mod matrix_product;
mod printf;
mod reciprocal;
mod register_cap;
mod rounding;
mod stack_table;
mod tensor_cores;
mod work_queue;

pub fn workload(step: &Step, input: Input) -> Result<Box<dyn Workload>> {
    Ok(match (step.case.as_str(), step.variant.as_deref()) {
        ("reciprocal", Some("f32")) => Box::new(reciprocal::Reciprocal::single(input)?),
        ("reciprocal" | "build-profile", _) => Box::new(reciprocal::Reciprocal::double(input)?),
        ("work-queue", variant) => Box::new(work_queue::WorkQueue::new(input, variant == Some("ordered"))?),
        ("printf", _) => Box::new(printf::Affine::new(input)?),
        ("stack-table", _) => Box::new(stack_table::Symbols::new(input)?),
        ("heap-table", _) => Box::new(heap_table::Keys::new(input)?),
        ("rounding", _) => Box::new(rounding::Series::new(input)?),
        ("register-cap", _) => Box::new(register_cap::Pixels::new(input)?),
        ("matrix-product", _) => Box::new(matrix_product::Product::new(input)?),
        ("tensor-cores", variant) => Box::new(tensor_cores::Product::new(input, variant.is_some())?),
        ("conversions", variant) => Box::new(conversions::Image::new(input, variant == Some("f32-position"))?),
        (other, _) => bail!("the worker has no data for the case {other}"),
    })
}
