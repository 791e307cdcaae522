// A kernel's own limits come before the builder's.
//@ build: max_registers=64

//@ small has: .maxntid 64 | .minnctapersm 2 | mul.rn.f32 | [128];
//@ small lacks: .maxnreg
//@ large has: .maxntid 256 | mul.rn.f64 | [1024];
#[kernel(max_threads = N * 2, min_blocks = 2, instances(small = <f32, 32>, large = <f64, 128>))]
fn scale<T: Float, const N: usize>(out: Output<T>) {
    let tile = shared!([Cell<T>; N]);
    out.into_iter().for_each(|(i, out)| *out = tile[i].replace(*out) * T::PI);
}

//@ capped has: .maxnreg 40
#[kernel(max_registers = 40)]
fn capped() {}

//@ plain has: .maxnreg 64
#[kernel]
fn plain() {}
