// A kernel that indexes a matrix has a second body for usual launches, with 32-bit indices and no checks that its sizes settle.
//@ build: trap

// The one check that is left is in the body for other launches, and so is the only 64-bit clamp.
//@ clamped once: trap; | min.u64
//@ clamped has: min.u32 | mul.wide.s32
#[kernel]
fn clamped(x: &[f32], out: Plane<f32>) {
    let ((column, row), width) = (thread::index_2d(), out.width());
    if let Some(out) = out.own() {
        *out = x[row * width + (column + 1).min(width - 1)];
    }
}

// Only the other body divides to count its turns.
//@ stepped once: div.u64
//@ stepped has: setp.lt.u32
#[kernel]
fn stepped(x: &[Cell<f32>], len: usize) {
    for i in (thread::index_1d()..len).step_by(thread::count_1d()) {
        x[i].set(2.0 * x[i].get());
    }
}

// The block is a constant, so the usual body loads its five parts of the tile with no loop, and divides by multiplying.
//@ halo lacks: %ntid
//@ halo has: +1024] | +3072] | , 241;
#[kernel(block = 256)]
fn halo(x: &[f32], out: Tiles<f32, 256, 1>) {
    shared! { static TILE: [Cell<f32>; 34 * 34]; }
    let (width, height) = (out.width(), out.height());
    for i in thread::block_stride(34 * 34) {
        TILE[i].set(x[(i / 34).min(height - 1) * width + (i % 34).min(width - 1)]);
    }
    thread::sync_threads();
    out.own().for_each(|((x, _), out)| *out = TILE[3 * x].get());
}

// A block that must have a y is usual with it, so the test does not look at it.
//@ square lacks: %ntid.y
//@ square has: %nctaid.y
#[kernel(block = (16, 16))]
fn square(x: &[u32], width: usize, out: Output<u32>) {
    if let Some((i, out)) = out.own() {
        *out = x[i * width] + x[i * width + 1] + x[i * width + 2];
    }
}

// The sum wraps in a launch of 2^32 threads, so only the usual body may add its constant to the address.
//@ wrapped once: +12]
#[kernel]
fn wrapped(x: &[u32], width: u32, out: Plane<u32>) {
    let (column, row) = thread::index_2d();
    if let Some(out) = out.own() {
        *out = x[(row as u32 * width) as usize..][(column as u32).wrapping_add(3) as usize];
    }
}

// One index for each element gains nothing from a second body.
//@ streamed once: st.global
#[kernel]
fn streamed(x: &[f32], out: Output<f32>) {
    for (i, out) in out {
        *out = x[i];
    }
}

// No size says how far an index from memory goes, so both bodies check it.
//@ build:
//@ gathered twice: [param3]
#[kernel]
fn gathered(x: &[f32], columns: &[u32], out: Plane<f32>) {
    let ((column, row), width) = (thread::index_2d(), out.width());
    if let (Some(out), Some(&column)) = (out.own(), columns.get(column)) {
        *out = x[row * width + column as usize];
    }
}
