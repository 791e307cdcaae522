// A loop over `start..=end` is unrolled as one over `start..end` is.

//@ constant lacks: bra
#[kernel]
unsafe fn constant(x: *const f32, out: &Cell<f32>) {
    let mut sum = 0.0;
    for row in -1..=1 {
        for column in -2..=2 {
            sum += unsafe { *x.offset(row * 100 + column) };
        }
    }
    out.set(sum);
}

// What is left after the last whole group of turns has no loop either.
//@ varying has: +12] | +24]
#[kernel]
unsafe fn varying(x: *const f32, last: usize, out: &Cell<f32>) {
    let mut sum = 0.0;
    for i in 0..=last {
        sum += unsafe { *x.add(i) };
    }
    out.set(sum);
}
