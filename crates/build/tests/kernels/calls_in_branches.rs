#[inline(never)]
fn bump(cell: &Cell<u32>) -> u32 {
    cell.replace(cell.get() + 1)
}

//@ both_sides has: $L__again | @%lf_never bra
#[kernel]
fn both_sides(table: &[u32], cell: &Cell<u32>, out: Output<u32>) {
    for (i, out) in out {
        *out = if i % 3 == 0 { bump(cell) } else { table[i] / table.len() as u32 };
    }
}

//@ no_sides lacks: %lf_never bra
#[kernel]
fn no_sides(cell: &Cell<u32>, other: &Cell<u32>) {
    if bump(cell) > 3 {
        bump(other);
    }
    bump(cell);
}

//@ no_calls lacks: %lf_never bra
#[kernel]
fn no_calls(table: &[u32], cell: &Cell<u32>) {
    cell.set(if cell.get() % 3 == 0 { table[7] } else { table[2] / table.len() as u32 });
}

//@ build: debug
//@ both_sides has: @%lf_never bra
