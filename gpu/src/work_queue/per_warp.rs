//! A warp votes, and one lane claims slots for all of its hits with a single atomic.
//! ptxas already does this for an atomic on one address, so expect little: it is the pattern for the next step.

use cuda_std::cell::Cell;
use cuda_std::{kernel, warp};
use launchfit_device::thread::{count_1d, index_1d, stride};

use super::lanes;

#[kernel]
pub fn enqueue(values: &[f32], threshold: f32, queue: &[Cell<u32>], hits: &Cell<u32>) {
    let lane = warp::lane_id() as usize;
    for first in stride(index_1d() - lane, count_1d(), values.len()) {
        let i = first + lane;
        let hit = values.get(i).is_some_and(|&value| super::is_hit(value, threshold));
        let votes = lanes::ballot(hit);
        let start = if lane == 0 && votes != 0 { super::claim(hits, votes.count_ones()) } else { 0 };
        let slot = (lanes::broadcast(start, 0) + (votes & lanes::lanes_below()).count_ones()) as usize;
        if hit && slot < queue.len() {
            queue[slot].set(i as u32);
        }
    }
}
