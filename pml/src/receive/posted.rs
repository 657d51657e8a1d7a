//! The receives of one lane that have no message yet.

use super::{Incoming, Receives, State};
use crate::envelope::{CLASSES, Pattern};
use crate::list::{Id, Node};
use crate::queue::Queue;

/// The patterns that the index has room for from the start: enough for a gather on a full host.
const PATTERNS_AT_START: usize = 256;

pub struct Posted {
    queue: Queue<1>,
    by_class: [u32; CLASSES],
}

impl Posted {
    pub fn new() -> Self {
        Self { queue: Queue::with_patterns(PATTERNS_AT_START), by_class: [0; CLASSES] }
    }

    #[inline]
    pub fn push(&mut self, receives: &mut Receives, receive: Id) {
        self.by_class[receives[receive].pattern.class()] += 1;
        self.queue.push(receives, receive);
    }

    #[inline]
    pub fn remove(&mut self, receives: &mut Receives, receive: Id) {
        self.by_class[receives[receive].pattern.class()] -= 1;
        self.queue.remove(receives, receive);
    }

    pub fn has_any_source(&self) -> bool {
        self.by_class[2] + self.by_class[3] > 0
    }

    /// The receive that `message` would match.
    #[inline]
    pub fn first_receive(&mut self, receives: &mut Receives, message: &Pattern) -> Option<Id> {
        self.first(receives, message, |node| matches!(node.value.state, State::Posted))
    }

    /// The first receive or probe that accepts `message`.
    pub fn first_entry(&mut self, receives: &mut Receives, message: &Pattern) -> Option<Id> {
        self.first(receives, message, |_| true)
    }

    #[inline]
    fn first(
        &mut self,
        receives: &mut Receives,
        message: &Pattern,
        eligible: impl Fn(&Node<Incoming, 1>) -> bool,
    ) -> Option<Id> {
        self.queue.find_receive(receives, message, &self.by_class, eligible)
    }

    /// The oldest entry numbered `number` or above, which is probably `hint`.
    pub fn first_from(&self, receives: &Receives, number: u64, hint: Id) -> Option<Id> {
        let is_it = |node: &Node<Incoming, 1>| {
            node.number == number && matches!(node.value.state, State::Posted | State::Watching)
        };
        let in_this_lane = |node: &&Node<Incoming, 1>| {
            self.queue
                .oldest()
                .is_some_and(|any| receives[any].pattern.lane() == node.pattern.lane())
        };
        receives
            .get(hint)
            .filter(in_this_lane)
            .is_some_and(is_it)
            .then_some(hint)
            .or_else(|| self.queue.first_from(receives, number))
    }
}
