// Tables are read where the launch put them, and outputs do not overlap.
use launchfit_device::vector::Vector;

#[repr(C)]
pub struct Prices {
    scale: f64,
    table: [f32; 64],
}

//@ look_up has: .param .align 8 .b8 look_up_param_0[264]
//@ look_up lacks: __local_depot
#[kernel]
fn look_up(prices: Prices, kind: &[u8], out: Output<f32>) {
    for (i, out) in out { *out = prices.table[kind[i] as usize % 64] * prices.scale as f32; }
}

//@ search lacks: __local_depot
//@ has: .version 7.7
#[kernel]
fn search(table: [u32; 500], len: usize, x: &Cell<u32>) {
    x.set(table[..len].iter().take_while(|&&limit| limit < x.get()).sum());
}

// What a thread writes is its own copy.
//@ changed has: __local_depot
#[kernel]
fn changed(mut table: [u32; 64], x: &Cell<u32>) {
    table[thread::index() % 64] = 1;
    x.set(table[x.get() as usize]);
}

//@ step has: ld.global.v4
//@ step lacks: ld.global.b32
#[kernel]
fn step(dt: f32, places: Output<Vector<f32>>, speeds: Output<Vector<f32>>) {
    for ((_, x), (_, v)) in places.into_iter().zip(speeds) {
        for axis in 0..3 {
            v[axis] *= 0.99;
            x[axis] += v[axis] * dt;
        }
    }
}
