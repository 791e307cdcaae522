// What cannot work says why.

//@ build: case=constant
//@ error: constant memory holds 65536 bytes, and this module has 80000: `TABLE`
#[cfg(case = "constant")]
#[kernel]
fn k(x: &Cell<u32>) {
    constant! { static TABLE: [u32; 20000] = [1; 20000]; }
    x.set(TABLE[x.get() as usize]);
}

//@ build: case=shared
//@ error: holds 49152 bytes, and `k` declares 49153
#[cfg(case = "shared")]
#[kernel]
fn k(x: &Cell<u8>) {
    x.set(shared!([Cell<u8>; 40000])[x.get() as usize].get());
    x.set(shared!([Cell<u8>; 9153])[x.get() as usize].get());
}

//@ build: case=written
//@ error: a kernel cannot write constant memory | in `k`, at src/lib.rs:
#[cfg(case = "written")]
#[kernel]
fn k() {
    #[cuda_std::address_space(constant)]
    #[unsafe(no_mangle)]
    static COUNT: core::sync::atomic::AtomicU32 = core::sync::atomic::AtomicU32::new(0);
    COUNT.fetch_add(1, core::sync::atomic::Ordering::Relaxed);
}

#[repr(align(32))]
pub struct Wide(pub u8);

//@ build: case=aligned
//@ error: aligned to at most 16 bytes
#[cfg(case = "aligned")]
#[kernel]
fn k(_: Wide) {}

//@ build: case=taken
//@ error: cannot be named `free`
#[cfg(case = "taken")]
#[kernel]
fn free() {}

//@ build: case=accent
//@ error: must be ASCII
#[cfg(case = "accent")]
#[kernel]
fn é() {}

//@ build: case=wild
//@ error: starts with arbitrary bytes, so it cannot be a `&u32`
#[cfg(case = "wild")]
#[cuda_std::address_space(shared)]
static WILD: &u32 = &5;

//@ build: case=parameters
//@ error: the parameters of `k` take 32772 bytes, and sm_75 allows 32764
#[cfg(case = "parameters")]
#[kernel]
fn k(_: u8, _: [u32; 8192]) {}

//@ build: case=typo
//@ error: ptxas refuses `mvo.u32 | Not a name of any known instruction | in `k`, at src/lib.rs:
#[cfg(case = "typo")]
#[kernel]
fn k(x: &Cell<u32>) {
    let lane;
    unsafe { core::arch::asm!("pmevent 1;") };
    unsafe { core::arch::asm!("mvo.u32 {}, %laneid;", out(reg32) lane) };
    x.set(lane);
}

//@ build: case=too_new
//@ error: `elect.sync` needs sm_90, and this build is for sm_75 | in `k`, at src/lib.rs:
#[cfg(case = "too_new")]
#[kernel]
fn k() {
    unsafe { core::arch::asm!("{{ .reg .pred leader; elect.sync _|leader, -1; }}") };
}
