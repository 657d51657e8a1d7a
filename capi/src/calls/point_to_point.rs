//! Sending and receiving.

use std::ffi::c_int;

use weir::raw::{Mode, Outgoing, ReceiveBuffer, Wanted};

use crate::abi::{CommHandle, Count, DatatypeHandle, RequestHandle};
use crate::buffer::{Buffer, Region};
use crate::communicator::Communicator;
use crate::error::Result;
use crate::pointer::{Out, Pointer};
use crate::request::{self, SENT};
use crate::status::{Outcome, Status};

/// A checked send. `message` is `None` for `MPI_PROC_NULL`.
struct Send {
    comm: &'static Communicator,
    message: Option<Outgoing>,
}

impl Send {
    #[inline(always)]
    fn new(data: Region, dest: c_int, tag: c_int, comm: CommHandle, mode: Mode) -> Result<Self> {
        let (comm, buffer) = (comm.get()?, data.for_send());
        // The two ends may describe the same bytes by different datatypes, so none is sent.
        let outgoing = |(to, tag)| Outgoing { to, tag, buffer, element: None, mode };
        Ok(Self { comm, message: comm.destination(dest, tag)?.map(outgoing) })
    }

    #[inline(always)]
    fn run(self) -> Result<()> {
        let Some(message) = self.message else { return Ok(()) };
        Ok(self.comm.session().send(message)?)
    }

    #[inline(always)]
    fn start(self, request: Out<RequestHandle>) -> Result<()> {
        let request = request.required()?;
        let mut session = self.comm.session();
        request.set(match self.message.map(|message| session.start_send(message)).transpose()? {
            None | Some(None) => SENT,
            Some(Some(started)) => request::track(&mut session, started, self.comm.origin),
        });
        Ok(())
    }

    /// Runs a receive at the same time.
    #[inline(always)]
    fn exchange(self, wanted: Option<Wanted>, room: ReceiveBuffer) -> Result<Outcome> {
        let mut session = self.comm.session();
        let receive = wanted.map(|wanted| session.start_receive(wanted, room)).transpose()?;
        if let Some(Err(error)) = self.message.map(|message| session.send(message)) {
            // The buffer is about to be the caller's again, so the receive must end too.
            if let Some(request) = receive {
                session.cancel(request);
                drop(session.wait(request));
            }
            return Err(error.into());
        }
        Ok(match receive {
            Some(started) => Outcome::of(session.wait(started)),
            None => Outcome::FROM_PROC_NULL,
        })
    }
}

#[inline(always)]
pub fn send(
    buf: Buffer,
    count: impl Count,
    datatype: DatatypeHandle,
    dest: c_int,
    tag: c_int,
    comm: CommHandle,
) -> Result<()> {
    Send::new(buf.region(datatype.bytes(count)?)?, dest, tag, comm, Mode::Standard)?.run()
}

#[inline(always)]
pub fn ssend(
    buf: Buffer,
    count: impl Count,
    datatype: DatatypeHandle,
    dest: c_int,
    tag: c_int,
    comm: CommHandle,
) -> Result<()> {
    Send::new(buf.region(datatype.bytes(count)?)?, dest, tag, comm, Mode::Synchronous)?.run()
}

#[inline(always)]
pub fn isend(
    buf: Buffer,
    count: impl Count,
    datatype: DatatypeHandle,
    dest: c_int,
    tag: c_int,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    Send::new(buf.region(datatype.bytes(count)?)?, dest, tag, comm, Mode::Standard)?.start(request)
}

#[inline(always)]
pub fn issend(
    buf: Buffer,
    count: impl Count,
    datatype: DatatypeHandle,
    dest: c_int,
    tag: c_int,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    Send::new(buf.region(datatype.bytes(count)?)?, dest, tag, comm, Mode::Synchronous)?
        .start(request)
}

// That the receive is ready saves nothing here, so a ready send is a standard one.
pub use self::isend as irsend;
pub use self::send as rsend;

#[inline(always)]
pub fn recv(
    buf: Buffer,
    count: impl Count,
    datatype: DatatypeHandle,
    source: c_int,
    tag: c_int,
    comm: CommHandle,
    status: Pointer<Status>,
) -> Result<()> {
    let (comm, room) = (comm.get()?, buf.region(datatype.bytes(count)?)?.for_receive());
    let outcome = match comm.wanted(source, tag)? {
        Some(wanted) => Outcome::of(comm.session().receive(wanted, room)),
        None => Outcome::FROM_PROC_NULL,
    };
    outcome.report(status.optional())
}

#[inline(always)]
pub fn irecv(
    buf: Buffer,
    count: impl Count,
    datatype: DatatypeHandle,
    source: c_int,
    tag: c_int,
    comm: CommHandle,
    request: Out<RequestHandle>,
) -> Result<()> {
    let (comm, room) = (comm.get()?, buf.region(datatype.bytes(count)?)?.for_receive());
    let (wanted, request) = (comm.wanted(source, tag)?, request.required()?);
    let mut session = comm.session();
    request.set(match wanted {
        Some(wanted) => {
            let started = session.start_receive(wanted, room)?;
            request::track(&mut session, started, comm.origin)
        }
        None => request::track_ended(&mut session, Outcome::FROM_PROC_NULL),
    });
    Ok(())
}

#[inline]
pub fn sendrecv(
    sendbuf: Buffer,
    sendcount: impl Count,
    sendtype: DatatypeHandle,
    dest: c_int,
    sendtag: c_int,
    recvbuf: Buffer,
    recvcount: impl Count,
    recvtype: DatatypeHandle,
    source: c_int,
    recvtag: c_int,
    comm: CommHandle,
    status: Pointer<Status>,
) -> Result<()> {
    let data = sendbuf.region(sendtype.bytes(sendcount)?)?;
    let room = recvbuf.region(recvtype.bytes(recvcount)?)?.for_receive();
    let send = Send::new(data, dest, sendtag, comm, Mode::Standard)?;
    let wanted = send.comm.wanted(source, recvtag)?;
    send.exchange(wanted, room)?.report(status.optional())
}

pub fn sendrecv_replace(
    buf: Buffer,
    count: impl Count,
    datatype: DatatypeHandle,
    dest: c_int,
    sendtag: c_int,
    source: c_int,
    recvtag: c_int,
    comm: CommHandle,
    status: Pointer<Status>,
) -> Result<()> {
    let (wanted, room) =
        (comm.get()?.wanted(source, recvtag)?, buf.region(datatype.bytes(count)?)?);
    let exchange = |data| {
        Send::new(data, dest, sendtag, comm, Mode::Standard)?.exchange(wanted, room.for_receive())
    };
    room.with_copy(exchange)?.report(status.optional())
}
