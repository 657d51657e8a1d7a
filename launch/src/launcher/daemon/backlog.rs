//! Output that waits for the parent's credit.

use std::collections::VecDeque;

use super::ChildId;
use crate::launcher::credit::{WINDOW, cost};
use crate::launcher::message::Output;

/// Holds a window for each child, by that child's credit, and one for this daemon's own ranks.
#[derive(Debug, Default)]
pub struct Backlog {
    /// Each with the child that it came from, if any.
    waiting: VecDeque<(Output, Option<ChildId>)>,
    own_cost: usize,
    in_flight_cost: usize,
}

impl Backlog {
    pub fn has_room_for_own(&self) -> bool {
        self.own_cost < WINDOW
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn push(&mut self, output: Output, from: Option<ChildId>) {
        if from.is_none() {
            self.own_cost += cost(&output);
        }
        self.waiting.push_back((output, from));
    }

    pub fn add_credit(&mut self, credit: usize) {
        self.in_flight_cost = self.in_flight_cost.saturating_sub(credit);
    }

    /// The oldest output, if there is credit to send it.
    pub fn pop(&mut self) -> Option<(Output, Option<ChildId>)> {
        if self.in_flight_cost >= WINDOW {
            return None;
        }
        let (output, from) = self.waiting.pop_front()?;
        self.in_flight_cost += cost(&output);
        if from.is_none() {
            self.own_cost -= cost(&output);
        }
        Some((output, from))
    }
}
