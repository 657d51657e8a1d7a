//! Weir's operations on untyped memory, for bindings to other languages.
//!
//! The typed interface is a thin layer over this one. Making a buffer is `unsafe`: it promises that
//! the memory outlives the operation.

use std::panic::Location;

pub use weir_coll::{Buffers, Collective, Element, Kind, Reduction};
use weir_coll::{Execution, Fault, SEGMENT_BYTES};
use weir_pml::{Context, Envelope, Failure, Lane, Pattern, Receipt, Route, Site, Tag};
pub use weir_pml::{Matched, Mode, Pack, ReceiveBuffer, Request, SendBuffer, Unpack};

use crate::config::Config;
pub use crate::job::{abort, join, leave};
pub use crate::runtime::Keepsake;
use crate::runtime::{Awaited, Call, Engine, Loopback, ShutDown};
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

    /// Ends a receive with no trace. If it has a message, this waits for all of that to be in the
    /// receive's `buffer`, and leaves it to the next receive.
    pub(crate) fn withdraw<'b>(&mut self, request: Request, buffer: impl FnOnce() -> &'b [u8]) {
        self.cancel(request);
        if self.call.wait_for(request).is_ok() {
            self.call.pml.give_back(request, buffer());
        }
    }

    /// Lets a request run to its end unwatched, and keeps `memory` until then.
    pub fn detach(mut self, request: Request, memory: Keepsake) {
        let Engine { orphans, pml, .. } = &mut *self.call;
        let unneeded = orphans.adopt(pml, request, memory);
        drop(self);
        drop(unneeded);
    }

    /// Detaches a send to `to`, which [`is_backed_up`](Self::is_backed_up) until it completes.
    pub(crate) fn detach_tried(mut self, to: usize, request: Request, memory: Keepsake) {
        let peer = self.comm.group.peer(to as u32);
        self.call.orphans.note_tried(peer, request);
        self.detach(request, memory);
    }

    pub(crate) fn is_backed_up(&mut self, to: usize) -> Result<bool> {
        let peer = self.peer(to)?;
        let is_backed_up = |engine: &Engine| engine.orphans.is_backed_up(&engine.pml, peer);
        if is_backed_up(&self.call) {
            self.poll_for(Awaited::News(Some(peer)))?;
        }
        Ok(is_backed_up(&self.call))
    }

    pub(crate) fn wait_until_clear(&mut self, to: usize) -> Result<()> {
        let peer = self.peer(to)?;
        self.wait_while(|engine| {
            engine.orphans.is_backed_up(&engine.pml, peer).then_some(Awaited::News(Some(peer)))
        })
    }

    fn poll_for(&mut self, awaited: Awaited) -> Result<()> {
        self.call.poll(awaited);
        if self.call.is_closed { Err(ErrorKind::ShutDown.at(self.site)) } else { Ok(()) }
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
    pub fn start_matched(&mut self, matched: Matched, buffer: ReceiveBuffer) -> Request {
        self.call.pml.receive_matched(matched, buffer)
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
        let mut found = look(&mut self.call);
        if found.is_none() && wait {
            self.wait_while(|engine| {
                found = look(engine);
                found.is_none().then_some(awaited)
            })?;
        } else if found.is_none() {
            self.poll_for(awaited)?;
            found = look(&mut self.call);
        }
        found.transpose().map_err(|failure| self.explain(failure).at(site))
    }

    /// Runs a collective to its end. Every rank of the communicator must, with the same values.
    #[inline(always)]
    pub fn collective(&mut self, collective: Collective, buffers: Buffers) -> Result<()> {
        self.peer(collective.root as usize)?;
        let number =
            self.comm.turns.begin().ok_or_else(|| ErrorKind::CollectiveInProgress.at(self.site))?;
        let mut execution = self.call.executions.pop().unwrap_or_default();
        execution.start(
            self.comm.group,
            (self.context(Lane::Collective), number),
            collective,
            buffers,
            self.site,
        );
        self.run(execution)
    }

    #[inline(never)]
    fn run(&mut self, mut execution: Box<Execution>) -> Result<()> {
        let waited = self.wait_while(|Engine { pml, router, .. }| {
            execution.advance(pml, router).map(Awaited::Request)
        });
        self.comm.turns.end();
        waited?;
        let result = execution
            .result()
            .map_err(|fault| self.explain_fault(fault, execution.collective()).at(self.site));
        self.call.executions.push(execution);
        result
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
            Fault::OtherTurn(peer) => {
                (peer, describe(kind, root), format!("an earlier or later {kind}"))
            }
            Fault::OtherLength(peer) => {
                (peer, format!("{kind} of {block} bytes"), format!("{kind} of another length"))
            }
        };
        ErrorKind::CollectiveMismatch { rank: self.rank_of(peer), ours, theirs }
    }
}

/// The terms of the most memory that weir adds to one rank, in a job of `ranks` on one host.
///
/// Requests are not among them: each is about 150 bytes of its caller's memory.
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
