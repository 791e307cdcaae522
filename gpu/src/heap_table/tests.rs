use super::*;
use crate::testing::{cells, launches, values};

#[test]
fn both_steps_count_in_a_table_that_was_never_cleared() {
    let record = |key: fn(usize) -> usize| core::array::from_fn(|i| key(i) as u32);
    let records = [record(|_| 7), record(|i| i), record(|i| i % 3 + (i << 20))];
    let pool = cells(&vec![1234; 2 * TABLE_LEN]);

    for launch in launches() {
        let mut tops = [0; 3];
        launch.run_with(Output::new(&mut tops), |tops| malloc::top_counts(&records, tops));
        assert_eq!(tops, [64, 1, 22]);

        let tops = cells(&[0; 3]);
        launch.run(|| pool::top_counts(&records, &tops, pool.as_chunks().0));
        assert_eq!(values(&tops), [64, 1, 22]);
    }
}
