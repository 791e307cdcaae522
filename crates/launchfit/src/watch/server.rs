//! Answers the watched processes while the program runs.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use launchfit_watch::Message;

use super::Capturing;
use super::folder::Folder;
use super::log::{Log, News};

/// How long a process that has stopped in the middle of a message holds up the others.
const PATIENCE: Duration = Duration::from_secs(1);

/// Fills `log` for as long as `program` takes, and shows whatever is new at once.
pub fn serve<T>(
    folder: &Folder,
    log: &mut Log,
    capturing: Option<&mut Capturing>,
    show: fn(News<'_>),
    program: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    // Shutting a listener down lets it hand over the connections that are waiting, and then fails its `accept`.
    let listeners = [&folder.listener].into_iter().chain(&folder.offers);
    let stoppers = listeners.map(|listener| Ok(UnixStream::from(OwnedFd::from(listener.try_clone()?))));
    let stoppers = stoppers.collect::<io::Result<Vec<_>>>()?;
    let outcome = thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || {
            for client in folder.listener.incoming().map_while(Result::ok) {
                // A process that has gone needs no answer.
                let _ = answer(client, log, show);
            }
        })?;
        let hearing = capturing.zip(folder.offers.as_ref()).map(|(capturing, offers)| {
            let hear = || offers.incoming().map_while(Result::ok).for_each(|client| capturing.hear(client));
            thread::Builder::new().spawn_scoped(scope, hear)
        });
        let outcome = hearing.transpose().and_then(|_| program());
        stoppers.iter().try_for_each(|stopper| stopper.shutdown(Shutdown::Both))?;
        outcome
    })?;
    for (index, entry) in log.entries.iter_mut().enumerate() {
        let mut count = [0; 8];
        // A process can die between its message and its first count.
        if folder.counters.read_exact_at(&mut count, 8 * index as u64).is_ok() {
            entry.count = entry.count.max(u64::from_ne_bytes(count));
        }
    }
    Ok(outcome)
}

fn answer(mut client: UnixStream, log: &mut Log, show: fn(News<'_>)) -> io::Result<()> {
    let mut bytes = Vec::new();
    client.set_read_timeout(Some(PATIENCE))?;
    (&client).take(Message::MAX_BYTES).read_to_end(&mut bytes)?;
    let (counter, news) = match Message::decode(&bytes).ok_or(io::ErrorKind::InvalidData)? {
        Message::Watching => {
            log.watched = true;
            (None, None)
        }
        Message::CannotWatch(reason) => (None, log.cannot_watch(reason)),
        Message::Launch(observation) => {
            // The process waits for the answer, so its libraries are still there.
            if let Some(files) = log.files.as_mut().filter(|_| log.located.insert(observation.symbol.clone())) {
                files.extend(super::mapped::code_files(&client).unwrap_or_default());
            }
            log.add(*observation)
        }
    };
    news.map(show);
    counter.map_or(Ok(()), |counter| client.write_all(&counter.to_le_bytes()))
}
