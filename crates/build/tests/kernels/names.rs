// A kernel can have the name of a library function, and an entry point can be written by hand.

//@ fmodf has: st.global.b32
//@ fmodf lacks: trap
#[kernel]
fn fmodf(x: &Cell<f32>, y: f32) {
    x.set(x.get() % y);
}

//@ memcmp has: launchfit_memcmp
//@ memcmp lacks: trap
#[kernel]
fn memcmp(a: &[u8], b: &[u8], same: &Cell<bool>) {
    same.set(a == b);
}

//@ by_hand has: pmevent 1
#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn by_hand() {
    unsafe { core::arch::asm!("pmevent 1;") };
}
