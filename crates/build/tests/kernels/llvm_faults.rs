// Each remedy of `faults/llvm.rs` takes effect.

//@ none_stays_none lacks: cvta.to.local
#[kernel]
fn none_stays_none(x: &[i64], n: usize, out: &Cell<i64>) {
    let own: [i64; 8] = core::array::from_fn(|k| x[k] * 2);
    out.set(x.get(n).or(own[..n % 8].iter().min()).map_or(-1, |found| *found));
}

//@ guarded has: setp.lt.u64 | selp
#[kernel]
fn guarded(key: u64, out: &Cell<u64>) {
    out.set(if key < 64 { 1 << key } else { 0 });
}

//@ top_bit lacks: mul.wide
#[kernel]
fn top_bit(a: i16, out: &Cell<i32>) {
    if a == 0 || a == -1 { out.set((a << 15) as i32) }
}

// The second index is not the first plus 1.
//@ wrapping lacks: +4] | .v2
#[kernel]
unsafe fn wrapping(table: *const u32, i: i8, out: &Cell<u32>) {
    out.set(unsafe { *table.offset(i.into()) ^ *table.offset(i.wrapping_add(1).into()) });
}

//@ flipped has: xor.b16
#[kernel]
fn flipped(table: &[u32; 256], i: i8, out: &Cell<u32>) {
    out.set(table[(isize::from(i) + 128) as usize] ^ table[(isize::from(i.wrapping_add(-128)) + 128) as usize]);
}

//@ polled has: ld.volatile.global
#[kernel]
fn polled(flag: &u32, out: &Cell<u32>) {
    out.set(unsafe { core::ptr::read_volatile(flag) });
}

static mut HALF: half::f16 = half::f16::ONE;

//@ half_static has: mul.rn.f16
#[kernel]
unsafe fn half_static(by: half::f16) {
    unsafe { HALF = HALF * by };
}

//@ build: sm_90
//@ sign lacks: 0x3F80
#[kernel]
fn sign(x: u32, out: &Cell<half::bf16>) {
    out.set(half::bf16::from_f32(f32::from(-i8::from(x < 9))));
}
