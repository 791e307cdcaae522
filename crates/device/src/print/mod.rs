//! Printing from a kernel. The text reaches the host's standard output when the host next waits for the GPU.
//!
//! Use [`println!`](crate::println). [`formatted`] is for values that only `core::fmt` can print.

use core::fmt::{self, Write};

use crate::target;

#[cfg(not(target_arch = "nvptx64"))]
pub(crate) mod emulate;
pub(crate) mod format;
pub(crate) mod value;

/// Prints a line with one `vprintf` call: no `core::fmt`, no allocation. The format and the types are checked when it
/// is compiled, and a `%` is printed as text.
///
/// ```
/// let (i, x) = (7_usize, 0.5_f32);
/// launchfit_device::println!("element {i} is {x:.2}, {:3}% done, mask {:#06x}", 40, 255_u32);
/// ```
///
/// | Placeholder | Takes |
/// |---|---|
/// | `{}` | integers up to 64 bits, floats, `bool`, C strings (`c"text"`) |
/// | `{:.3}` | floats |
/// | `{:x}`, `{:X}`, `{:#x}` | integers |
/// | `{:p}` | raw pointers |
///
/// Arguments go by position or by name, or are captured, up to the driver's limit of 32. A width, `<`, `>`, `+` and `0`
/// work as in Rust. A float with no precision prints as C's `%.9g` (`f32`) or `%.17g` (`f64`): it reads back exactly, though
/// not always in Rust's shortest digits. NaN prints as `nan`.
#[macro_export]
macro_rules! println {
    () => { $crate::__private::print!($crate, "\n", "") };
    ($($arguments:tt)+) => { $crate::__private::print!($crate, "\n", $($arguments)+) };
}

/// [`println!`] without the newline.
#[macro_export]
macro_rules! print {
    ($($arguments:tt)+) => { $crate::__private::print!($crate, "", $($arguments)+) };
}

/// Prints through `core::fmt`, which is costly: its indirect calls charge the kernel for the hungriest formatter in the
/// module, more than 64 registers for a float, and need more stack than the compiler reports.
pub fn formatted(arguments: fmt::Arguments<'_>) {
    let mut buffer = Buffer { bytes: [0; Buffer::CAPACITY + 1], len: 0 };
    // Writing to the buffer cannot fail. If a value's own formatter does, what it wrote is still printed.
    let _ = buffer.write_fmt(arguments);
    buffer.flush();
}

/// Gathers pieces, so that one thread's line is not mixed with another's unless it is longer than this.
struct Buffer {
    bytes: [u8; Self::CAPACITY + 1],
    len: usize,
}

impl Buffer {
    const CAPACITY: usize = 191;

    fn flush(&mut self) {
        self.bytes[self.len.min(Self::CAPACITY)] = 0;
        self.len = 0;
        // SAFETY: the text ends in the NUL written above.
        unsafe { target::print_c_string(self.bytes.as_ptr()) };
    }
}

impl Write for Buffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes().filter(|&byte| byte != 0) {
            if self.len >= Self::CAPACITY {
                self.flush();
            }
            self.bytes[self.len] = byte;
            self.len += 1;
        }
        Ok(())
    }
}
