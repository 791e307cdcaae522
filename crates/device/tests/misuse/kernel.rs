use launchfit_device::kernel;

#[kernel]
fn returns() -> u32 { 1 }

#[kernel]
fn generic<T>(value: T) {}

#[kernel(instances(one = <f32, 2>))]
fn miscounted<T>(value: T) {}

#[kernel(threads = 256)]
fn unknown() {}

fn main() {}
