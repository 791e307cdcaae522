// Each memory has its own instructions. A cell may change, and must not be read as if it could not.
//@ k has: ld.const | st.shared | ld.shared | atom.shared.add | k_param_6
//@ k lacks: ld.b32 % | st.b32 [ | __local_depot | k_param_7
// The kernel has two bodies, and each reads only `input` so.
//@ twice: ld.global.nc
//@ has: .visible .const .align 4 .b8 WEIGHTS[32]
constant! { static WEIGHTS: [f32; 8] = [1.0; 8]; }

type Row<'a> = &'a [f32];

pub struct View {
    start: *const f32,
    at: usize,
}

#[kernel]
fn k(input: Row, view: View, counts: &[Cell<u32>], out: Output<f32>) {
    shared! { static TILE: [Cell<[f32; 3]>; 64]; static HITS: Cell<u32>; }
    let (i, out) = out.own().unwrap();
    TILE[i % 64].set([input[i], unsafe { *view.start.add(view.at) }, WEIGHTS[i % 8]]);
    shared::dynamic::<u32>()[i].set(HITS.fetch_add(counts[i].get()));
    thread::sync_threads();
    *out = TILE[63 - i % 64].get().iter().sum();
}

//@ matched has: st.shared
#[kernel]
fn matched(i: usize, x: &Cell<u32>) {
    let tile = shared!([Cell<u32>; 64]);
    let place = match i {
        0 => &tile[3],
        1 => &tile[17],
        2 => &tile[5],
        _ => &tile[0],
    };
    place.set(1);
    thread::sync_threads();
    x.set(tile[i % 64].get());
}
