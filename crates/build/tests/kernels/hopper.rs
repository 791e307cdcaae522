// Hopper's instructions, and what they ask of the build.
use launchfit_device::hopper::{self, Barrier, Sums, TensorMap, Tile};

shared! {
    static A: Tile<64>;
    static B: Tile<256>;
    static C: Tile<16>;
    static FULL: Barrier;
}

//@ build: sm_90a
//@ has: .version 8.0 | .shared .align 1024
//@ k has: .param .align 64 .b8 k_param_1[128] | cvta.param | cp.async.bulk.tensor.2d | wgmma.mma_async | stmatrix
//@ k lacks: __local_depot | cvta.to.shared
//@ build: sm_90
//@ error: needs sm_90a, and this build is for sm_90: | in `k`, at src/lib.rs:
//@ build: sm_120a
//@ error: needs sm_90a, and this build is for sm_120a:
//@ build: sm_90a debug
//@ error: a tensor map must stay where the launch put it | release profile
#[cfg(not(any(case = "copied", case = "unbounded", case = "tiles", case = "large", case = "generic")))]
#[kernel]
fn k(row: u32, a: TensorMap<64>) {
    unsafe { a.load((row, 0), &A, &FULL) };
    FULL.wait(0);
    Sums::product(&A, &B).round().write(0, &C);
}

//@ build: case=copied sm_90a
//@ error: a tensor map must stay where the launch put it | in `k`, at src/lib.rs:
#[cfg(case = "copied")]
#[kernel]
fn k(maps: (u32, TensorMap<64>)) {
    unsafe { maps.1.load((maps.0, 0), &A, &FULL) };
}

//@ build: case=unbounded sm_90a
//@ error: `k` moves registers between its warps | `min_blocks`
//@ build: case=unbounded sm_90a max_registers=128
//@ has: setmaxnreg.dec.sync.aligned.u32 40 | @%lf_always trap; | launchfit_panic_record
//@ lacks: call.uni | .noreturn
//@ build: case=unbounded sm_90a max_registers=32
//@ error: ptxas refuses
//@ build: case=unbounded sm_90
//@ error: needs sm_90a, or a later one with a letter, and this build is for sm_90
#[cfg(case = "unbounded")]
#[kernel]
fn k(x: &[Cell<u32>]) {
    unsafe { hopper::release_registers::<40>() };
    x[7].set(1);
}

//@ build: case=tiles
//@ error: needs sm_80, and this build is for sm_75 | in `k`, at src/lib.rs:
#[cfg(case = "tiles")]
#[kernel]
fn k() {
    copy::wait_all();
}

//@ build: case=large sm_90a
//@ error: holds 232448 bytes, and `k` declares 262144
#[cfg(case = "large")]
#[kernel]
fn k(x: &Cell<u32>) {
    x.set(shared!([Cell<u32>; 65536])[x.get() as usize].get());
}

//@ build: case=generic sm_90a
//@ has: .b8 launchfit_shared[8] | .u64 launchfit_shared
#[cfg(case = "generic")]
#[kernel]
fn k(x: &Cell<u64>) {
    fn one<T: shared::Cells>() -> &'static T {
        shared!(T)
    }
    one::<Barrier>().wait(0);
    x.set(one::<Cell<u64>>().get());
}
