// Arrays stay in registers.

//@ indexed lacks: __local_depot
#[kernel]
fn indexed(x: &[[f32; 32]], out: Output<f32>) {
    let (i, out) = out.own().unwrap();
    let mut row = x[i];
    for k in 0..32 { row[k] = (row[k] * row[(k + 1) % 32]).exp().ln_1p(); }
    for k in 0..32 { *out += row[k] * row[31 - k]; }
}

//@ nested lacks: __local_depot
#[kernel]
fn nested(x: &[[[f32; 6]; 6]], out: Output<[[f32; 6]; 6]>) {
    let (i, out) = out.own().unwrap();
    let mut a = x[i];
    for k in 0..6 {
        for row in k + 1..6 {
            let factor = a[row][k] / a[k][k];
            for column in k..6 { a[row][column] -= factor * a[k][column]; }
        }
    }
    *out = a;
}

//@ held lacks: __local_depot
#[kernel]
fn held(x: &[Cell<[f32; 7]>]) {
    let row = x[thread::index()].get();
    thread::sync_threads();
    x[thread::index() ^ 1].set(row);
}

//@ iterated lacks: __local_depot
#[kernel]
fn iterated(x: &[[f32; 24]], out: &[[Cell<f32>; 24]]) {
    let row = x[thread::index()].map(Float::tanh);
    let top = warp::sum(row.iter().copied().fold(0.0, f32::max));
    out[thread::index()].iter().zip(row).for_each(|(cell, value)| cell.set((value - top).exp()));
}

// Unrolled whole, this loop would read at an offset of 40,000.
//@ long lacks: +40000]
#[kernel]
fn long(x: &[f32; 20_000], out: &Cell<[f32; 8]>) {
    let mut sums = [0.0; 8];
    for i in 0..20_000 { sums[i % 8] += x[i]; }
    out.set(sums);
}

// Each turn leaves an inner loop that depends on the one before.
//@ regrouped lacks: __local_depot
#[kernel]
fn regrouped(bytes: &[u8; 40], out: &Cell<[u8; 64]>) {
    let (mut digits, mut count, mut held, mut spare) = ([0; 64], 0, 0_u32, 0_u8);
    for &byte in bytes {
        (held, spare) = (held << 8 | u32::from(byte), spare + 8);
        while spare >= 5 {
            spare -= 5;
            digits[count] = (held >> spare) as u8 & 31;
            count += 1;
        }
    }
    out.set(digits);
}
