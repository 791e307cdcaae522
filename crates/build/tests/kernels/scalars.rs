// `cvt` saturates as `as` does, so a cast compares nothing.
//@ to_words once: cvt.rzi.s32.f32 | cvt.rzi.u32.f32
//@ to_words lacks: setp | selp | min. | max.
#[kernel]
fn to_words(x: f32, signed: &Cell<i32>, unsigned: &Cell<u32>) {
    signed.set(x as i32);
    unsigned.set(x as u32);
}

//@ to_narrow has: min.u32 | 255; | max.s32 | -32768; | min.s32 | 32767;
//@ to_narrow lacks: setp | selp
#[kernel]
fn to_narrow(x: f32, byte: &Cell<u8>, short: &Cell<i16>) {
    byte.set(x as u8);
    short.set(x as i16);
}

// With 64 bits on either side, `cvt` does not make 0 of a NaN.
//@ to_index once: cvt.rzi.u64.f32 | setp.nan.f32 | selp
#[kernel]
fn to_index(x: f32, out: &Cell<usize>) {
    out.set(x as usize);
}

//@ from_double once: cvt.rzi.s32.f64 | setp.nan.f64 | selp
#[kernel]
fn from_double(x: f64, out: &Cell<i32>) {
    out.set(x as i32);
}

//@ rounded has: add.rz.f32 | add.rz.f64
//@ rounded lacks: setp | selp
#[kernel]
fn rounded(x: &Cell<f32>, y: &Cell<f64>) {
    x.set(x.get().round());
    y.set(y.get().round());
}

//@ lowest_bit has: brev.b32 | brev.b64
//@ lowest_bit lacks: bra
#[kernel]
fn lowest_bit(x: &Cell<u32>, y: &Cell<u64>) {
    x.set(x.get().trailing_zeros() + y.get().trailing_zeros());
}

// A remainder is libdevice's, except where that would flush a subnormal.
//@ wrapped has: div.approx.f32
//@ build: flush_to_zero
//@ wrapped lacks: div.approx
#[kernel]
fn wrapped(x: &Cell<f32>, period: f32) {
    x.set(x.get() % period);
}
