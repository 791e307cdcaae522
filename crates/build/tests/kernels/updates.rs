// A kernel that updates its outputs in place loads first, and stores each value once.
//@ build: trap

//@ two_outputs before: ld.global | st.global
#[kernel]
fn two_outputs(speeds: Output<[f32; 3]>, places: Output<[f32; 3]>) {
    let ((_, speed), (_, place)) = speeds.own().zip(places.own()).unwrap();
    for axis in 0..3 {
        speed[axis] *= 0.5;
        place[axis] += speed[axis];
    }
}

//@ bounced twice: st.global
#[kernel]
fn bounced(speeds: Output<f32>, places: Output<f32>) {
    let ((_, speed), (_, place)) = speeds.own().zip(places.own()).unwrap();
    *speed *= 0.5;
    *place += *speed;
    if *place < 0.0 {
        (*place, *speed) = (-*place, -*speed);
    }
}

// The two indices may be the same.
//@ overlapping before: st.global.b32 | ld.global.b32
#[kernel]
fn overlapping(rows: Output<[u32; 4]>, to: usize, from: usize, out: Output<u64>) {
    let (_, row) = rows.own().unwrap();
    row[to % 4] = 7;
    *out.own().unwrap().1 = row[from % 4].into();
}
