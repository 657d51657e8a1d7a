//! An edge-triggered epoll that is never waited on here.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::Duration;

use mio::event::Event;
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};

/// Enough to serve a busy job in one call.
const EVENTS_MAX: usize = 128;

pub struct Epoll {
    poll: Poll,
    events: Events,
}

impl Epoll {
    pub const BYTES: usize = EVENTS_MAX * size_of::<Event>();

    pub fn new() -> io::Result<Self> {
        Ok(Self { poll: Poll::new()?, events: Events::with_capacity(EVENTS_MAX) })
    }

    /// Reports each arrival at `source`, and room after each write that found too little.
    pub fn watch(&self, source: &impl AsFd, token: Token) -> io::Result<()> {
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.poll.registry().register(&mut SourceFd(&source.as_fd().as_raw_fd()), token, interest)
    }

    pub fn forget(&self, source: &impl AsFd) -> io::Result<()> {
        self.poll.registry().deregister(&mut SourceFd(&source.as_fd().as_raw_fd()))
    }

    /// Hands over a batch of events, and says whether more may be waiting.
    #[inline]
    pub fn take_events(&mut self, handle: impl FnMut(&Event)) -> bool {
        // A call that does not wait cannot be interrupted.
        self.poll.poll(&mut self.events, Some(Duration::ZERO)).expect("a valid epoll");
        self.events.iter().for_each(handle);
        self.events.iter().count() == EVENTS_MAX
    }
}

impl AsFd for Epoll {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.poll.registry().as_fd()
    }
}
