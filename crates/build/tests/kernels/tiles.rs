// Tiles and copies test which memory an address is in, but only where the compiler cannot see it.
use launchfit_device::mma::{A, B, Sums};
use launchfit_device::vector::Vector;

type Quad = Vector<f32>;

//@ build: sm_80
//@ seen has: cp.async.cg | ldmatrix | mma.sync
//@ seen lacks: isspacep | cvta.to.shared | launchfit_panic | st.shared | __local_depot
#[kernel]
fn seen(from: &[Quad; 32], out: &[Cell<f32>; 256]) {
    let (tile, lane) = (shared!([Cell<Quad>; 32]), warp::lane_id() as usize % 32);
    copy::start(&tile[lane], &from[lane]);
    copy::wait_all();
    warp::sync_warp();
    let mut sums = Sums::ZERO;
    sums.add_product(A::load(|row, half| &tile[2 * row + half]), B::from_fn(|_, _| 1.0));
    sums.for_each(|row, column, sum| out[16 * row + column].set(sum));
}

//@ unseen has: isspacep.shared | ldmatrix | launchfit_panic
#[kernel]
fn unseen(global: &Cell<Quad>, is_global: bool) {
    let either = if is_global { global } else { shared!(Cell<Quad>) };
    A::load(|_, _| either);
}

//@ wrong has: launchfit_panic
//@ wrong lacks: ldmatrix
#[kernel]
fn wrong(global: &Cell<Quad>) {
    A::load(|_, _| global);
}
