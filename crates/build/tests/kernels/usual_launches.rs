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

// Each of these has its traps only in the body for other launches. The test of the launch shifts the count of blocks by 21.
//@ around once: trap;
#[kernel]
fn around(x: &[u8], out: Plane<u8>) {
    let ((column, row), width, height) = (thread::index_2d(), out.width(), out.height());
    if let Some(out) = out.own() {
        *out = x[(row + 7) % height * width + (column + 7) % width];
    }
}

// The neighbours in a row also share one address, though their index has 32 bits.
//@ signed twice: trap;
//@ signed has: +-4]
#[kernel]
fn signed(x: &[f32], width: i32, height: i32, out: &Cell<f32>) {
    let (column, row) = (thread::index_2d().0 as i32, thread::index_2d().1 as i32);
    if column < width && row < height && row - 1 >= 0 && column - 1 >= 0 {
        out.set(x[((row - 1) * width + column - 1) as usize] + x[((row - 1) * width + column) as usize]);
    }
}

//@ behind twice: trap;
//@ behind has: , 21;
#[kernel]
fn behind(x: &[f32], y: &[f32], out: &Cell<f32>) {
    let i = thread::index();
    if thread::thread_idx_x() < 4 {
        out.set(if i >= 4 { x[i - 4] * y[i - 4] } else { 0.0 });
    }
}

//@ halved twice: trap;
//@ halved has: , 21;
#[kernel]
fn halved(x: &[f32], y: &[f32], out: &Cell<f32>) {
    shared! { static SUMS: [Cell<f32>; 256]; }
    let (me, mut half) = (thread::thread_idx_x() as usize, thread::block_dim_x() as usize / 2);
    SUMS[me].set(x.get(thread::index()).copied().unwrap_or(0.0));
    while half > 0 {
        thread::sync_threads();
        if me < half {
            SUMS[me].set(SUMS[me].get() + SUMS[me + half].get());
        }
        half /= 2;
    }
    out.set(SUMS[0].get() + y.first().unwrap_or(&0.0));
}

//@ up_to twice: trap;
//@ up_to has: , 21;
#[kernel]
fn up_to(x: &[f32], taps: &[f32], last: usize, out: Output<f32>) {
    if let Some((i, out)) = out.own() {
        let mut sum = 0.0;
        for k in 0..=last {
            sum += x[i + k] * taps[k];
        }
        *out = sum;
    }
}

// The store of the middle is held after the loads of the halo.
//@ line once: st.volatile.shared
#[kernel]
fn line(x: &[f32], out: Output<f32>) {
    shared! { static TILE: [Cell<f32>; 260]; }
    let (i, me) = (thread::index(), thread::thread_idx_x() as usize);
    TILE[me + 4].set(x[i + 4]);
    if me < 4 {
        TILE[me].set(x[i]);
    }
    thread::sync_threads();
    if let Some((_, out)) = out.own() {
        *out = TILE[me + 1].get();
    }
}

// Two inputs are enough, since the test then stands in for that of the launch's shape too.
//@ added twice: st.global
// Its guard and its first address are worked out before the test, and each has a use in the other body that keeps it there.
//@ added once: @%lf_never prefetch.global.L2 [%rd | @%lf_never prefetch.global.L2 [%lf_at]
#[kernel]
fn added(x: &[f32], y: &[f32], out: Output<f32>) {
    if let Some((i, out)) = out.own() {
        *out = x[i] + y[i];
    }
}

// A slice of bytes needs no test for null either.
//@ bytes lacks: setp.eq.b64
#[kernel]
fn bytes(x: &[u8], out: Output<u8>) {
    for (i, out) in out {
        *out = x[i];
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

// The first load is from a parameter, whose address is not taken to start it early. Its guard starts early, with nothing that needs sm_70.
//@ tabled has: @%lf_never selp
//@ tabled lacks: cvta.param | nanosleep
#[kernel]
fn tabled(table: [u32; 64], x: &[u32], y: &[u32], width: usize, out: Output<u32>) {
    if let Some((i, out)) = out.own() {
        *out = table[i % 64] + x[i * width] + y[i] + x[i + 1];
    }
}
