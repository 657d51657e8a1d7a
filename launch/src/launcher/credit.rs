//! Bounds the output on each link, so that links always drain and a slow reader holds up only the
//! ranks that print: never a barrier, a heartbeat or an abort.

use std::mem;

use super::message::Output;

/// The cost of the output that may be on its way over one link: a few pipes' worth keeps it busy.
pub const WINDOW: usize = 256 << 10;

/// What storing `output` takes.
pub fn cost(output: &Output) -> usize {
    size_of::<Output>() + output.bytes.len()
}

/// Credit that a parent has yet to return to a child.
#[derive(Debug, Default)]
pub struct Owed(usize);

impl Owed {
    /// Counts output as passed on. Returns the credit to send, once it is worth a message.
    pub fn add(&mut self, cost: usize) -> Option<usize> {
        self.0 += cost;
        (self.0 >= WINDOW / 2).then(|| mem::take(&mut self.0))
    }
}
