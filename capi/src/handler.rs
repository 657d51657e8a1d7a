//! What is done about an error.

use std::cell::RefCell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::abi::*;
use crate::error::{Error, Result, error};
use crate::{communicator, life};

thread_local! {
    /// The class and message of the last error that was returned to this thread.
    static LAST_ERROR: RefCell<Option<(c_int, String)>> = const { RefCell::new(None) };
}

/// A communicator's error handler.
pub struct Handler(AtomicUsize);

impl Handler {
    pub const fn fatal() -> Self {
        Self(AtomicUsize::new(MPI_ERRORS_ARE_FATAL.0))
    }

    pub fn get(&self) -> ErrhandlerHandle {
        ErrhandlerHandle(self.0.load(Ordering::Relaxed))
    }

    pub fn set(&self, handle: ErrhandlerHandle) -> Result<()> {
        check(handle).map(|()| self.0.store(handle.0, Ordering::Relaxed))
    }
}

pub fn check(handle: ErrhandlerHandle) -> Result<()> {
    match handle {
        MPI_ERRORS_ARE_FATAL | MPI_ERRORS_ABORT | MPI_ERRORS_RETURN => Ok(()),
        _ => Err(error!(MPI_ERR_ERRHANDLER, "{handle} is not an error handler")),
    }
}

/// Ends the job, or gives the code that `function` returns. A code is always just its class.
#[cold]
pub fn raise(function: &str, comm: CommHandle, error: Error) -> c_int {
    let (class, message) = (error.class(), format!("{function}: {error}"));
    if communicator::handler_for_errors(error.comm().unwrap_or(comm)) != MPI_ERRORS_RETURN {
        life::abort(class, &message);
    }
    // A thread's locals are gone by the time that its exit handlers run.
    let _ = LAST_ERROR.try_with(|last| last.replace(Some((class, message))));
    class
}

/// The message of this thread's last error, if it was of this class.
pub fn last_message(class: c_int) -> Option<String> {
    let (last_class, message) = LAST_ERROR.try_with(|last| last.borrow().clone()).ok()??;
    (last_class == class).then_some(message)
}
