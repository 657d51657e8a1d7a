//! The state machine that runs a plan.
#![allow(unsafe_code)]

use weir_btl::{Inlet, Outlet, Peer};
use weir_pml::{
    Context, EAGER_MAX, Envelope, Failure, Mode, Pattern, Pml, Receipt, ReceiveBuffer, Request,
    Route, SendBuffer, Signature, Site, Tag,
};

use crate::algorithms::{self, Shape};
use crate::collective::{Collective, Group, Kind, Rank};
use crate::plan::{Place, Plan, Span, Step};
use crate::reduction::{Element, Reduction};

/// Long broadcasts and reductions run in segments of this much, which need no rendezvous. It is
/// also all the scratch memory that a collective uses.
pub const SEGMENT_BYTES: usize = EAGER_MAX;

/// Every rank starts its collectives in the same order, so one tag serves them all.
const TAG: Tag = Tag(0);

/// The caller's memory for one collective.
#[derive(Clone, Copy)]
pub struct Buffers {
    input: *const u8,
    output: *mut u8,
    reduction: Option<Reduction>,
}

// SAFETY: the constructor's promise holds on any thread.
unsafe impl Send for Buffers {}

impl Buffers {
    const NONE: Self =
        Self { input: std::ptr::null(), output: std::ptr::null_mut(), reduction: None };

    /// # Safety
    ///
    /// Each is as long as [`Collective::blocks`] says of the one collective that they are given to, and nothing else uses the output or changes
    /// the input until the execution has ended. They are apart, or else the collective is in
    /// place: a reduction's are the same, and in a gather, allgather or scatter the shorter is
    /// this rank's own block of the longer.
    #[inline]
    pub unsafe fn new(input: *const u8, output: *mut u8, reduction: Option<Reduction>) -> Self {
        Self { input, output, reduction }
    }
}

/// Why a collective failed at this rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The link to this peer is gone.
    PeerLost(Peer),
    /// This peer is in another collective, or has another root.
    OtherCall(Peer, Option<Kind>, Rank),
    /// This peer's message belongs to another call of the same kind.
    OtherTurn(Peer),
    /// This peer has another type of element.
    OtherElement(Peer, Element),
    /// This peer has another length.
    OtherLength(Peer),
}

struct Call {
    collective: Collective,
    context: Context,
    number: u32,
    buffers: Buffers,
    site: Site,
}

/// Runs one collective at a time. It keeps its plan and its memory for the next.
pub struct Execution {
    call: Call,
    shape: Shape,
    plan: Plan,
    next_step: usize,
    /// Where the current segment starts.
    offset: usize,
    signature: Signature,
    /// Each request that has been started, with the length that its message must have.
    pending: Vec<(Request, usize)>,
    finished: usize,
    fault: Option<Fault>,
    scratch: Vec<u8>,
}

impl Default for Execution {
    /// An execution that has ended.
    fn default() -> Self {
        let (kind, group) = (Kind::Barrier, Group { first: Peer(0), size: 1, rank: 0 });
        let collective = Collective { kind, root: 0, block: 0, element: None };
        let context = Context::new(0, weir_pml::Lane::Collective);
        Self {
            call: Call {
                collective,
                context,
                number: 0,
                buffers: Buffers::NONE,
                site: std::panic::Location::caller(),
            },
            shape: Shape { kind, group, root: 0, bytes: 0, in_place: false },
            plan: Plan::default(),
            next_step: 0,
            offset: 0,
            signature: Signature::default(),
            pending: vec![],
            finished: 0,
            fault: None,
            scratch: vec![],
        }
    }
}

impl Execution {
    /// Readies a collective, for [`advance`](Self::advance) to run. The last must have ended.
    ///
    /// `number` counts the collectives in `context`, so that a stray message is noticed.
    #[inline(always)]
    pub fn start(
        &mut self,
        group: Group,
        (context, number): (Context, u32),
        collective: Collective,
        buffers: Buffers,
        site: Site,
    ) {
        assert!(self.pending.is_empty() && collective.root < group.size);
        self.call = Call { collective, context, number, buffers, site };
        self.fault = None;
        self.begin_segment(group, 0);
    }

    #[inline(always)]
    fn begin_segment(&mut self, group: Group, offset: usize) {
        let Call { collective, buffers, .. } = &self.call;
        let Collective { kind, root, block, .. } = *collective;
        let bytes =
            if algorithms::is_segmented(kind) { SEGMENT_BYTES.min(block - offset) } else { block };
        let shape = Shape { kind, group, root, bytes, in_place: buffers.input == buffers.output };
        (self.offset, self.next_step, self.signature) =
            (offset, 0, collective.signature(self.call.number, offset + bytes < block));
        if shape != self.shape {
            self.replan(shape);
        }
    }

    #[inline(never)]
    fn replan(&mut self, shape: Shape) {
        self.shape = shape;
        self.plan.steps.clear();
        algorithms::plan(&shape, &mut self.plan);
        self.pending.reserve(self.plan.steps.len());
        let fills_scratch = |step: &Step| matches!(step, Step::Combine { into, .. } | Step::Copy { into, .. } if into.place == Place::Scratch);
        if self.plan.steps.iter().any(fills_scratch) && self.scratch.len() < shape.bytes {
            self.scratch.resize(shape.bytes, 0);
        }
    }

