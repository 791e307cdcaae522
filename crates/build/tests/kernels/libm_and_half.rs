// The `libm` and `half` crates use the hardware.

//@ function has: ex2.approx | sqrt.rn.f32 | cvt.rmi.f32.f32
//@ function lacks: bra
#[kernel]
fn function(x: &Cell<f32>) {
    x.set(libm::expf(x.get()) + libm::sqrtf(x.get()) + libm::floorf(x.get()));
}

//@ narrow has: mul.rn.f16 | cvt.f32.f16
//@ narrow lacks: bra
#[kernel]
fn narrow(x: &Cell<half::f16>, y: half::f16, out: &Cell<f32>) {
    out.set((x.get() * y).to_f32());
}

// libdevice's answer for a negative order is a NaN, which would leave no arithmetic.
//@ negative_order has: fma.rn.f64
#[kernel]
fn negative_order(x: &Cell<f64>) {
    x.set(libm::jn(-1, x.get()));
}

//@ squared lacks: call | bra
#[kernel]
fn squared(x: &Cell<f32>, y: &Cell<f64>) {
    x.set(x.get().powi(2));
    y.set(y.get().powi(-3));
}

//@ softened has: rsqrt.approx.ftz.f32
#[kernel]
fn softened(x: &Cell<f32>) {
    x.set((x.get() * x.get() + 0.01).rsqrt());
}

//@ bare has: rsqrt.approx.f32
#[kernel]
fn bare(x: &Cell<f32>) {
    x.set((x.get() * x.get()).rsqrt());
}

//@ build: own_libm
//@ function lacks: ex2.approx
