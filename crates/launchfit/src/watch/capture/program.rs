//! A watched process that waits at a launch, and answers questions about it.

use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use launchfit_watch::capture::{self, Offer, Question, Wire};

/// It is longer than the library waits for a stream.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Program {
    client: UnixStream,
    answer: Vec<u8>,
}

impl Program {
    pub fn offering(client: UnixStream) -> io::Result<(Offer, Self)> {
        let mut answer = Vec::new();
        client.set_read_timeout(Some(PATIENCE))?;
        client.set_write_timeout(Some(PATIENCE))?;
        capture::receive(&client, &mut answer)?;
        Ok((Offer::decode(&answer).ok_or(ErrorKind::InvalidData)?, Self { client, answer }))
    }

    pub fn bytes(&mut self, question: &Question) -> Result<&[u8]> {
        let sent = capture::send(&self.client, Ok(&question.encode()));
        match sent.and_then(|()| capture::receive(&self.client, &mut self.answer)) {
            Ok(()) => Ok(&self.answer),
            Err(reason) if reason.kind() == ErrorKind::Other => Err(reason.into()),
            Err(_) => Err(anyhow!("the program ended or stopped while it was being read")),
        }
    }

    pub fn value<T: Wire>(&mut self, question: &Question) -> Result<T> {
        T::decode(self.bytes(question)?).context("the program's answer is damaged")
    }
}