    /// Takes every step that can be taken now, and returns the request that it must wait for.
    ///
    /// `None` means that it has ended, and that the buffers are the caller's again.
    #[inline(always)]
    #[must_use]
    pub fn advance(&mut self, pml: &mut Pml, links: &mut (impl Outlet + Inlet)) -> Option<Request> {
        loop {
            while let Some(&(request, len)) = self.pending.get(self.finished) {
                if !pml.is_done(request) && (self.fault.is_none() || !pml.cancel(request)) {
                    return Some(request);
                }
                match pml.finish(request) {
                    Ok(theirs) | Err(Failure::Truncated { envelope: theirs, .. }) => {
                        self.check(theirs, len)
                    }
                    Err(Failure::PeerLost(peer)) => {
                        self.fault = self.fault.or(Some(Fault::PeerLost(peer)))
                    }
                    Err(Failure::Cancelled) => {}
                }
                self.finished += 1;
            }
            self.pending.clear();
            self.finished = 0;
            if self.fault.is_some() {
                return None;
            }
            if self.next_step == self.plan.steps.len() {
                let end = self.offset + self.shape.bytes;
                if end == self.call.collective.block {
                    return None;
                }
                self.begin_segment(self.shape.group, end);
            }
            self.start_round(pml, links);
        }
    }

    /// The collective that was started last.
    pub fn collective(&self) -> Collective {
        self.call.collective
    }

    /// How the collective that has just ended went.
    #[inline]
    pub fn result(&self) -> Result<(), Fault> {
        self.fault.map_or(Ok(()), Err)
    }

    /// Starts the steps up to the next wait.
    #[inline(always)]
    fn start_round(&mut self, pml: &mut Pml, links: &mut (impl Outlet + Inlet)) {
        let (Call { context, site, buffers, .. }, group) = (&self.call, self.shape.group);
        let (context, site, reduction) = (*context, *site, buffers.reduction);
        let scratch = self.scratch.as_mut_ptr();
        let bases = [
            buffers.input.cast_mut().wrapping_add(self.offset),
            buffers.output.wrapping_add(self.offset),
            scratch,
        ];
        let locate = |span: Span| bases[span.place as usize].wrapping_add(span.start);
        while let Some(step) = self.plan.steps.get(self.next_step) {
            self.next_step += 1;
            // SAFETY: a plan stays inside the lengths that the caller promised, and no span that a
            // step writes is used by another that runs with it. The algorithms' tests check both.
            let (from, buffer) = unsafe {
                match *step {
                    Step::Wait => return,
                    Step::Copy { from, into } => {
                        let (source, target) = (locate(from), locate(into));
                        if source != target && from.len > 0 {
                            weir_btl::copy_short(
                                std::slice::from_raw_parts_mut(target, from.len),
                                std::slice::from_raw_parts(source, from.len),
                            );
                        }
                        continue;
                    }
                    Step::Send { to, data } => {
                        let route = Route {
                            context,
                            peer: group.peer(to),
                            tag: TAG,
                            signature: self.signature,
                        };
                        let buffer = SendBuffer::new(locate(data), data.len);
                        if let Some(request) = pml.send(links, route, buffer, Mode::Standard, site)
                        {
                            self.pending.push((request, data.len));
                        }
                        continue;
                    }
                    Step::Receive { from, into } => {
                        (from, ReceiveBuffer::new(locate(into), into.len))
                    }
                    Step::Combine { from, into, other, arriving } => {
                        let Reduction(kernel) = reduction.expect("a reduction has an operation");
                        let other = locate(Span { place: other, ..into });
                        (
                            from,
                            ReceiveBuffer::reducing(
                                locate(into),
                                other,
                                into.len,
                                kernel,
                                arriving,
                            ),
                        )
                    }
                }
            };
            let len = buffer.size();
            let pattern = Pattern::new(context, Some(group.peer(from)), Some(TAG));
            match pml.receive_soon(links, pattern, buffer, site) {
                Receipt::Taken(theirs) => self.check(theirs, len),
                Receipt::Requested(request) => self.pending.push((request, len)),
            }
        }
    }

    #[inline(always)]
    fn check(&mut self, theirs: Envelope, len: usize) {
        if theirs.signature != self.signature || theirs.len != len as u64 {
            self.compare(theirs.peer, theirs.signature, theirs.len == len as u64);
        }
    }

    /// Works out what a peer disagrees about, if anything, from its message.
    #[cold]
    fn compare(&mut self, peer: Peer, theirs: Signature, has_same_len: bool) {
        let (kind, root) = Collective::call_of(theirs);
        let is_same_segment = (theirs.0 ^ self.signature.0) >> Element::SIGNATURE_BITS == 0;
        let fault = match (Element::from_signature(theirs), self.call.collective.element) {
            _ if (kind, root) != Collective::call_of(self.signature) => {
                Some(Fault::OtherCall(peer, kind, root))
            }
            _ if !Collective::is_same_turn(theirs, self.signature) => Some(Fault::OtherTurn(peer)),
            (Some(element), Some(ours)) if element != ours => {
                Some(Fault::OtherElement(peer, element))
            }
            _ => (!has_same_len || !is_same_segment).then_some(Fault::OtherLength(peer)),
        };
        self.fault = self.fault.or(fault);
    }
}
