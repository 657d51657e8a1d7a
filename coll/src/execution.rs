//! The state machine that runs a plan.
#![allow(unsafe_code)]

use weir_btl::{Outlet, Peer};
use weir_pml::{
    Context, EAGER_MAX, Failure, Mode, Outcome, Pattern, Pml, ReceiveBuffer, Request, Route,
    SendBuffer, Signature, Site, Started, Tag,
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
    /// No memory, as for a barrier.
    pub const NONE: Self =
        Self { input: std::ptr::null(), output: std::ptr::null_mut(), reduction: None };

    /// # Safety
    ///
    /// Each is as long as [`Collective::blocks`] says, and nothing else uses the output or changes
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
    /// This peer has another type of element.
    OtherElement(Peer, Element),
    /// This peer has another length.
    OtherLength(Peer),
}

/// How far an [`Execution`] has got.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub enum Progress {
    /// It can go no further until this request ends.
    Awaiting(Request),
    /// It has ended, and the buffers are the caller's again.
    Ended(Result<(), Fault>),
}

struct Call {
    collective: Collective,
    context: Context,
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
    #[inline]
    pub fn start(
        &mut self,
        group: Group,
        context: Context,
        collective: Collective,
        buffers: Buffers,
        site: Site,
    ) {
        assert!(self.pending.is_empty() && collective.root < group.size);
        self.call = Call { collective, context, buffers, site };
        self.begin_segment(group, 0);
    }

    #[inline]
    fn begin_segment(&mut self, group: Group, offset: usize) {
        let Call { collective, buffers, .. } = &self.call;
        let Collective { kind, root, block, .. } = *collective;
        let bytes =
            if algorithms::is_segmented(kind) { SEGMENT_BYTES.min(block - offset) } else { block };
        let shape = Shape { kind, group, root, bytes, in_place: buffers.input == buffers.output };
        (self.offset, self.next_step, self.signature) =
            (offset, 0, collective.signature(offset + bytes < block));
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

    /// Takes every step that can be taken now.
    #[inline]
    pub fn advance(&mut self, pml: &mut Pml, outlet: &mut impl Outlet) -> Progress {
        loop {
            while let Some(&(request, len)) = self.pending.get(self.finished) {
                match pml.try_finish(request) {
                    Some(outcome) => self.check(outcome, len),
                    None if self.fault.is_some() && pml.cancel(request) => {}
                    None => return Progress::Awaiting(request),
                }
                self.finished += 1;
            }
            self.pending.clear();
            self.finished = 0;
            if self.fault.is_some() {
                return Progress::Ended(self.fault.take().map_or(Ok(()), Err));
            }
            if self.next_step == self.plan.steps.len() {
                let end = self.offset + self.shape.bytes;
                if end == self.call.collective.block {
                    return Progress::Ended(Ok(()));
                }
                self.begin_segment(self.shape.group, end);
            }
            self.start_round(pml, outlet);
        }
    }

    /// Starts the steps up to the next wait.
    #[inline(always)]
    fn start_round(&mut self, pml: &mut Pml, outlet: &mut impl Outlet) {
        let (Call { context, site, buffers, .. }, group) = (&self.call, self.shape.group);
        let (context, site, reduction) = (*context, *site, buffers.reduction);
        while let Some(&step) = self.plan.steps.get(self.next_step) {
            self.next_step += 1;
            // SAFETY: a plan stays inside the lengths that the caller promised, and no span that a
            // step writes is used by another that runs with it. The algorithms' tests check both.
            let (from, buffer) = unsafe {
                match step {
                    Step::Wait => return,
                    Step::Copy { from, into } => {
                        let (source, target) = (self.locate(from), self.locate(into));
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
                        let buffer = SendBuffer::new(self.locate(data), data.len);
                        self.track(pml.send(outlet, route, buffer, Mode::Standard, site), data.len);
                        continue;
                    }
                    Step::Receive { from, into } => {
                        (from, ReceiveBuffer::new(self.locate(into), into.len))
                    }
                    Step::Combine { from, into, other, arriving } => {
                        let Reduction(kernel) = reduction.expect("a reduction has an operation");
                        let other = self.locate(Span { place: other, ..into });
                        (
                            from,
                            ReceiveBuffer::reducing(
                                self.locate(into),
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
            self.track(
                pml.receive(Pattern::new(context, Some(group.peer(from)), Some(TAG)), buffer, site),
                len,
            );
        }
    }

    #[inline]
    fn locate(&mut self, span: Span) -> *mut u8 {
        let base = match span.place {
            Place::Input => self.call.buffers.input.cast_mut().wrapping_add(self.offset),
            Place::Output => self.call.buffers.output.wrapping_add(self.offset),
            Place::Scratch => self.scratch.as_mut_ptr(),
        };
        base.wrapping_add(span.start)
    }

    #[inline(always)]
    fn track(&mut self, started: Started, len: usize) {
        match started {
            Started::Done(outcome) => self.check(outcome, len),
            Started::Pending(request) => self.pending.push((request, len)),
        }
    }

    #[inline(always)]
    fn check(&mut self, outcome: Outcome, len: usize) {
        if !matches!(outcome, Ok(envelope) if envelope.signature == self.signature && envelope.len == len as u64)
        {
            self.fault = self.fault.or(self.diagnose(outcome, len));
        }
    }

    #[cold]
    fn diagnose(&self, outcome: Outcome, len: usize) -> Option<Fault> {
        let theirs = match outcome {
            Err(Failure::PeerLost(peer)) => return Some(Fault::PeerLost(peer)),
            Ok(envelope) | Err(Failure::Truncated { envelope, .. }) => envelope,
        };
        let (kind, root) = Collective::call_of(theirs.signature);
        let elements = (Element::from_signature(theirs.signature), self.call.collective.element);
        let same_segment = (theirs.signature.0 ^ self.signature.0) >> Element::SIGNATURE_BITS == 0;
        match elements {
            _ if (kind, root) != Collective::call_of(self.signature) => {
                Some(Fault::OtherCall(theirs.peer, kind, root))
            }
            (Some(element), Some(ours)) if element != ours => {
                Some(Fault::OtherElement(theirs.peer, element))
            }
            _ => (theirs.len != len as u64 || !same_segment)
                .then_some(Fault::OtherLength(theirs.peer)),
        }
    }
}
