// A static is one for all threads, and the host can write one that it can name.
use core::sync::atomic::{AtomicU32, Ordering::SeqCst};

//@ elect has: st.release.sys.global | ld.acquire.sys.global
#[kernel]
fn elect(out: &Cell<u32>) {
    static LEADER: AtomicU32 = AtomicU32::new(0);
    LEADER.store(thread::thread_idx_x(), SeqCst);
    thread::sync_threads();
    out.set(LEADER.load(SeqCst));
}

#[cuda_std::address_space(constant)]
#[unsafe(no_mangle)]
static GAIN: f32 = 3.0;
#[unsafe(no_mangle)]
static OFFSET: f32 = 5.0;

//@ tuned has: [GAIN] | [OFFSET]
//@ tuned lacks: 0f40400000 | 0f40A00000
#[kernel]
fn tuned(x: &Cell<f32>) {
    x.set(x.get() * GAIN + OFFSET);
}

//@ pick has: selp | ld.global
#[kernel]
fn pick(own: bool, i: usize, j: usize, x: &[u32; 8], out: &Cell<u32>) {
    static TABLE: [u32; 8] = [7, 29, 23, 1, 2, 9, 9, 3];
    out.set(if own { x[i % 8] } else { TABLE[j % 8] });
}

fn slot<T: shared::Cells>() -> &'static T {
    shared!(T)
}

//@ apart has: ld.shared | 77
#[kernel]
fn apart(out: &Cell<u32>) {
    slot::<Cell<u32>>().set(77);
    out.set(slot::<AtomicU32>().fetch_add(1, SeqCst) + slot::<Cell<u32>>().get() + slot::<Cell<u64>>().get() as u32);
}
