use super::*;
use crate::testing::{cells, launches, values};

#[test]
fn every_step_handles_a_last_batch_that_is_not_full() {
    for kernel in [simple::reciprocal, batched::reciprocal, small_batch::reciprocal] {
        for len in [0, 1, BATCH, BATCH + SMALL_BATCH + 1] {
            let data = cells(&(0..len).map(|i| (1_u64 << i) as f64).collect::<Vec<_>>());
            kernel(&data);
            assert_eq!(values(&data), (0..len).map(|i| 0.5_f64.powi(i as i32)).collect::<Vec<_>>());
        }
    }
}

#[test]
fn many_threads_invert_each_value_once() {
    let input: Vec<_> = (2..300 * BATCH).map(|i| i as f64).collect();
    for kernel in [simple::reciprocal, batched::reciprocal, small_batch::reciprocal] {
        for launch in launches() {
            let data = cells(&input);
            launch.run(|| kernel(&data));
            assert_eq!(values(&data), input.iter().map(|x| x.recip()).collect::<Vec<_>>());
        }
    }
}
