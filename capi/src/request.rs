//! What a request's handle stands for.

use std::cell::Cell;
use std::mem;

use slab::Slab;
use weir::raw::{Keepsake, Request, Session};

use crate::abi::{MPI_COMM_WORLD, MPI_ERR_REQUEST, MPI_REQUEST_NULL, RequestHandle};
use crate::communicator::Origin;
use crate::error::{Error, Result, error};
use crate::shared::UnderSession;
use crate::status::Outcome;

static OPERATIONS: UnderSession<Slab<Operation>> = UnderSession::new(Slab::new());
/// Kept from one `wait_for_any` to the next, so that it need not allocate.
static SPARE_LIST: UnderSession<Vec<Request>> = UnderSession::new(vec![]);

/// Every send that ends as it starts has this handle, and no place in the table.
pub const SENT: RequestHandle = RequestHandle(MPI_REQUEST_NULL.0 + 1);

enum Operation {
    Running { request: Request, origin: Origin },
    Ended(Outcome),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// `MPI_REQUEST_NULL`
    Inactive,
    Running,
    Ended,
}

/// What becomes of a request when its outcome is collected.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Afterwards {
    Free,
    Keep,
}

/// The handle of an operation that has just been started.
#[inline(always)]
pub fn track(session: &mut Session, request: Request, origin: Origin) -> RequestHandle {
    RequestHandle::at(OPERATIONS.get(session).insert(Operation::Running { request, origin }))
}

#[inline(always)]
pub fn track_ended(session: &mut Session, outcome: Outcome) -> RequestHandle {
    RequestHandle::at(OPERATIONS.get(session).insert(Operation::Ended(outcome)))
}

/// The requests of every communicator, with the engine's lock held.
pub struct Requests(Session<'static>);

impl Requests {
    #[inline(always)]
    pub fn lock() -> Result<Self> {
        Ok(Self(MPI_COMM_WORLD.get()?.session()))
    }

    /// `None` for the handles that have no place in the table.
    #[inline(always)]
    fn find(&mut self, handle: RequestHandle) -> Result<Option<&mut Operation>> {
        if matches!(handle, SENT | MPI_REQUEST_NULL) {
            return Ok(None);
        }
        OPERATIONS.get(&mut self.0).get_mut(handle.index()).map(Some).ok_or_else(|| invalid(handle))
    }

    /// Makes no progress.
    #[inline]
    pub fn state(&mut self, handle: RequestHandle) -> Result<State> {
        Ok(match self.find(handle)? {
            None if handle == MPI_REQUEST_NULL => State::Inactive,
            Some(&mut Operation::Running { request, .. }) => {
                if self.0.is_done(request) {
                    State::Ended
                } else {
                    State::Running
                }
            }
            _ => State::Ended,
        })
    }

    /// Whether `collect` would return at once, after one turn of progress if need be.
    #[inline]
    pub fn test(&mut self, handle: RequestHandle) -> Result<bool> {
        Ok(match self.find(handle)? {
            Some(&mut Operation::Running { request, .. }) => self.0.test(request),
            _ => true,
        })
    }

    /// Makes one turn of progress.
    pub fn poll(&mut self) {
        self.0.poll();
    }

    /// Waits for a request to end.
    #[inline(always)]
    pub fn collect(&mut self, handle: &Cell<RequestHandle>, then: Afterwards) -> Result<Outcome> {
        if then == Afterwards::Keep {
            return self.inspect(handle.get());
        }
        let outcome = self.take_outcome(handle.get())?;
        self.forget(handle.replace(MPI_REQUEST_NULL));
        Ok(outcome)
    }

    #[inline(never)]
    fn inspect(&mut self, handle: RequestHandle) -> Result<Outcome> {
        let outcome = self.take_outcome(handle)?;
        if let Some(operation) = self.find(handle)? {
            *operation = Operation::Ended(outcome.clone());
        }
        Ok(outcome)
    }

    /// The operation keeps its place in the table, which the caller must fill or free.
    #[inline(always)]
    fn take_outcome(&mut self, handle: RequestHandle) -> Result<Outcome> {
        Ok(match self.find(handle)? {
            None => Outcome::EMPTY,
            Some(Operation::Ended(outcome)) => mem::replace(outcome, Outcome::EMPTY),
            Some(&mut Operation::Running { request, origin }) => {
                Outcome::of_world(self.0.wait(request), origin)
            }
        })
    }

    #[inline(always)]
    fn forget(&mut self, handle: RequestHandle) {
        OPERATIONS.get(&mut self.0).try_remove(handle.index());
    }

    /// Waits until one of `handles` has ended. Some must be running, and the rest inactive.
    pub fn wait_for_any(&mut self, handles: &[Cell<RequestHandle>]) -> Result<()> {
        let mut running = mem::take(SPARE_LIST.get(&mut self.0));
        for handle in handles {
            running.extend(self.running(handle.get()).ok().flatten());
        }
        let waited = self.0.wait_any(&running);
        running.clear();
        *SPARE_LIST.get(&mut self.0) = running;
        Ok(waited?)
    }

    /// Withdraws the operation, unless it has been matched.
    pub fn cancel(&mut self, handle: RequestHandle) -> Result<()> {
        if let Some(request) = self.running(handle)? {
            self.0.cancel(request);
        }
        Ok(())
    }

    /// Forgets the handle. The operation runs to its end.
    pub fn free(mut self, handle: RequestHandle) -> Result<()> {
        let running = self.running(handle)?;
        self.forget(handle);
        if let Some(request) = running {
            self.0.detach(request, Keepsake::none());
        }
        Ok(())
    }

    /// The engine's request, if it has one.
    fn running(&mut self, handle: RequestHandle) -> Result<Option<Request>> {
        match self.find(handle)? {
            None if handle == MPI_REQUEST_NULL => Err(invalid(handle)),

            Some(Operation::Running { request, .. }) => Ok(Some(*request)),
            _ => Ok(None),
        }
    }
}

fn invalid(handle: RequestHandle) -> Error {
    error!(MPI_ERR_REQUEST, "{handle} is not an active request")
}
