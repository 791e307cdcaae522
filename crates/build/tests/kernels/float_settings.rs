// Each setting is off until it is asked for.
#[kernel]
fn k(x: &Cell<f32>, a: f32, b: f32) {
    x.set((x.get() * a + b).sqrt() / a);
}

#[kernel]
fn halves(x: &Cell<half::f16>, y: half::f16, wide: &Cell<half::bf16>) {
    x.set(x.get() * y);
    wide.set(if wide.get().to_f32() < 0.5 { wide.get() * wide.get() } else { half::bf16::ONE });
}

//@ k has: mul.rn.f32 | add.rn.f32 | sqrt.rn.f32 | div.rn.f32
//@ k lacks: fma | ftz
//@ build: fma_contraction
//@ k has: fma.rn.f32
//@ k lacks: mul.
//@ build: flush_to_zero
//@ k has: mul.rn.ftz.f32 | div.rn.ftz.f32
//@ halves has: mul.rn.f16
//@ build: flush_to_zero sm_90
//@ halves lacks: ftz.f16 | setp.lt.ftz.bf16 | setp.geu.ftz.bf16
//@ build: fast_div
//@ k has: div.full.f32 | sqrt.rn.f32
//@ build: fast_sqrt
//@ k has: sqrt.approx.f32 | div.rn.f32

// A product that is needed by itself is not also fused into a sum, which would keep both of its factors alive.
//@ build: fma_contraction
//@ kept_product lacks: fma.rn
#[kernel]
fn kept_product(a: f32, b: f32, c: f32, out: &[Cell<f32>; 2]) {
    let product = a * b;
    out[0].set(warp::shuffle(product + c, 0));
    out[1].set(product);
}
