//! Trades a kernel's conditions for fewer that imply them, since every thread tests each.

use super::polynomial::Polynomial;

/// The same conditions or stricter ones, which the launches that meet these are still likely to meet.
pub fn fewer(conditions: Vec<Polynomial>) -> Vec<Polynomial> {
    let mut kept: Vec<Polynomial> = Vec::new();
    for condition in &conditions {
        // A stencil's neighbours each need a little less than the whole matrix.
        let whole = condition.without_slack();
        let is_shared = conditions.iter().filter(|other| other.needed() == whole.needed()).count() > 1
            && !whole.only_allows_little();
        let stricter = match condition.holds_unless_zero() {
            Some(symbols) => symbols.into_iter().filter_map(|symbol| Polynomial::of(symbol).offset(-1)).collect(),
            None => vec![if is_shared { whole } else { condition.clone() }],
        };
        stricter.into_iter().for_each(|condition| add(&mut kept, condition));
    }
    kept
}

/// Adds a condition unless another implies it, and drops those that it implies.
pub fn add(conditions: &mut Vec<Polynomial>, condition: Polynomial) {
    if condition.interval().least < 0 && !conditions.iter().any(|known| condition.covers(known)) {
        conditions.retain(|known| !known.covers(&condition));
        conditions.push(condition);
    }
}
