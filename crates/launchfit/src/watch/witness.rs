//! Tells a signal sent to the whole process group from one sent to `launchfit` alone.
//!
//! The two look alike to their receiver. But the program has had the first already, and a second `SIGINT` would
//! interrupt its clean-up. So an idle process of the group, with the signals blocked, collects them as pending.

use std::fs;
use std::process::{Child, Command, Stdio};

use libc::c_int;

pub struct Witness(Option<Child>);

impl Witness {
    /// Starts one, with the calling thread's blocked signals. Where it cannot start, it sees nothing.
    pub fn start() -> Self {
        // It is another program so that `pkill launchfit` misses it, and it ends when this process closes the pipe.
        let mut cat = Command::new("cat");
        Self(cat.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok())
    }

    /// Whether the group has been sent `signal` since the last time that the answer was yes.
    pub fn saw(&mut self, signal: c_int) -> bool {
        let saw = self.pending().is_some_and(|signals| signals >> (signal - 1) & 1 == 1);
        if saw {
            *self = Self::start();
        }
        saw
    }

    fn pending(&self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.as_ref()?.id())).ok()?;
        let mask = status.lines().find_map(|line| line.strip_prefix("ShdPnd:"))?;
        u64::from_str_radix(mask.trim(), 16).ok()
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if let Some(cat) = &mut self.0 {
            // These fail only if it has ended already.
            let _ = cat.kill();
            let _ = cat.wait();
        }
    }
}
