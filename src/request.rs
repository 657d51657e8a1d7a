//! Operations in progress, which own their buffers.

use std::fmt;
use std::panic::Location;

use bytemuck::Pod;

use crate::raw::{Session, Started};
use crate::{Comm, Result, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Send,
    Receive,
}

/// A send or a receive in progress.
///
/// A send that is dropped still goes. A receive that is dropped is cancelled if it has no message
/// yet, and otherwise its message is dropped with it: to keep that, use [`cancel`](Self::cancel).
#[must_use = "wait for a request to get its buffer and its result"]
pub struct Request<T: Pod + Send> {
    comm: Comm,
    /// `None` once the operation has been finished.
    operation: Option<Started>,
    buffer: Vec<T>,
    direction: Direction,
    site: &'static Location<'static>,
}

impl<T: Pod + Send> Request<T> {
    #[track_caller]
    pub(crate) fn new(comm: &Comm, started: Started, buffer: Vec<T>, direction: Direction) -> Self {
        Self {
            comm: comm.clone(),
            operation: Some(started),
            buffer,
            direction,
            site: Location::caller(),
        }
    }

    /// Waits for the end, and gives the buffer back. A receive's is cut to its message's length.
    pub fn wait(mut self) -> Result<(Vec<T>, Status)> {
        let message = match self.operation.take().expect("only `wait` and `cancel` finish it") {
            Started::Done(result) => result,
            Started::Pending(request) => Session::new(&self.comm).wait(request),
        }?;
        let mut status = Status::of_received::<T>(message, self.site)?;
        match self.direction {
            Direction::Send => status.source = self.comm.rank(),
            Direction::Receive => self.buffer.truncate(status.count::<T>()),
        }
        Ok((std::mem::take(&mut self.buffer), status))
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_done(&self) -> bool {
        !matches!(self.operation, Some(Started::Pending(request)) if !Session::new(&self.comm).test(request))
    }

    /// Withdraws the operation and gives its buffer back, or gives the request back if it is too
    /// late for that.
    pub fn cancel(mut self) -> Result<Vec<T>, Self> {
        if !matches!(self.operation, Some(Started::Pending(request)) if Session::new(&self.comm).cancel(request))
        {
            return Err(self);
        }
        self.operation = None;
        Ok(std::mem::take(&mut self.buffer))
    }
}

impl<T: Pod + Send> Drop for Request<T> {
    fn drop(&mut self) {
        let Some(Started::Pending(request)) = self.operation else { return };
        let mut session = Session::new(&self.comm);
        if self.direction == Direction::Send || !session.cancel(request) {
            session.detach(request, Box::new(std::mem::take(&mut self.buffer)));
        }
    }
}

impl<T: Pod + Send> fmt::Debug for Request<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} started at {}", self.direction, self.site)
    }
}
