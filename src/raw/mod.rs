//! Weir's operations on untyped memory, for bindings to other languages.
//!
//! The typed interface is a thin layer over this one. Making a buffer is `unsafe`: it promises that
//! the memory outlives the operation.

mod abandon;
mod collective;
mod memory;
mod probe;

use std::panic::Location;

pub use weir_coll::{Buffers, Collective, Element, Kind, Reduction};
use weir_pml::{Context, Envelope, Failure, Lane, Pattern, Receipt, Route, Site, Tag};
pub use weir_pml::{Matched, Mode, Pack, ReceiveBuffer, Request, SendBuffer, Unpack};

pub use self::memory::memory_sum;
pub use crate::job::{abort, join, leave};
pub use crate::runtime::Keepsake;
use crate::runtime::{Awaited, Call, Engine, ShutDown};
use crate::{Comm, ErrorKind, Result, TAG_MAX};

/// A message that has been sent, received or probed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    /// The other end's rank.
    pub rank: usize,
    /// Its tag.
    pub tag: u32,
    /// Its length.
    pub bytes: usize,
    /// What its sender said that it is made of.
    pub element: Option<Element>,
}

/// A message to send.
#[derive(Clone, Copy)]
pub struct Outgoing {
    /// The destination's rank.
    pub to: usize,
    /// Its tag.
    pub tag: u32,
    /// Its data.
    pub buffer: SendBuffer,
    /// What it is made of, if the receiver should check.
    pub element: Option<Element>,
    /// When the send may complete.
    pub mode: Mode,
}

/// The messages that a receive or a probe accepts. `None` means any.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    /// The source's rank.
    pub from: Option<usize>,
    /// The tag.
    pub tag: Option<u32>,
}

/// The engine, locked for some operations on one communicator. Other threads get the lock only
/// while this one waits, so drop it promptly, and never make a second while it lives.
///
/// Requests belong to the rank, and any communicator's session can finish them.
pub struct Session<'a> {
    comm: &'a Comm,
    call: Call<'a>,
    site: Site,
}

impl<'a> Session<'a> {
    /// Takes the lock.
    #[inline(always)]
    #[track_caller]
    pub fn new(comm: &'a Comm) -> Self {
        Self { comm, call: comm.runtime.enter(), site: Location::caller() }
    }

    /// Starts a send. `None` means that it has completed already.
    #[inline(always)]
    pub fn start_send(
        &mut self,
        Outgoing { to, tag, buffer, element, mode }: Outgoing,
    ) -> Result<Option<Request>> {
        let (context, signature) = (self.context(Lane::PointToPoint), Element::signature(element));
        let route = Route { context, peer: self.peer(to)?, tag: self.tag(tag)?, signature };
        let Engine { pml, router, .. } = &mut *self.call;
        let request = pml.send(router, route, buffer, mode, self.site);
        if request.is_some() {
            self.call.look_for_credit(route.peer);
        }
        Ok(request)
    }

    /// Starts a receive.
    #[inline(always)]
    pub fn start_receive(&mut self, wanted: Wanted, buffer: ReceiveBuffer) -> Result<Request> {
        let pattern = self.pattern(wanted)?;
        Ok(self.call.pml.receive(pattern, buffer, self.site))
    }

    /// Sends, and waits for the send to complete.
    #[inline(always)]
    pub fn send(&mut self, outgoing: Outgoing) -> Result<()> {
        self.start_send(outgoing)?.map_or(Ok(()), |request| self.wait(request).map(drop))
    }

    /// Receives, and waits for the message.
    #[inline(always)]
    pub fn receive(&mut self, wanted: Wanted, buffer: ReceiveBuffer) -> Result<Message> {
        let pattern = self.pattern(wanted)?;
        let Engine { pml, router, .. } = &mut *self.call;
        match pml.receive_soon(router, pattern, buffer, self.site) {
            Receipt::Taken(envelope) => Ok(self.message(envelope)),
            Receipt::Requested(request) => self.wait(request),
        }
    }

