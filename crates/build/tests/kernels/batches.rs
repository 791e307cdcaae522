// A loop that keeps a check, or tests for an edge, runs eight turns at a time and then four, with no branch between their loads.

// The last of eight indices is loaded, and the largest is checked, before any of them is used.
//@ sparse has: +28] | max.u32
#[kernel]
fn sparse(starts: &[u32], columns: &[u32], x: &[f32], out: Output<f32>) {
    if let Some((row, out)) = out.own() {
        for k in starts[row] as usize..starts[row + 1] as usize {
            *out += x[columns[k] as usize];
        }
    }
}

//@ sliced has: +28] | max.u32
#[kernel]
fn sliced(starts: &[u32], columns: &[u32], x: &[f32], out: Output<f32>) {
    if let Some((row, out)) = out.own() {
        *out = columns[starts[row] as usize..starts[row + 1] as usize].iter().map(|&it| x[it as usize]).sum();
    }
}

// The index has 32 bits, and its addresses are constants apart once it is known not to wrap.
//@ by_warp has: +896]
#[kernel]
fn by_warp(columns: &[u32], x: &[f32], ends: &[u32], out: Output<f32>) {
    if let Some((i, out)) = out.own() {
        *out = (warp::lane_id()..ends[i / 32]).step_by(32).map(|k| x[columns[k as usize] as usize]).sum();
    }
}

// Other threads may write these indices, so each is read in its own turn.
//@ changing lacks: +28]
#[kernel]
fn changing(columns: &[Cell<u32>], x: &[f32], out: Output<f32>) {
    if let Some((_, out)) = out.own() {
        *out = columns.iter().map(|it| x[it.get() as usize]).sum();
    }
}

//@ rolled lacks: +28]
#[kernel]
fn rolled(columns: &[u32], x: &[f32], out: Output<f32>) {
    if let Some((_, out)) = out.own() {
        let mut sum = 0.0;
        for &column in columns {
            no_unroll!();
            sum += x[column as usize];
        }
        *out = sum;
    }
}

// It has no check at all, and gets a second body for its edges.
//@ filtered has: , 21; | +28]
#[kernel]
fn filtered(x: &[f32], taps: usize, out: Output<f32>) {
    if let Some((i, out)) = out.own() {
        *out = (0..taps).filter(|k| i + k < x.len()).map(|k| x[i + k]).sum();
    }
}
