//! Works out in 32 bits the index of a matrix's element, such as `y * width + x`. Its address then takes two instructions, and
//! otherwise takes five or six.

use super::bounds::Search;
use super::facts::Facts;
use super::intervals::{Intervals, bits};
use super::polynomial::Polynomial;
use super::sum::Sum;
use crate::llvm::{Block, Builder, Opcode, Type, Value};
use crate::{arguments, origins};

/// It adds to `conditions` what makes each index fit.
pub fn narrow(facts: &Facts, blocks: &[Block], conditions: &mut Vec<Polynomial>) {
    let (intervals, mut found) = (Intervals::of(facts), Vec::new());
    // In a loop, a pointer that steps costs less still.
    for access in blocks.iter().filter(|&&block| !facts.is_in_loop(block)).flat_map(|block| block.instructions()) {
        let Some(position) = access.address_position() else {
            continue;
        };
        let (address, bytes) = origins::without_constants(access.operand(position));
        let Some((start, element, index)) = split(address, &intervals) else {
            continue;
        };
        // An index of 32 bits is the sum of its terms if that does not wrap. Neighbours then share an address.
        let unextended = |it: Value| if it.opcode() == Opcode::ZERO_EXTEND { it.operand(0) } else { it };
        let word = match index.terms[..] {
            [(term, 1)] if bits(unextended(term)) == Some(32) => Some(Sum::of(unextended(term), false, &intervals)),
            _ => None,
        };
        let index = word.clone().map_or(index.clone(), |word| Sum { constant: word.constant + index.constant, ..word });
        let variable = Sum { constant: 0, ..index };
        let has_product = variable
            .terms
            .iter()
            .any(|term| term.0.opcode() == Opcode::MUL && (word.is_some() || bits(term.0) == Some(64)));
        if has_product
            && Search::attempt_at(facts, &intervals, access.block(), conditions, |it, known| {
                word.iter().try_for_each(|word| it.fits_word(word, false, known))?;
                it.fits_word(&variable, true, known)
            })
        {
            found.push((access, position, start, element, variable.terms, index.constant, bytes));
        }
    }
    for (access, position, start, element, terms, constant, bytes) in found {
        let (builder, word, pair) = (Builder::before(access), Type::integer(32), Type::integer(64));
        let index = terms.into_iter().fold(word.zero(), |sum, (term, scale)| {
            let term =
                builder.cast(if bits(term) > Some(32) { Opcode::TRUNCATE } else { Opcode::SIGN_EXTEND }, term, word);
            builder.operate(Opcode::ADD, builder.operate(Opcode::MUL, term, word.wide_constant(scale)), sum)
        });
        let address = builder.element(element, start, builder.cast(Opcode::SIGN_EXTEND, index, pair));
        access.set_operand(
            position,
            builder.offset(builder.element(element, address, pair.wide_constant(constant)), bytes),
        );
    }
}

/// An address as the start of an array, the type of its elements, and an index.
fn split(mut address: Value, intervals: &Intervals<'_>) -> Option<(Value, Type, Sum)> {
    let element_of = |it: Value| {
        let is_plain = it.opcode() == Opcode::OFFSET && it.arguments().len() == 2 && bits(it.operand(1)) == Some(64);
        is_plain.then(|| it.offset_element())
    };
    let (element, mut index) = (element_of(address)?, Sum::default());
    while element_of(address) == Some(element) && !arguments::avoids_null(address) {
        (index, address) = (index.plus(1, &Sum::of(address.operand(1), false, intervals))?, address.operand(0));
    }
    Some((address, element, index))
}
