use launchfit_device::prelude::*;

#[kernel]
fn twice(out: Output<f32>) {
    let _ = (out.own(), out.own());
}

fn main() {}
