//! The steps that algorithms are written in.

use std::ops::Range;

use weir_pml::Side;

use crate::collective::Rank;

/// One of a collective's three buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Input,
    Output,
    /// One segment of weir's own memory.
    Scratch,
}

/// Some bytes of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub place: Place,
    pub start: usize,
    pub len: usize,
}

impl Place {
    pub fn span(self, bytes: Range<usize>) -> Span {
        Span { place: self, start: bytes.start, len: bytes.len() }
    }

    /// The blocks that belong to these ranks.
    pub fn blocks(self, ranks: Range<Rank>, block: usize) -> Span {
        self.span(ranks.start as usize * block..ranks.end as usize * block)
    }

    pub fn block(self, rank: Rank, block: usize) -> Span {
        self.blocks(rank..rank + 1, block)
    }
}

/// Steps start in order, and all run at once until the next `Wait`. The last is followed by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Step {
    Send {
        to: Rank,
        data: Span,
    },
    Receive {
        from: Rank,
        into: Span,
    },
    /// Receives, and combines the message with as many bytes of `other` at the same offset.
    Combine {
        from: Rank,
        into: Span,
        other: Place,
        arriving: Side,
    },
    /// Does nothing if the two are the same memory, as they are when a collective is in place.
    Copy {
        from: Span,
        into: Span,
    },
    Wait,
}

/// One rank's steps, as an algorithm writes them.
#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
}

impl Plan {
    pub fn send(&mut self, to: Rank, data: Span) {
        self.steps.push(Step::Send { to, data });
    }

    pub fn receive(&mut self, from: Rank, into: Span) {
        self.steps.push(Step::Receive { from, into });
    }

    /// Lower ranks' data is always the left operand, so every rank gets the same bits.
    pub fn combine(&mut self, (from, me): (Rank, Rank), into: Span, other: Place) {
        let arriving = if from < me { Side::Left } else { Side::Right };
        self.steps.push(Step::Combine { from, into, other, arriving });
    }

    pub fn copy(&mut self, from: Span, into: Span) {
        self.steps.push(Step::Copy { from, into });
    }

    pub fn wait(&mut self) {
        self.steps.push(Step::Wait);
    }
}
