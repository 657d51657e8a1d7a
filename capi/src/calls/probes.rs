//! Looking at a message before receiving it.

use std::cell::Cell;
use std::ffi::c_int;

use slab::Slab;
use weir::raw::{Matched, Request, Session};

use crate::abi::*;
use crate::buffer::{Buffer, Region};
use crate::communicator::Origin;
use crate::error::{Result, error};
use crate::pointer::{Out, Pointer};
use crate::request;
use crate::shared::UnderSession;
use crate::status::{Outcome, Status};

/// The messages that matched probes have found, and that have no buffer yet.
static MATCHED: UnderSession<Slab<(Matched, Origin)>> = UnderSession::new(Slab::new());

#[derive(Clone, Copy, PartialEq, Eq)]
enum Patience {
    Wait,
    LookOnce,
}

/// Whether there is such a message. If there is somewhere to put its handle, it is matched too.
#[inline(always)]
fn search(
    source: c_int,
    tag: c_int,
    comm: CommHandle,
    patience: Patience,
    handle: Option<&Cell<MessageHandle>>,
    status: Pointer<Status>,
) -> Result<bool> {
    let (comm, wait) = (comm.get()?, patience == Patience::Wait);
    let Some(wanted) = comm.wanted(source, tag)? else {
        handle.inspect(|handle| handle.set(MPI_MESSAGE_NO_PROC));
        return Outcome::FROM_PROC_NULL.report(status.optional()).map(|()| true);
    };
    let mut session = comm.session();
    let found = match handle {
        None => session.probe(wanted, wait)?,
        Some(handle) => session.probe_matched(wanted, wait)?.map(|(message, matched)| {
            handle.set(MessageHandle::at(MATCHED.get(&mut session).insert((matched, comm.origin))));
            message
        }),
    };
    let Some(message) = found else { return Ok(false) };
    Outcome::of(Ok(message)).report(status.optional()).map(|()| true)
}

pub fn probe(source: c_int, tag: c_int, comm: CommHandle, status: Pointer<Status>) -> Result<()> {
    search(source, tag, comm, Patience::Wait, None, status).map(drop)
}

pub fn iprobe(
    source: c_int,
    tag: c_int,
    comm: CommHandle,
    flag: Out<c_int>,
    status: Pointer<Status>,
) -> Result<()> {
    flag.write(search(source, tag, comm, Patience::LookOnce, None, status)?.into())
}

pub fn mprobe(
    source: c_int,
    tag: c_int,
    comm: CommHandle,
    message: Out<MessageHandle>,
    status: Pointer<Status>,
) -> Result<()> {
    search(source, tag, comm, Patience::Wait, Some(message.required()?), status).map(drop)
}

pub fn improbe(
    source: c_int,
    tag: c_int,
    comm: CommHandle,
    flag: Out<c_int>,
    message: Out<MessageHandle>,
    status: Pointer<Status>,
) -> Result<()> {
    let (flag, message) = (flag.required()?, message.required()?);
    flag.set(search(source, tag, comm, Patience::LookOnce, Some(message), status)?.into());
    Ok(())
}

/// Starts to receive a matched message. `None` for `MPI_MESSAGE_NO_PROC`.
fn start(
    world: &mut Session,
    message: Out<MessageHandle>,
    room: Region,
) -> Result<Option<(Request, Origin)>> {
    let message = message.required()?;
    let handle = message.get();
    let found = MATCHED.get(world).try_remove(handle.index());
    if found.is_none() && handle != MPI_MESSAGE_NO_PROC {
        return Err(error!(MPI_ERR_REQUEST, "{handle} is not a matched message"));
    }
    message.set(MPI_MESSAGE_NULL);
    Ok(found.map(|(matched, origin)| (world.start_matched(matched, room.for_receive()), origin)))
}

pub fn mrecv(
    buf: Buffer,
    count: impl Count,
    datatype: DatatypeHandle,
    message: Out<MessageHandle>,
    status: Pointer<Status>,
) -> Result<()> {
    let room = buf.region(datatype.bytes(count)?)?;
    let mut world = MPI_COMM_WORLD.get()?.session();
    let outcome = match start(&mut world, message, room)? {
        Some((started, origin)) => Outcome::of_world(world.wait(started), origin),
        None => Outcome::FROM_PROC_NULL,
    };
    outcome.report(status.optional())
}

pub fn imrecv(
    buf: Buffer,
    count: impl Count,
    datatype: DatatypeHandle,
    message: Out<MessageHandle>,
    request: Out<RequestHandle>,
) -> Result<()> {
    let (room, request) = (buf.region(datatype.bytes(count)?)?, request.required()?);
    let mut world = MPI_COMM_WORLD.get()?.session();
    request.set(match start(&mut world, message, room)? {
        Some((started, origin)) => request::track(&mut world, started, origin),
        None => request::track_ended(&mut world, Outcome::FROM_PROC_NULL),
    });
    Ok(())
}
