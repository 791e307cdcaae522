// A long copy is kept, goes by whole words, and reads before it is overwritten.

//@ gather has: ld.b32 | st.global.b32
#[kernel]
fn gather(from: &[&Cell<[f32; 32]>], out: Output<[f32; 32]>) {
    for (i, row) in out { *row = from[i].get(); }
}

//@ overlapping has: ld.b32 | st.global.b32
#[kernel]
unsafe fn overlapping(from: *const *const f32, to: *mut f32, n: usize) {
    unsafe { core::ptr::copy(*from, to, n) };
}

//@ bytes has: ld.b8 | st.global.b8
#[kernel]
unsafe fn bytes(from: *const *const u8, to: *mut u8, n: usize, calls: &Cell<u32>) {
    calls.fetch_add(1);
    unsafe { core::ptr::copy(*from, to, n) };
}

//@ held lacks: .b8 % | __local_depot
#[kernel]
fn held(a: &Cell<[u32; 32]>, b: &Cell<[u32; 32]>) {
    let row = a.get();
    thread::sync_threads();
    b.set(row);
}
