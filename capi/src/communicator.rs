//! What a communicator's handle stands for, and the ranks and tags that it accepts.

use std::ffi::c_int;

use parking_lot::Mutex;
use weir::raw::{Session, Wanted};
use weir::{Comm, TAG_MAX};

use crate::abi::*;
use crate::error::{Error, Result, error};
use crate::handler::Handler;
use crate::life;
use crate::shared::Slot;

static WORLD: Entry = Entry::empty();
static SELF: Entry = Entry::empty();
/// Those that the program made. Entries never move, so finding one takes no lock.
static MADE: boxcar::Vec<Entry> = boxcar::Vec::new();
static FREED: Mutex<Vec<CommHandle>> = Mutex::new(vec![]);

struct Entry {
    communicator: Slot<Communicator>,
    /// It outlasts the communicator, as requests may.
    handler: Handler,
}

impl Entry {
    const fn empty() -> Self {
        Self { communicator: Slot::empty(), handler: Handler::fatal() }
    }

    #[inline(always)]
    fn of(handle: CommHandle) -> Option<&'static Self> {
        match handle {
            MPI_COMM_WORLD => Some(&WORLD),
            MPI_COMM_SELF => Some(&SELF),
            // The table panics at an index near the largest, which a predefined handle has.
            _ => MADE.get(u32::try_from(handle.index()).ok()? as usize),
        }
    }
}

/// What a request remembers of its communicator, which may be freed before the request ends.
#[derive(Clone, Copy)]
pub struct Origin {
    pub handle: CommHandle,
    /// The place of its rank 0 in `MPI_COMM_WORLD`. Its other ranks follow in order.
    pub first: usize,
}

pub struct Communicator {
    comm: Comm,
    pub origin: Origin,
}

pub fn open(world: &Comm) {
    let predefined = |comm, handle, first| Communicator { comm, origin: Origin { handle, first } };
    WORLD.communicator.fill(predefined(world.clone(), MPI_COMM_WORLD, 0));
    SELF.communicator.fill(predefined(world.own(), MPI_COMM_SELF, world.rank()));
}

/// Makes every handle invalid, and every error fatal again.
pub fn close() {
    for entry in MADE.iter().map(|(_, entry)| entry).chain([&WORLD, &SELF]) {
        entry.communicator.abandon();
        entry.handler.set(MPI_ERRORS_ARE_FATAL).expect("it is predefined");
    }
}

/// An error with no valid communicator belongs to `MPI_COMM_SELF`.
pub fn handler_for_errors(handle: CommHandle) -> ErrhandlerHandle {
    Entry::of(handle).unwrap_or(&SELF).handler.get()
}

#[cold]
fn invalid(handle: CommHandle) -> Error {
    let error = || error!(MPI_ERR_COMM, "{handle} is not a communicator").on(MPI_COMM_SELF);
    life::job().err().unwrap_or_else(error)
}

impl CommHandle {
    #[inline(always)]
    pub fn get(self) -> Result<&'static Communicator> {
        Entry::of(self).and_then(|entry| entry.communicator.get()).ok_or_else(|| invalid(self))
    }

    pub fn handler(self) -> Result<&'static Handler> {
        self.get()?;
        Entry::of(self).map(|entry| &entry.handler).ok_or_else(|| invalid(self))
    }

    pub fn duplicate(self) -> Result<Self> {
        let original = self.get()?;
        let comm = original.comm.duplicate()?;
        let handle = FREED.lock().pop().unwrap_or_else(|| Self::at(MADE.push(Entry::empty())));
        let entry = &MADE[handle.index()];
        entry.handler.set(self.handler()?.get())?;
        entry
            .communicator
            .fill(Communicator { comm, origin: Origin { handle, ..original.origin } });
        Ok(handle)
    }

    pub fn free(self) -> Result<()> {
        self.get()?;
        if matches!(self, MPI_COMM_WORLD | MPI_COMM_SELF) {
            return Err(error!(MPI_ERR_COMM, "{self} cannot be freed").on(self));
        }
        MADE[self.index()].communicator.take().ok_or_else(|| invalid(self))?;
        FREED.lock().push(self);
        Ok(())
    }
}

impl Communicator {
    /// Takes the engine's lock.
    #[inline(always)]
    pub fn session(&self) -> Session<'_> {
        Session::new(&self.comm)
    }

    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.comm.rank()
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        self.comm.size()
    }

    pub fn has_ranks_of(&self, other: &Self) -> bool {
        (self.origin.first, self.size()) == (other.origin.first, other.size())
    }

    #[inline(always)]
    pub fn root(&self, root: c_int) -> Result<usize> {
        self.member(root, MPI_ERR_ROOT)
    }

    /// The rank and tag of a send. `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn destination(&self, dest: c_int, tag: c_int) -> Result<Option<(usize, u32)>> {
        let tag = checked_tag(tag)?;
        Ok(if dest == MPI_PROC_NULL { None } else { Some((self.member(dest, MPI_ERR_RANK)?, tag)) })
    }

    /// What a receive or a probe accepts. `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn wanted(&self, source: c_int, tag: c_int) -> Result<Option<Wanted>> {
        let tag = if tag == MPI_ANY_TAG { None } else { Some(checked_tag(tag)?) };
        Ok(match source {
            MPI_PROC_NULL => None,
            MPI_ANY_SOURCE => Some(Wanted { from: None, tag }),
            _ => Some(Wanted { from: Some(self.member(source, MPI_ERR_RANK)?), tag }),
        })
    }

    #[inline(always)]
    fn member(&self, rank: c_int, class: c_int) -> Result<usize> {
        let size = self.size();
        usize::try_from(rank).ok().filter(|&rank| rank < size).ok_or_else(|| {
            error!(class, "there is no rank {rank}: this communicator has ranks 0 to {}", size - 1)
        })
    }
}

#[inline(always)]
fn checked_tag(tag: c_int) -> Result<u32> {
    u32::try_from(tag)
        .ok()
        .filter(|&tag| tag <= TAG_MAX)
        .ok_or_else(|| error!(MPI_ERR_TAG, "there is no tag {tag}: tags run from 0 to {TAG_MAX}"))
}
