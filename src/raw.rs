//! Weir's operations on untyped memory, for bindings to other languages.
//!
//! The typed interface is a thin layer over this one. Making a buffer is `unsafe`: it promises that
//! the memory outlives the operation.

use std::panic::Location;

pub use weir_coll::{Buffers, Collective, Element, Kind, Reduction};
use weir_coll::{Fault, Progress, SEGMENT_BYTES};
use weir_pml::{Context, Envelope, Failure, Lane, Outcome, Pattern, Route, Site, Tag};
pub use weir_pml::{Matched, Mode, Pack, ReceiveBuffer, Request, SendBuffer, Unpack};

use crate::config::Config;
pub use crate::job::{abort, join, leave};
use crate::runtime::{Awaited, Call, Engine, Loopback, Poll};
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

/// What came of starting an operation.
#[derive(Debug)]
#[must_use]
pub enum Started {
    /// It has ended already.
    Done(Result<Message>),
    /// It must be waited for, tested until it ends, cancelled or detached.
    Pending(Request),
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

    /// Starts a send.
    #[inline(always)]
    pub fn start_send(
        &mut self,
        Outgoing { to, tag, buffer, element, mode }: Outgoing,
    ) -> Result<Started> {
        let (context, signature) = (self.context(Lane::PointToPoint), Element::signature(element));
        let route = Route { context, peer: self.peer(to)?, tag: self.tag(tag)?, signature };
        let Engine { pml, router, .. } = &mut *self.call;
        let started = pml.send(router, route, buffer, mode, self.site);
        Ok(self.started(started))
    }

    /// Starts a receive.
    #[inline(always)]
    pub fn start_receive(&mut self, wanted: Wanted, buffer: ReceiveBuffer) -> Result<Started> {
        let pattern = self.pattern(wanted)?;
        let started = self.call.pml.receive(pattern, buffer, self.site);
        Ok(self.started(started))
    }

    /// Sends, and waits for the send to complete.
    #[inline(always)]
    pub fn send(&mut self, outgoing: Outgoing) -> Result<()> {
        let started = self.start_send(outgoing)?;
        self.complete(started).map(drop)
    }

    /// Receives, and waits for the message.
    #[inline(always)]
    pub fn receive(&mut self, wanted: Wanted, buffer: ReceiveBuffer) -> Result<Message> {
        let started = self.start_receive(wanted, buffer)?;
        self.complete(started)
    }

    /// Waits for an operation, unless it has ended already.
    #[inline(always)]
    pub fn complete(&mut self, started: Started) -> Result<Message> {
        match started {
            Started::Done(result) => result,
            Started::Pending(request) => self.wait(request),
        }
    }

    /// Waits for a request to end, and finishes it.
    #[inline]
    pub fn wait(&mut self, request: Request) -> Result<Message> {
        let site = self.call.pml.awaited(request).1;
        let check = |engine: &mut Engine| {
            engine
                .pml
                .try_finish(request)
                .map_or(Poll::Pending(Awaited::Request(request)), Poll::Ready)
        };
        let outcome = self.call.wait(check).map_err(|kind| kind.at(site))?;
        self.result(outcome, site)
    }

