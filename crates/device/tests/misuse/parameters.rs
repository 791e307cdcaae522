use launchfit_device::kernel;

type Values<'a> = &'a mut [f32];

#[kernel]
fn writes(_direct: &mut [f32], _aliased: Values<'_>, _optional: Option<&mut f32>) {}

fn main() {}
