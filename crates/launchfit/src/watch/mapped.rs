//! The files that a watched process has loaded, in which its kernels are.

use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::{fs, mem};

/// The program and the libraries of the process at the other end of `client`.
pub fn code_files(client: &UnixStream) -> Option<Vec<PathBuf>> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut size = mem::size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the socket is open, and the call writes at most `size` bytes to `peer`.
    let status = unsafe {
        libc::getsockopt(client.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    let maps = fs::read(format!("/proc/{}/maps", (status == 0).then_some(peer.pid)?)).ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let code = maps.lines().filter(|line| line.contains(" r-xp "));
    Some(code.filter_map(|line| Some(line[line.find('/')?..].into())).collect())
}
