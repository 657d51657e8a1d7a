//! Operations in progress, which own their buffers.

use std::fmt;
use std::panic::Location;

use bytemuck::Pod;

use crate::raw::{self, Session};
use crate::{Comm, Result, Status};

/// A send or a receive in progress.
///
/// Dropping one loses no message. A send still goes. A receive is cancelled, and if it had been
/// matched, the drop waits for the message and leaves it to the next receive that accepts it.
#[must_use = "wait for a request to get its buffer and its result"]
pub struct Request<T: Pod + Send> {
    comm: Comm,
    /// `None` once the engine has finished with the buffer.
    operation: Option<raw::Request>,
    buffer: Vec<T>,
    /// A send's status, which is known from the start. A receive has none yet.
    sent: Option<Status>,
    site: &'static Location<'static>,
}

impl<T: Pod + Send> Request<T> {
    #[track_caller]
    pub(crate) fn new(
        comm: &Comm,
        operation: Option<raw::Request>,
        buffer: Vec<T>,
        sent: Option<Status>,
    ) -> Self {
        Self { comm: comm.clone(), operation, buffer, sent, site: Location::caller() }
    }

    /// Waits for the end, and gives the buffer back. A receive's is cut to its message's length.
    pub fn wait(mut self) -> Result<(Vec<T>, Status)> {
        let wait = |request| Session::new(&self.comm).wait(request);
        let status = match (self.operation.take().map(wait).transpose()?, self.sent) {
            (_, Some(sent)) => sent,
            (message, None) => {
                Status::of_received::<T>(message.expect("a receive has one"), self.site)?
            }
        };
        if self.sent.is_none() {
            self.buffer.truncate(status.count::<T>());
        }
        Ok((std::mem::take(&mut self.buffer), status))
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_done(&self) -> bool {
        self.operation.is_none_or(|request| Session::new(&self.comm).test(request))
    }

    /// Withdraws the operation and gives its buffer back, or gives the request back if it is too
    /// late for that.
    pub fn cancel(mut self) -> Result<Vec<T>, Self> {
        let Some(request) =
            self.operation.take_if(|request| Session::new(&self.comm).cancel(*request))
        else {
            return Err(self);
        };
        drop(Session::new(&self.comm).wait(request));
        Ok(std::mem::take(&mut self.buffer))
    }
}

impl<T: Pod + Send> Drop for Request<T> {
    fn drop(&mut self) {
        let Some(request) = self.operation.filter(|_| !crate::process::is_forked_child()) else {
            return;
        };
        let mut session = Session::new(&self.comm);
        match self.sent {
            Some(_) => session.detach(request, std::mem::take(&mut self.buffer).into()),
            None => session.withdraw(request, || bytemuck::cast_slice(&self.buffer)),
        }
    }
}

impl<T: Pod + Send> fmt::Debug for Request<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} started at {}",
            if self.sent.is_some() { "send" } else { "receive" },
            self.site
        )
    }
}
