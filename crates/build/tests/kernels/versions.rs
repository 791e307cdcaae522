// The version of the PTX follows what a kernel uses.
use core::arch::asm;

//@ has: .version 7.4
#[kernel]
fn plain(table: [u32; 1000], at: &Cell<u32>) {
    at.set(table[at.get() as usize]);
}

//@ build: case=parameters
//@ has: .version 8.1
#[cfg(case = "parameters")]
#[kernel]
fn k(table: [u32; 1200], at: &Cell<u32>) {
    at.set(table[at.get() as usize]);
}

//@ build: case=elect sm_90
//@ has: .version 8.0
#[cfg(case = "elect")]
#[kernel]
fn k() {
    unsafe { asm!("{{ .reg .pred leader; elect.sync _|leader, -1; }}") };
}

//@ build: case=fp8 sm_90
//@ has: .version 8.4
#[cfg(case = "fp8")]
#[kernel]
fn k() {
    unsafe {
        asm!(
            "{{ .reg .f32 c<4>; .reg .b32 a<6>;",
            "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 {{c0, c1, c2, c3}}, {{a0, a1, a2, a3}}, {{a4, a5}},",
            "{{c0, c1, c2, c3}}; }}",
        );
    }
}
