// Both loops have the same 16 indices. Each check compares a constant with the rest of its slice, so no index is kept for the second.
// The one `or` that is left tests the launch.
//@ shared_indices once: or.b64
#[kernel]
fn shared_indices(row: &Cell<usize>, keys: &[f32], values: &[f32], out: &[Cell<f32>; 16]) {
    let (first, mut score) = (16 * row.get(), 0.0);
    for d in 0..16 {
        score += keys[first + d];
    }
    for d in 0..16 {
        out[d].set(score * values[first + d]);
    }
}
