//! The way back to `launchfit run`.

use std::env;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::system;
use crate::{
    CAPTURE_SOCKET_FILE, COUNTERS, COUNTERS_FILE, EVERY_LAUNCH_FILE, INJECTION_VARIABLE, Message, SOCKET_FILE,
};

/// How long the program waits for a `launchfit run` that is stopped, or whose terminal is.
const PATIENCE: Duration = Duration::from_secs(2);
/// Once it has waited in vain, it waits only this long for each message, until one is answered or `RETRY` has passed.
const IMPATIENCE: Duration = Duration::from_millis(1);
const RETRY: Duration = Duration::from_secs(60);

pub struct Link {
    socket: PathBuf,
    counters: &'static [AtomicU64],
    every_launch: bool,
    start: Instant,
    /// The seconds from `start` until which it is impatient. It is no lock, which a fork could leave held.
    impatient_until: AtomicU64,
}

impl Link {
    /// Finds the files beside the library. They are gone if `launchfit run` has ended.
    pub fn open() -> Option<Self> {
        let library = PathBuf::from(env::var_os(INJECTION_VARIABLE)?);
        let counters = library.with_file_name(COUNTERS_FILE);
        let counters = File::options().read(true).write(true).open(counters).ok()?;
        Some(Self {
            socket: library.with_file_name(SOCKET_FILE),
            counters: system::map_counters(&counters, COUNTERS)?,
            every_launch: library.with_file_name(EVERY_LAUNCH_FILE).exists(),
            start: Instant::now(),
            impatient_until: AtomicU64::new(0),
        })
    }

    /// Where launches are offered, if one is to be captured.
    pub fn capture_socket(&self) -> Option<PathBuf> {
        Some(self.socket.with_file_name(CAPTURE_SOCKET_FILE)).filter(|socket| socket.exists())
    }

    pub fn wants_every_launch(&self) -> bool {
        self.every_launch
    }

    /// Delivers `message`, waits until it has been dealt with, and gives the counter that the answer names.
    ///
    /// Each message has its own connection: a descriptor kept open could be closed by the program, and its number
    /// reused for one of the program's files. std's sockets do not raise `SIGPIPE`.
    pub fn send(&self, message: &Message) -> Option<&'static AtomicU64> {
        let is_patient = self.start.elapsed().as_secs() >= self.impatient_until.load(Ordering::Relaxed);
        let answer = self.exchange(&message.encode(), Instant::now() + if is_patient { PATIENCE } else { IMPATIENCE });
        match answer.as_ref().map_err(io::Error::kind) {
            Err(ErrorKind::WouldBlock) if is_patient => {
                self.impatient_until.store((self.start.elapsed() + RETRY).as_secs(), Ordering::Relaxed);
            }
            Err(ErrorKind::WouldBlock) => {}
            _ => self.impatient_until.store(0, Ordering::Relaxed),
        }
        self.counters.get(u32::from_le_bytes(answer.ok()?) as usize)
    }

    /// Every step counts against one deadline, however often a signal interrupts it.
    fn exchange(&self, mut bytes: &[u8], deadline: Instant) -> io::Result<[u8; 4]> {
        let socket = system::socket()?;
        let in_time = |step: &mut dyn FnMut() -> io::Result<usize>| loop {
            let left = Some(deadline.saturating_duration_since(Instant::now())).filter(|left| !left.is_zero());
            socket.set_write_timeout(Some(left.ok_or(ErrorKind::WouldBlock)?))?;
            socket.set_read_timeout(left)?;
            match step() {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => return result,
            }
        };
        in_time(&mut || system::connect(&socket, &self.socket).map(|()| 0))?;
        while !bytes.is_empty() {
            bytes = &bytes[in_time(&mut || (&socket).write(bytes))?..];
        }
        socket.shutdown(Shutdown::Write)?;
        let mut index = [0; 4];
        match in_time(&mut || (&socket).read(&mut index))? {
            4 => Ok(index),
            _ => Err(ErrorKind::UnexpectedEof.into()),
        }
    }
}