    /// Waits until one of `requests` has ended, and returns its position. It is not finished.
    pub fn wait_any(&mut self, requests: impl Iterator<Item = Request> + Clone) -> Result<usize> {
        let check = |engine: &mut Engine| {
            requests
                .clone()
                .position(|request| engine.pml.is_done(request))
                .map_or(Poll::Pending(Awaited::News(None)), Poll::Ready)
        };
        self.call.wait(check).map_err(|kind| kind.at(self.site))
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

    /// Withdraws a request that has not been matched. If it returns `false`, the request stands.
    pub fn cancel(&mut self, request: Request) -> bool {
        self.call.pml.cancel(request)
    }

    /// Lets a request run to its end unwatched, and keeps `memory` until then.
    pub fn detach(mut self, request: Request, memory: Box<dyn Send>) {
        let unneeded = self.call.adopt(request, memory);
        drop(self);
        drop(unneeded);
    }

    /// Whether a send to `to` has yet to complete, after one turn of progress if need be.
    pub fn is_backed_up(&mut self, to: usize) -> Result<bool> {
        let peer = self.peer(to)?;
        if self.call.pml.is_backed_up(peer) {
            self.call.poll(Awaited::News(Some(peer)));
        }
        Ok(self.call.pml.is_backed_up(peer))
    }

    /// Waits until every send to `to` has completed.
    pub fn wait_until_clear(&mut self, to: usize) -> Result<()> {
        let peer = self.peer(to)?;
        let check = |engine: &mut Engine| {
            if engine.pml.is_backed_up(peer) {
                Poll::Pending(Awaited::News(Some(peer)))
            } else {
                Poll::Ready(())
            }
        };
        self.call.wait(check).map_err(|kind| kind.at(self.site))
    }

    /// The message that a receive would get, if there is one, or when there is one if `wait`.
    pub fn probe(&mut self, wanted: Wanted, wait: bool) -> Result<Option<Message>> {
        let found = self.search(wanted, wait, |pml, pattern, site| pml.probe(pattern, site))?;
        Ok(found.map(|envelope| self.message(envelope)))
    }

    /// As [`probe`](Self::probe), but only [`start_matched`](Self::start_matched) can get it.
    pub fn probe_matched(
        &mut self,
        wanted: Wanted,
        wait: bool,
    ) -> Result<Option<(Message, Matched)>> {
        let found =
            self.search(wanted, wait, |pml, pattern, site| pml.probe_matched(pattern, site))?;
        Ok(found.map(|matched| (self.message(matched.envelope), matched)))
    }

    /// Starts to receive the message that a matched probe found.
    pub fn start_matched(&mut self, matched: Matched, buffer: ReceiveBuffer) -> Started {
        let started = self.call.pml.receive_matched(matched, buffer);
        self.started(started)
    }

    fn search<T>(
        &mut self,
        wanted: Wanted,
        wait: bool,
        probe: impl Fn(&mut weir_pml::Pml, Pattern, Site) -> Result<Option<T>, Failure>,
    ) -> Result<Option<T>> {
        let (pattern, site) = (self.pattern(wanted)?, self.site);
        let awaited = Awaited::News(pattern.source());
        let look = |engine: &mut Engine| probe(&mut engine.pml, pattern, site).transpose();
        let found = if wait {
            Some(
                self.call
                    .wait(|engine| look(engine).map_or(Poll::Pending(awaited), Poll::Ready))
                    .map_err(|kind| kind.at(site))?,
            )
        } else {
            look(&mut self.call).or_else(|| {
                self.call.poll(awaited);
                look(&mut self.call)
            })
        };
        found.transpose().map_err(|failure| self.explain(failure).at(site))
    }

    /// Runs a collective to its end. Every rank of the communicator must, with the same values.
    #[inline]
    pub fn collective(&mut self, collective: Collective, buffers: Buffers) -> Result<()> {
        self.peer(collective.root as usize)?;
        let mut execution = self.call.executions.pop().unwrap_or_default();
        execution.start(
            self.comm.group,
            self.context(Lane::Collective),
            collective,
            buffers,
            self.site,
        );
        let ended =
            self.call.wait(|Engine { pml, router, .. }| match execution.advance(pml, router) {
                Progress::Awaiting(request) => Poll::Pending(Awaited::Request(request)),
                Progress::Ended(result) => Poll::Ready(result),
            });
        let ended = ended.map_err(|kind| kind.at(self.site))?;
        self.call.executions.push(execution);
        ended.map_err(|fault| self.explain_fault(fault, collective).at(self.site))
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

    #[inline(always)]
    fn started(&self, started: weir_pml::Started) -> Started {
        match started {
            weir_pml::Started::Done(outcome) => Started::Done(self.result(outcome, self.site)),
            weir_pml::Started::Pending(request) => Started::Pending(request),
        }
    }

    #[inline(always)]
    fn result(&self, outcome: Outcome, site: Site) -> Result<Message> {
        outcome
            .map(|envelope| self.message(envelope))
            .map_err(|failure| self.explain(failure).at(site))
    }

    #[cold]
    fn explain(&self, failure: Failure) -> ErrorKind {
        match failure {
            Failure::PeerLost(peer) => ErrorKind::PeerLost {
                rank: self.rank_of(peer),
                cause: self.call.router.cause(peer).into(),
            },
            Failure::Truncated { envelope, capacity } => {
                let Message { rank, tag, bytes, .. } = self.message(envelope);
                ErrorKind::Truncated { from: rank, tag, bytes, capacity }
            }
        }
    }

    #[cold]
    fn explain_fault(
        &self,
        fault: Fault,
        Collective { kind, root, block, element }: Collective,
    ) -> ErrorKind {
        let describe = |kind: Kind, root| {
            if kind.has_root() { format!("{kind} with root {root}") } else { kind.to_string() }
        };
        let (peer, ours, theirs) = match fault {
            Fault::PeerLost(peer) => return self.explain(Failure::PeerLost(peer)),
            Fault::OtherCall(peer, their_kind, their_root) => (
                peer,
                describe(kind, root),
                their_kind.map_or("another collective".into(), |kind| describe(kind, their_root)),
            ),
            Fault::OtherElement(peer, theirs) => (
                peer,
                format!("{kind} of {}", element.map_or(String::new(), |ours| ours.to_string())),
                format!("{kind} of {theirs}"),
            ),
            Fault::OtherLength(peer) => {
                (peer, format!("{kind} of {block} bytes"), format!("{kind} of another length"))
            }
        };
        ErrorKind::CollectiveMismatch { rank: self.rank_of(peer), ours, theirs }
    }
}

/// The terms of the most memory that weir adds to one rank, in a job of `ranks` on one host.
///
/// Requests are not among them: each is about 120 bytes of its caller's memory.
pub fn memory_sum(config: &Config, ranks: u32) -> Vec<(&'static str, usize)> {
    use crate::config::TransportKind::{Shm, Tcp};
    let share = |kind, bytes| if config.transports.allows(kind) && ranks > 1 { bytes } else { 0 };
    vec![
        ("unmatched messages (--budget)", config.budget.0),
        ("protocol state for each peer", ranks as usize * weir_pml::PEER_BYTES),
        ("a collective's scratch", SEGMENT_BYTES),
        ("sends to self", Loopback::MEMORY_MAX),
        ("shared memory", share(Shm, weir_btl_shm::Shm::memory_max(ranks))),
        ("TCP", share(Tcp, weir_btl_tcp::Tcp::memory_max(ranks as usize - 1))),
    ]
}
