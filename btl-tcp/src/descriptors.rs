//! What to do when descriptors run out.

use std::io;

use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

/// A process has used every descriptor that its hard limit allows.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("all {limit} file descriptors are in use: raise the hard limit (`ulimit -Hn`)")]
pub struct Exhausted {
    limit: u64,
}

impl Exhausted {
    /// Recognises the error that [`open`] gives at the hard limit.
    pub fn cause_of(error: &io::Error) -> Option<Self> {
        error.get_ref()?.downcast_ref().copied()
    }
}

/// Runs `attempt`, which makes descriptors, raising the soft limit if that is in its way.
pub fn open<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let is_at_limit = |result: &io::Result<T>| {
        result.as_ref().is_err_and(|error| Errno::from_io_error(error) == Some(Errno::MFILE))
    };
    let mut result = attempt();
    if is_at_limit(&result) {
        let hard = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: hard, maximum: hard })?;
        result = attempt();
        if is_at_limit(&result) {
            return Err(io::Error::other(Exhausted { limit: hard.unwrap_or(u64::MAX) }));
        }
    }
    result
}
