//! Lines to and from the launcher.
//!
//! A wrapper script shares the socket's flags, so each call says for itself whether it may wait.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{RecvFlags, SendFlags, recv, send};

use super::Error;
use crate::pmi::line::{self, Line};

#[derive(Debug)]
pub struct Connection {
    socket: OwnedFd,
    received: Vec<u8>,
}

impl Connection {
    pub fn new(socket: OwnedFd) -> Self {
        Self { socket, received: Vec::new() }
    }

    /// Sends `request` in one write, as Slurm needs. One request at a time always finds room.
    pub fn send(&self, request: &str) -> Result<(), Error> {
        let line = format!("{request}\n");
        debug_assert!(line.len() <= line::BYTES_MAX);
        match retry_on_intr(|| send(&self.socket, line.as_bytes(), SendFlags::NOSIGNAL)) {
            Ok(sent) if sent == line.len() => Ok(()),
            _ => Err(Error::LauncherGone),
        }
    }

    /// The next line, if it has arrived. `None` means that the socket has been read dry.
    pub fn try_receive(&mut self) -> Result<Option<Line>, Error> {
        let mut buffer = [0; line::BYTES_MAX];
        loop {
            if let Some(line) = Line::take(&mut self.received) {
                return Ok(Some(line));
            }
            match retry_on_intr(|| recv(&self.socket, &mut buffer, RecvFlags::DONTWAIT)) {
                Err(Errno::AGAIN) => return Ok(None),
                Ok((0, _)) | Err(_) => return Err(Error::LauncherGone),
                Ok((count, _)) => self.received.extend(&buffer[..count]),
            }
        }
    }

    /// Sleeps until there may be something to receive.
    pub fn wait(&self, timeout: Option<&Timespec>) {
        // Whatever went wrong, the next receive reports it or the caller waits again.
        let _ = poll(&mut [PollFd::new(&self.socket, PollFlags::IN)], timeout);
    }

    /// Sends `request` and waits for the reply.
    pub fn ask(&mut self, request: &str) -> Result<Line, Error> {
        self.send(request)?;
        loop {
            if let Some(reply) = self.try_receive()? {
                return Ok(reply);
            }
            self.wait(None);
        }
    }
}

impl AsFd for Connection {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
