//! Matching that ignores case and white space, since pasting adds and removes spaces and line breaks anywhere.

/// A position in a record. A method that fails leaves it where it was.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self(text)
    }

    /// The text from here on.
    pub(super) fn rest(self) -> &'a str {
        self.0.trim_ascii_start()
    }

    /// Steps over `phrase`, which is ASCII, if it comes next.
    pub(super) fn eat(&mut self, phrase: &str) -> bool {
        let mut rest = self.0;
        for wanted in phrase.bytes().filter(|&byte| byte != b' ') {
            rest = rest.trim_ascii_start();
            match rest.as_bytes().first() {
                Some(byte) if byte.eq_ignore_ascii_case(&wanted) => rest = &rest[1..],
                _ => return false,
            }
        }
        self.0 = rest;
        true
    }

    /// The text before the first `phrase`, and the position after it.
    pub(super) fn split(self, phrase: &str) -> Option<(&'a str, Self)> {
        let first = *phrase.as_bytes().first()?;
        let (lower, upper) = (first.to_ascii_lowercase(), first.to_ascii_uppercase());
        memchr::memchr2_iter(lower, upper, self.0.as_bytes()).find_map(|at| {
            let mut after = Self(&self.0[at..]);
            after.eat(phrase).then(|| (&self.0[..at], after))
        })
    }

    /// The position after the first `phrase`.
    pub(super) fn after(self, phrase: &str) -> Option<Self> {
        Some(self.split(phrase)?.1)
    }

    pub(super) fn has(self, phrase: &str) -> bool {
        self.split(phrase).is_some()
    }

    /// Reads a decimal or hexadecimal number within one line. A negative or overflowing one is `u64::MAX`,
    /// which no resource can be.
    pub(super) fn number(&mut self) -> Option<u64> {
        self.digits(false)
    }

    /// Reads a number, or a sum such as `44+16`, and then `unit`. With a unit to confirm it, it may span lines.
    pub(super) fn amount(&mut self, unit: &str) -> Option<u64> {
        let mut ahead = *self;
        let mut sum = ahead.digits(true)?;
        while ahead.eat("+") {
            sum = sum.saturating_add(ahead.digits(true)?);
        }
        ahead.eat(unit).then(|| {
            *self = ahead;
            sum
        })
    }

    pub(super) fn digits(&mut self, across_lines: bool) -> Option<u64> {
        let text = self.rest();
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (radix, mut rest) = match unsigned.strip_prefix("0x") {
            Some(hexadecimal) => (16, hexadecimal),
            None => (10, unsigned),
        };
        let digit = |text: &str| text.chars().next()?.to_digit(radix);
        let mut value = u64::from(digit(rest)?);
        rest = &rest[1..];
        loop {
            let joined = match rest.as_bytes() {
                [b'\n', ..] if across_lines => &rest[1..],
                [b',', group @ ..] if is_thousands(group) => &rest[1..],
                _ => rest,
            };
            let Some(next) = digit(joined) else { break };
            value = value.saturating_mul(radix.into()).saturating_add(next.into());
            rest = &joined[1..];
        }
        self.0 = rest;
        Some(if unsigned.len() < text.len() { u64::MAX } else { value })
    }
}

fn is_thousands(text: &[u8]) -> bool {
    let digits = text.iter().take(4).take_while(|byte| byte.is_ascii_digit());
    digits.count() == 3
}
