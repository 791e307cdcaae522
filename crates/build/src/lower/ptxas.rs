//! Steps around instructions that ptxas gets wrong.

/// ptxas 13.0 and its driver negate a 16-bit integer in a 32-bit register, and do not wrap it: -32,768 becomes 32,768
/// wherever it is widened next. LLVM makes `neg.s16` and `abs.s16` as it selects instructions, so only the text shows all.
pub fn avoid_faults(ptx: &str) -> String {
    let mut out = String::with_capacity(ptx.len());
    for line in ptx.lines() {
        match line.split([' ', '\t', ',', ';']).filter(|word| !word.is_empty()).take(4).collect::<Vec<_>>()[..] {
            [operation @ ("neg.s16" | "abs.s16"), to, from] => {
                let operation = operation.replace("16", "32");
                out += &format!(
                    "\t{{ .reg .s32 wide; cvt.s32.s16 wide, {from}; {operation} wide, wide; cvt.u16.u32 {to}, wide; }}"
                );
            }
            _ => out += line,
        }
        out.push('\n');
    }
    out
}
