//! Reads and edits PTX as LLVM writes it, with one instruction to a line.

use std::ops::Range;

/// An instruction that has no predicate.
pub struct Instruction<'a> {
    /// With its modifiers: `st.global.v2.b32`.
    pub name: &'a str,
    /// The elements of a vector are operands of their own.
    pub operands: Vec<&'a str>,
    /// Whether it is from an `asm!`.
    pub is_assembly: bool,
}

/// The lines of one function, and perhaps of the declarations after it.
pub struct Function<'a>(Vec<(&'a str, Option<Instruction<'a>>)>);

/// Instructions that always run or never do, though ptxas cannot tell. It rests on the number of SMs, which is never 0.
pub fn opaquely(runs: bool, instructions: &[&str]) -> String {
    let (when, test) = if runs { ("%lf_always", "ne") } else { ("%lf_never", "eq") };
    let guarded: String = instructions.iter().flat_map(|instruction| ["@", when, " ", instruction, "; "]).collect();
    format!(
        "{{ .reg .u32 %lf_sms; .reg .pred {when}; mov.u32 %lf_sms, %nsmid; setp.{test}.u32 {when}, %lf_sms, 0; {guarded}}}"
    )
}

pub fn functions(ptx: &str) -> Vec<Function<'_>> {
    let (mut functions, mut is_assembly) = (vec![Function(Vec::new())], false);
    for line in ptx.lines() {
        match line.trim_ascii() {
            "// begin inline asm" => is_assembly = true,
            "// end inline asm" => is_assembly = false,
            _ if line.starts_with('.') && (line.contains(".func") || line.contains(".entry")) => {
                functions.push(Function(Vec::new()));
            }
            _ => {}
        }
        functions.last_mut().expect("there is one").0.push((line, instruction(line, is_assembly)));
    }
    functions
}

fn instruction(line: &str, is_assembly: bool) -> Option<Instruction<'_>> {
    let text = line.trim_ascii().strip_suffix(';').filter(|text| !is_assembly || !text.contains([';', '/', '|']))?;
    let (name, operands) = text.split_once([' ', '\t']).filter(|_| text.as_bytes()[0].is_ascii_lowercase())?;
    let operands = operands.split(',').map(|operand| operand.trim_ascii().trim_matches(['{', '}'])).collect();
    Some(Instruction { name, operands, is_assembly })
}

impl<'a> Function<'a> {
    /// The name of a function that only this module can call.
    pub fn private_name(&self) -> Option<&'a str> {
        self.own_name().filter(|_| self.0[0].0.starts_with(".func"))
    }

    /// The name of a function that this module defines, unless it is a kernel.
    pub fn own_name(&self) -> Option<&'a str> {
        let (_, head) = self.0.first()?.0.split_once(".func").filter(|(linkage, _)| !linkage.contains(".extern"))?;
        head.trim_end_matches(['(', ')']).rsplit([' ', ')']).next()
    }

    pub fn lines(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().map(|line| line.0)
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction<'a>> {
        self.instructions_in(0..self.0.len())
    }

    pub fn instructions_in(&self, lines: Range<usize>) -> impl Iterator<Item = &Instruction<'a>> {
        self.0[lines].iter().filter_map(|line| line.1.as_ref())
    }

    /// Adds its text to `out`, with each instruction's replacement if it has one.
    pub fn write(&self, out: &mut String, replacement: impl Fn(&Instruction<'a>) -> Option<String>) {
        for (line, instruction) in &self.0 {
            match instruction.as_ref().and_then(&replacement) {
                Some(text) => out.extend(["\t", &text, "\n"]),
                None => out.extend([line, "\n"]),
            }
        }
    }
}

impl Instruction<'_> {
    /// `st` for `st.global.b32`.
    pub fn operation(&self) -> &str {
        self.name.split_once('.').map_or(self.name, |parts| parts.0)
    }

    /// `b32` for `st.global.b32`.
    pub fn data_type(&self) -> &str {
        self.name.rsplit_once('.').map_or("", |parts| parts.1)
    }
}

/// The names of the functions that these instructions call, among the calls' other operands.
pub fn callees<'a: 'b, 'b>(instructions: impl Iterator<Item = &'b Instruction<'a>>) -> impl Iterator<Item = &'a str> {
    instructions.filter(|it| it.operation() == "call").flat_map(|call| call.operands.iter().copied())
}

/// The width of one of LLVM's registers.
pub fn register_bits(operand: &str) -> Option<u32> {
    match operand.trim_end_matches(|character: char| character.is_ascii_digit()) {
        "%rs" => Some(16),
        "%r" => Some(32),
        "%rd" => Some(64),
        _ => None,
    }
}

/// The bits of a constant of 32 bits.
pub fn word(operand: &str) -> Option<u32> {
    match operand.strip_prefix("0f").or_else(|| operand.strip_prefix("0x")) {
        Some(digits) => u32::from_str_radix(digits.trim_end_matches('U'), 16).ok(),
        None => operand.parse::<i64>().ok().map(|number| number as u32),
    }
}
