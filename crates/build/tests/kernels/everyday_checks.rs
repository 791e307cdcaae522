// What the usual body makes of the checks that everyday kernels have. Each count includes the body for other launches.
//@ build: trap

// The order of a clamp's limits is known, so it is a `min` and a `max`.
//@ clamped has: max.s32 | min.s32
#[kernel]
fn clamped(image: &[f32], shift: i32, out: Plane<f32>) {
    let ((x, y), width) = (thread::index_2d(), out.width() as i32);
    if let Some(out) = out.own() {
        *out = image[(y as i32 * width + (x as i32 - shift).clamp(0, width - 1)) as usize];
    }
}

// A counter that starts below zero settles its check.
//@ filter once: trap;
#[kernel]
fn filter(weights: &[f32], radius: i32, out: Output<f32>) {
    let Some((_, out)) = out.own() else { return };
    for row in -radius..=radius {
        for column in -radius..=radius {
            *out += weights[((row + radius) * (2 * radius + 1) + column + radius) as usize];
        }
    }
}

// LLVM checks the row against a 32nd of each length.
//@ rows twice: trap;
#[kernel]
fn rows(keys: &[f32], values: &[f32], count: usize, out: Output<f32>) {
    let Some((_, out)) = out.own() else { return };
    let mut sums = [0.0; 32];
    for row in 0..count {
        for column in 0..32 {
            sums[column] += keys[32 * row + column];
        }
        for column in 0..32 {
            sums[column] *= values[32 * row + column];
        }
    }
    *out = sums.iter().sum();
}

// Nothing limits the start, so the checks stay. They are joined, though each has its own report.
//@ build:
//@ window has: and.pred
#[kernel]
fn window(x: &[f32], starts: &[u32], width: usize, out: Output<f32>) {
    if let Some((i, out)) = out.own() {
        let start = starts[i] as usize;
        *out = x[start] + x[start ^ 1] + x[start ^ width] + x[start * width];
    }
}

// The counter is clamped in 32 bits, though its loop is unrolled.
//@ build: trap
//@ blurred has: min.u32
#[kernel]
fn blurred(image: &[f32], taps: &[f32], width: usize, height: usize, out: Plane<f32>) {
    let (x, y) = thread::index_2d();
    if let Some(out) = out.own() {
        let row = |k: usize| (y + k).saturating_sub(taps.len() / 2).min(height - 1);
        *out = taps.iter().enumerate().map(|(k, tap)| tap * image[row(k) * width + x]).sum();
    }
}

// `sum` counts the turns of `step_by` upwards.
//@ strided once: trap;
#[kernel]
fn strided(x: &[f32], out: Output<f32>) {
    if let Some((i, out)) = out.own() {
        *out = (i..x.len()).step_by(32).map(|at| x[at]).sum();
    }
}

// A loop over bytes is not made into one over vectors.
//@ darkest lacks: prmt
#[kernel]
fn darkest(x: &[u8], out: &Cell<u8>) {
    out.set(x.iter().fold(255, |least, &it| least.min(it)));
}

// The assembly in libdevice's `tanh` does not cost a kernel its second body.
//@ activated has: setp.lt.u32
#[kernel]
fn activated(x: &[f32], bias: &[f32], out: Output<f32>) {
    for (i, out) in out {
        *out = (x[i] + bias[i % bias.len()]).tanh();
    }
}
