//! Offers launches to `launchfit run --capture`, and answers its questions about them.

mod memory;

use std::collections::HashMap;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, io, process};

use self::memory::Reader;
use super::calls::{self, CudaCall, Launch};
use super::driver::Driver;
use super::system;
use crate::SKIP_FILE;
use crate::capture::{self, Offer, Question, Start, Wire};

/// How long the program waits for the next question, or for its turn while another process is being captured.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Capturer {
    socket: PathBuf,
    skip: u64,
    /// By the kernel's name.
    launched: Mutex<HashMap<String, Launched>>,
    /// The code of each loaded module, by CUPTI's number for it. The driver has no list of a module's variables.
    cubins: Mutex<Vec<(u32, Arc<[u8]>)>>,
}

/// A kernel's launches so far.
#[derive(Default)]
struct Launched {
    count: u64,
    most_threads: u128,
    most_block_threads: u128,
    has_failed: bool,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Capturer {
    pub fn new(socket: PathBuf) -> Self {
        let skip = fs::read_to_string(socket.with_file_name(SKIP_FILE)).ok().and_then(|text| text.parse().ok());
        Self { socket, skip: skip.unwrap_or(0), launched: Mutex::default(), cubins: Mutex::default() }
    }

    /// Takes note of a module that has been loaded, or with no code, of one that is being unloaded.
    pub fn on_module(&self, id: u32, cubin: Option<&[u8]>) {
        match cubin {
            Some(cubin) => locked(&self.cubins).push((id, cubin.into())),
            None => {
                // Each context loads a module for itself.
                let mut cubins = locked(&self.cubins);
                cubins.iter().position(|module| module.0 == id).map(|index| cubins.remove(index));
            }
        }
    }

    /// Counts a launch. If it is to be offered, it gives the number of those before it.
    fn count(&self, call: &CudaCall, launch: &Launch) -> Option<u64> {
        if launch.call.in_graph {
            return Some(self.skip);
        }
        // SAFETY: the call is a launch.
        let name = Some(unsafe { call.symbol() }).filter(|name| !name.is_empty());
        let mut launched = locked(&self.launched);
        let launched = launched.entry(name.unwrap_or_else(|| launch.handle.to_string())).or_default();
        if call.result != 0 {
            return (!std::mem::replace(&mut launched.has_failed, true)).then(|| launched.count.saturating_sub(1));
        }
        let product = |shape: [u32; 3]| shape.map(u128::from).iter().product::<u128>();
        let (earlier, block) = (launched.count, product(launch.call.block));
        let threads = block.saturating_mul(product(launch.call.grid));
        let is_largest = threads > launched.most_threads || block > launched.most_block_threads;
        launched.count += 1;
        launched.most_threads = threads.max(launched.most_threads);
        launched.most_block_threads = block.max(launched.most_block_threads);
        (is_largest || earlier == self.skip).then_some(earlier)
    }

    /// Offers a launch, if it is worth it. The program waits until the command has done with it.
    pub fn offer(&self, driver: &Driver, call: &CudaCall, mut launch: Launch) {
        let Some(earlier) = (launch.handle != 0).then(|| self.count(call, &launch)).flatten() else { return };
        launch.stream = call.stream_meant_by(launch.stream);
        driver.beside(launch.stream, || {
            let offer = Offer {
                id: u64::from(process::id()) << 32 | u64::from(call.correlation),
                earlier,
                is_in_graph: launch.call.in_graph || driver.is_recording(launch.stream),
                seen: driver.observe(call, launch.clone()),
            };
            let mut talk =
                Talk { capturer: self, driver, call, launch: &launch, symbol: &offer.seen.symbol, reader: None };
            // The command hangs up when it has no more questions.
            let _ = self.connect().and_then(|command| talk.hold(&command, &offer));
        });
    }

    fn connect(&self) -> io::Result<UnixStream> {
        let socket = system::socket()?;
        socket.set_write_timeout(Some(PATIENCE))?;
        socket.set_read_timeout(Some(PATIENCE))?;
        system::connect(&socket, &self.socket).map(|()| socket)
    }
}

/// The questions about one launch.
struct Talk<'a> {
    capturer: &'a Capturer,
    driver: &'a Driver,
    call: &'a CudaCall,
    launch: &'a Launch,
    symbol: &'a str,
    reader: Option<Reader<'a>>,
}

impl Talk<'_> {
    fn hold(&mut self, command: &UnixStream, offer: &Offer) -> io::Result<()> {
        capture::send(command, Ok(&offer.encode()))?;
        let (mut question, mut answer) = (Vec::new(), Vec::new());
        loop {
            capture::receive(command, &mut question)?;
            let outcome = self.answer(Question::decode(&question).ok_or(io::ErrorKind::InvalidData)?, &mut answer);
            capture::send(command, outcome.as_ref().map(|()| &answer[..]).map_err(String::as_str))?;
        }
    }

    fn answer(&mut self, question: Question, answer: &mut Vec<u8>) -> Result<(), String> {
        let function = self.driver.resolve(self.launch.handle).ok_or("the driver could not load it")?;
        let parameters = || self.driver.parameters(function).ok_or("a capture needs a driver for CUDA 12.4 or newer");
        let reader = match &self.reader {
            Some(reader) => reader,
            None => self.reader.insert(Reader::after(self.driver, self.launch.stream)?),
        };
        *answer = match question {
            Question::Start => Start {
                parameters: parameters()?,
                stack_limit_bytes: self.driver.stack_limit_bytes(),
                maps: String::from_utf8_lossy(&fs::read("/proc/self/maps").unwrap_or_default()).into_owned(),
            }
            .encode(),
            Question::Parameters => {
                calls::parameter_bytes(self.call, &parameters()?).ok_or("it was not given all of its arguments")?
            }
            Question::Cubin(index) => {
                let cubins = locked(&self.capturer.cubins).clone();
                let name = [b"\0", self.symbol.as_bytes(), b"\0"].concat();
                let mut holders = cubins.iter().rev().filter(|(_, cubin)| system::contains(cubin, &name));
                holders.nth(index as usize).map_or_else(Vec::new, |(_, cubin)| cubin.to_vec())
            }
            Question::Variables(names) => {
                names.iter().map(|name| reader.variable(function, name)).collect::<Vec<_>>().encode()
            }
            Question::Find(addresses) => reader.allocations(&addresses).encode(),
            Question::Read(address, bytes) => {
                answer.resize(bytes as usize, 0);
                return reader.read(address, answer);
            }
        };
        Ok(())
    }
}
