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

// The bytes of a cleared array are not packed into one integer, and a chain of `min` and `max` extends each only once.
//@ build:
//@ median has: min.u32 | max.u32
//@ median lacks: %lf_one | selp.b64 | __local_depot
#[kernel]
fn median(image: &[u8], out: Plane<u8>) {
    let ((x, y), width, height) = (thread::index_2d(), out.width(), out.height());
    let Some(out) = out.own() else { return };
    let mut near = [0; 25];
    for j in 0..5 {
        for i in 0..5 {
            let (row, column) = ((y + j).saturating_sub(2).min(height - 1), (x + i).saturating_sub(2).min(width - 1));
            near[5 * j + i] = image[row * width + column];
        }
    }
    for i in 0..13 {
        for j in i + 1..25 {
            if near[j] < near[i] {
                near.swap(i, j);
            }
        }
    }
    *out = near[12];
}
