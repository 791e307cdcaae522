// Atomics keep their ordering and their scope, and work on a thread's own stack.
use core::sync::atomic::{Ordering::*, *};

//@ ordered has: atom.acq_rel.sys.global.add.u32 | atom.release.sys.global.max.s64 | ld.acquire.sys | st.release.sys
//@ ordered has: atom.acquire.sys.global.or.b32 | atom.relaxed.sys.global.add.u64 | fence.sc.sys
//@ ordered lacks: atom.global
#[kernel]
fn ordered(a: &AtomicU32, b: &AtomicI64, c: &AtomicU8) {
    b.fetch_max(a.fetch_add(1, AcqRel).into(), Release);
    a.store(a.load(Acquire) + u32::from(c.fetch_or(1, Acquire)), Release);
    compiler_fence(SeqCst);
    a.swap(b.fetch_sub(2, Relaxed) as u32, SeqCst);
}

pub struct Totals<'a>(&'a Cell<f32>, &'a [Cell<usize>; 9]);

//@ cells has: atom.global.add.f32 | atom.global.add.u64
//@ cells lacks: cas | isspacep
#[kernel]
fn cells(sum: &Cell<f32>, totals: Totals) {
    sum.fetch_add(totals.0.fetch_add(1.0));
    totals.1[thread::index() % 9].fetch_add(1);
}

//@ local lacks: atom
#[kernel]
fn local(out: &Cell<u32>) {
    let own = Cell::new(out.get());
    own.fetch_add(1);
    out.set(own.get());
}

//@ build: debug
//@ has: atom.acq_rel.sys.add.u32 | isspacep.local

// With a fence in its panic, ptxas would make this atomic wait for a result that nothing uses.
//@ build:
//@ has: st.release.sys.global.b32 [%record]
//@ build: sm_60
//@ has: st.volatile.global.b32 [%record]
#[kernel]
fn scattered(bins: &[Cell<u32>], at: usize) {
    bins[at].fetch_add(1);
}