    /// Waits for a request to end, and finishes it. Each must be finished, or detached, once.
    #[inline(always)]
    pub fn wait(&mut self, request: Request) -> Result<Message> {
        let site = self.call.pml.awaited(request).1;
        if !self.call.pml.is_done(request) {
            self.call.wait_for(request).map_err(|ShutDown| ErrorKind::ShutDown.at(site))?;
        }
        match self.call.pml.finish(request) {
            Ok(envelope) => Ok(self.message(envelope)),
            Err(failure) => Err(self.explain(failure).at(site)),
        }
    }

    /// Waits until one of `requests` has ended. It is not finished.
    pub fn wait_any(&mut self, requests: &[Request]) -> Result<()> {
        let is_over = |engine: &Engine| requests.iter().any(|&request| engine.pml.is_done(request));
        self.wait_while(|engine| (!is_over(engine)).then_some(Awaited::News(None)))
    }

    #[inline(always)]
    fn wait_while(&mut self, check: impl FnMut(&mut Engine) -> Option<Awaited>) -> Result<()> {
        self.call.wait(check).map_err(|ShutDown| ErrorKind::ShutDown.at(self.site))
    }

    /// Whether [`wait`](Self::wait) would return at once. It makes no progress.
    pub fn is_done(&self, request: Request) -> bool {
        self.call.pml.is_done(request) || self.call.is_closed
    }

    /// As [`is_done`](Self::is_done), after one turn of progress if need be.
    pub fn test(&mut self, request: Request) -> bool {
        if !self.is_done(request) {
            self.call.poll(Awaited::Request(request));
        }
        self.is_done(request)
    }

    /// Makes one turn of progress.
    pub fn poll(&mut self) {
        self.call.poll(Awaited::News(None));
    }

    /// Ends a request that has not been matched, and says whether it did. Waiting for it then gives
    /// [`ErrorKind::Cancelled`].
    pub fn cancel(&mut self, request: Request) -> bool {
        self.call.pml.cancel(request)
    }

    fn poll_for(&mut self, awaited: Awaited) -> Result<()> {
        self.call.poll(awaited);
        if self.call.is_closed { Err(ErrorKind::ShutDown.at(self.site)) } else { Ok(()) }
    }

    #[inline(always)]
    fn context(&self, lane: Lane) -> Context {
        Context::new(self.comm.id, lane)
    }

    #[inline(always)]
    fn peer(&self, rank: usize) -> Result<weir_btl::Peer> {
        let size = self.comm.size();
        if rank < size {
            Ok(self.comm.group.peer(rank as u32))
        } else {
            Err(ErrorKind::InvalidRank { rank, size }.at(self.site))
        }
    }

    #[inline(always)]
    fn tag(&self, tag: u32) -> Result<Tag> {
        if tag <= TAG_MAX { Ok(Tag(tag)) } else { Err(ErrorKind::InvalidTag { tag }.at(self.site)) }
    }

    #[inline(always)]
    fn pattern(&self, Wanted { from, tag }: Wanted) -> Result<Pattern> {
        let source = from.map(|rank| self.peer(rank)).transpose()?;
        Ok(Pattern::new(
            self.context(Lane::PointToPoint),
            source,
            tag.map(|tag| self.tag(tag)).transpose()?,
        ))
    }

    #[inline(always)]
    fn rank_of(&self, peer: weir_btl::Peer) -> usize {
        self.comm.group.rank_of(peer) as usize
    }

    #[inline(always)]
    fn message(&self, envelope: Envelope) -> Message {
        let element = Element::from_signature(envelope.signature);
        Message {
            rank: self.rank_of(envelope.peer),
            tag: envelope.tag.0,
            bytes: envelope.len as usize,
            element,
        }
    }

    #[cold]
    fn explain(&self, failure: Failure) -> ErrorKind {
        match failure {
            Failure::PeerLost(peer) => ErrorKind::PeerLost {
                rank: self.rank_of(peer),
                cause: self.call.router.cause(peer).into(),
            },
            Failure::Cancelled => ErrorKind::Cancelled,
            Failure::Truncated { envelope, capacity } => {
                let Message { rank, tag, bytes, .. } = self.message(envelope);
                ErrorKind::Truncated { from: rank, tag, bytes, capacity }
            }
        }
    }
}
