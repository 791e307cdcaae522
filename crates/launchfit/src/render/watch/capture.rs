//! What `launchfit run --capture` says of its file.

use crate::capture::Header;
use crate::could_name;
use crate::render::inspect::bare;
use crate::render::{Document, Tone, count, number, size};
use crate::watch::Captured;

/// How many of the launched kernels are listed.
const MOST_KERNELS: usize = 20;

pub fn captured(captured: &Captured) -> Document {
    let (mut document, path) = (Document::new(), captured.path.display());
    let unsaved = match &captured.chosen {
        Some((_, Ok(header))) => {
            saved(&mut document, header, captured);
            if header.was_refused() || captured.name.is_some() || captured.kernels.len() == 1 {
                return document;
            }
            None
        }
        Some((kernel, Err(reason))) => {
            Some(format!("the launch of {} cannot be captured: {reason:#}", bare(&kernel.name)))
        }
        None => Some(match captured.name.as_ref().filter(|_| !captured.kernels.is_empty()) {
            Some(name) if captured.kernels.iter().any(|kernel| could_name(kernel, name)) => {
                format!("nothing was captured: no process launched `{name}` more than {}", count(captured.skip, "time"))
            }
            Some(name) => format!("nothing was captured: no kernel that was launched matches `{name}`"),
            None => "nothing was captured: launchfit saw no launch".to_owned(),
        }),
    };
    if let Some(reason) = unsaved {
        document.message(Tone::Error, reason);
        if captured.path.exists() {
            document.message(Tone::Note, format!("{path} is left as it was"));
        }
    }
    if captured.kernels.len() > usize::from(captured.chosen.is_some()) {
        let mut names: Vec<_> = captured.kernels.iter().take(MOST_KERNELS).map(|kernel| bare(&kernel.name)).collect();
        let more = captured.kernels.len() - names.len();
        names.extend((more > 0).then(|| format!("and {more} more, which `--summary` lists")));
        document.message(Tone::Note, "`--kernel NAME` chooses among the kernels that the program launched:");
        document.detail(names);
    }
    document
}

fn saved(document: &mut Document, header: &Header, captured: &Captured) {
    let path = captured.path.display();
    let which = match captured.skip {
        _ if header.was_refused() => "the refused launch".to_owned(),
        0 => "the first launch".to_owned(),
        skip => format!("launch {}", number(skip.saturating_add(1))),
    };
    let (name, grid, block, memory) =
        (bare(&header.kernel.name), header.grid(), header.block(), size(header.memory_bytes));
    document
        .message(Tone::Note, format!("{path} holds {which} of {name}: grid {grid}, block {block}, {memory} of memory"));
    let threads = grid.count().saturating_mul(block.count());
    if let Some(largest) = captured.largest.filter(|largest| !header.was_refused() && largest.threads / 2 >= threads) {
        let (times, skip) = (number(largest.threads / threads.max(1)), largest.earlier);
        document.message(
            Tone::Note,
            format!("its largest launch has {times} times the threads; `--skip {skip}` saves that one"),
        );
    }
    if header.pageable_pointers > 0 {
        let values = count(header.pageable_pointers, "value");
        let note = format!("{values} of its data could point to pageable host memory, which is not saved");
        document.message(Tone::Note, note);
    }
}
