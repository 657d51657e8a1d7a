//! What a request's handle stands for.

use std::cell::Cell;
use std::mem;

use slab::Slab;
use weir::raw::{Message, Request, Session, Started};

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
    Running { request: Request, origin: Origin, is_awaited: bool },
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

/// The handle of an operation that has just been started. `outcome` describes one that has ended.
#[inline(always)]
pub fn track(
    session: &mut Session,
    started: Started,
    origin: Origin,
    outcome: impl FnOnce(weir::Result<Message>) -> Outcome,
) -> RequestHandle {
    match started {
        Started::Done(result) => track_ended(session, outcome(result).on(origin)),
        Started::Pending(request) => {
            let running = Operation::Running { request, origin, is_awaited: false };
            RequestHandle::at(OPERATIONS.get(session).insert(running))
        }
    }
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
            Some(&mut Operation::Running { request, origin, ref mut is_awaited }) => {
                *is_awaited = true;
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
        self.set_awaited(handles, true, |request| running.push(request));
        let waited = self.0.wait_any(running.iter().copied());
        self.set_awaited(handles, false, drop);
        running.clear();
        *SPARE_LIST.get(&mut self.0) = running;
        Ok(waited.map(drop)?)
    }

    fn set_awaited(
        &mut self,
        handles: &[Cell<RequestHandle>],
        awaited: bool,
        mut visit: impl FnMut(Request),
    ) {
        for handle in handles {
            if let Ok(Some(Operation::Running { request, is_awaited, .. })) =
                self.find(handle.get())
            {
                *is_awaited = awaited;
                visit(*request);
            }
        }
    }

    /// Withdraws the operation, unless it has been matched.
    pub fn cancel(&mut self, handle: RequestHandle) -> Result<()> {
        if self.withdrawable(handle)?.is_some_and(|request| self.0.cancel(request)) {
            OPERATIONS.get(&mut self.0)[handle.index()] = Operation::Ended(Outcome::CANCELLED);
        }
        Ok(())
    }

    /// Forgets the handle. The operation runs to its end.
    pub fn free(mut self, handle: RequestHandle) -> Result<()> {
        let running = self.withdrawable(handle)?;
        self.forget(handle);
        if let Some(request) = running {
            self.0.detach(request, Box::new(()));
        }
        Ok(())
    }

    /// The engine's request, if it has one. The engine cannot take one from a thread that waits.
    fn withdrawable(&mut self, handle: RequestHandle) -> Result<Option<Request>> {
        match self.find(handle)? {
            None if handle == MPI_REQUEST_NULL => Err(invalid(handle)),
            Some(Operation::Running { is_awaited: true, origin, .. }) => {
                Err(Error::unsupported("this while another thread waits for the request")
                    .on(origin.handle))
            }
            Some(Operation::Running { request, .. }) => Ok(Some(*request)),
            _ => Ok(None),
        }
    }
}

fn invalid(handle: RequestHandle) -> Error {
    error!(MPI_ERR_REQUEST, "{handle} is not an active request")
}
