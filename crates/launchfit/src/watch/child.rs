//! Runs the program so that signals reach it, and end `launchfit`, as if nothing stood in between.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, mem, ptr};

use libc::{c_int, sigset_t};

use super::witness::Witness;

/// Every signal that can be caught, but for those that the C library keeps for itself.
fn catchable() -> impl Iterator<Item = c_int> {
    let standard = (1..32).filter(|signal| ![libc::SIGKILL, libc::SIGSTOP].contains(signal));
    standard.chain(libc::SIGRTMIN()..=libc::SIGRTMAX())
}

/// What `SIGPIPE` was set to do when this process started, before Rust's runtime had it ignored.
static ON_PIPE_BEFORE: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

// SAFETY: the loader calls the functions in this section before `main`, and this one needs nothing set up.
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_on_pipe() {
        // SAFETY: `sigaction` is plain data, and with no new action the call only reads the old one.
        let action = unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(libc::SIGPIPE, ptr::null(), &mut action);
            action
        };
        ON_PIPE_BEFORE.store(action.sa_sigaction, Ordering::Relaxed);
    }
    note_on_pipe
};

/// Holds signals back, to be taken one at a time by [`Signals::run`].
pub struct Signals {
    held: sigset_t,
    mask_before: sigset_t,
    on_child_before: libc::sighandler_t,
}

impl Signals {
    /// Call this before any thread starts, since a thread inherits the mask.
    pub fn hold() -> Self {
        let held = set_of(catchable());
        let mut mask_before = set_of([]);
        // SAFETY: both sets are initialised, and the default action is valid for any signal.
        let on_child_before = unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut mask_before);
            // Where `SIGCHLD` is ignored, a child's status is thrown away.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL)
        };
        Self { held, mask_before, on_child_before }
    }

    /// Runs `command` to its end, and passes on to it the signals sent to this process.
    pub fn run(&self, command: &mut Command) -> io::Result<ExitStatus> {
        let (mask, on_child) = (self.mask_before, self.on_child_before);
        // SAFETY: the calls are async-signal-safe.
        unsafe {
            command.pre_exec(move || {
                // `SIGKILL` cannot be passed on, so the kernel is asked to.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                libc::signal(libc::SIGCHLD, on_child);
                libc::signal(libc::SIGPIPE, ON_PIPE_BEFORE.load(Ordering::Relaxed));
                libc::sigprocmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
                Ok(())
            })
        };
        let mut witness = Witness::start();
        let mut child = command.spawn()?;
        let pid = child.id().cast_signed();
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            // SAFETY: `siginfo_t` is plain data that the call fills in. The child has not been reaped, so `pid` is
            // still its own.
            unsafe {
                let mut info: libc::siginfo_t = mem::zeroed();
                let signal = libc::sigwaitinfo(&self.held, &mut info);
                let is_for_the_program = signal > 0 && signal != libc::SIGCHLD && info.si_pid() != libc::getpid();
                if is_for_the_program && !has_had(&info, pid, &mut witness) {
                    libc::kill(pid, signal);
                }
                // A shell takes the job to have stopped when this process has.
                if [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU].contains(&signal) {
                    libc::raise(signal);
                    libc::pthread_sigmask(libc::SIG_UNBLOCK, &set_of([signal]), ptr::null_mut());
                    libc::pthread_sigmask(libc::SIG_BLOCK, &set_of([signal]), ptr::null_mut());
                }
            }
        }
    }

    /// Lets signals act on this process again.
    pub fn release(self) {
        let now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: both sets are initialised.
        unsafe {
            // What is still pending was meant for the program, which has ended.
            while libc::sigtimedwait(&self.held, ptr::null_mut(), &now) > 0 {}
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask_before, ptr::null_mut());
        }
    }
}

/// Whether the program has had this signal already, as one of the process group, or has sent it itself.
fn has_had(info: &libc::siginfo_t, child: libc::pid_t, witness: &mut Witness) -> bool {
    // Should there be no witness: a terminal's keys signal the group, but its hangup only the leader of the session.
    let to_group = witness.saw(info.si_signo) || (info.si_code == libc::SI_KERNEL && info.si_signo != libc::SIGHUP);
    // SAFETY: the sender's id is a plain number, zero for the kernel, and the other two calls take no pointers.
    unsafe { (to_group && libc::getpgid(child) == libc::getpgrp()) || info.si_pid() == child }
}

/// The exit code that stands for `status`. If a signal ended the program, the same signal ends this process here, so
/// that a shell stops its script after Ctrl-C.
pub fn mirror(status: ExitStatus) -> u8 {
    if let Some(signal) = status.signal() {
        // SAFETY: none of these calls keeps a pointer, and the process has nothing left to do.
        unsafe {
            // A second core dump could overwrite the program's.
            libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
            libc::signal(signal, libc::SIG_DFL);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &set_of([signal]), ptr::null_mut());
            libc::raise(signal);
        }
    }
    // The first process of a container outlives its own signals.
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.unwrap_or(1) as u8
}

fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}
