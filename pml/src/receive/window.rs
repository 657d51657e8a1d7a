//! One sender's share of a lane's credit.

use crate::credit::Credits;
use crate::wire::{Violation, require};

/// Credit goes back in batches of this part of the window, so that it costs few frames.
const GRANT_EVERY_PART: u32 = 4;

/// Each credit of a window is in one of three places: with the sender, paying for a stored
/// message, or freed and not yet granted again.
#[derive(Default)]
pub struct Window {
    size: Credits,
    with_sender: Credits,
    freed: Credits,
    /// The running total that the sender has been told, modulo 2^32.
    granted: Credits,
}

impl Window {
    pub fn size(&self) -> Credits {
        self.size
    }

    pub fn with_sender(&self) -> Credits {
        self.with_sender
    }

    pub fn granted(&self) -> Credits {
        self.granted
    }

    /// The credit that pays for no stored message.
    pub fn unused(&self) -> Credits {
        self.with_sender + self.freed
    }

    /// A push has arrived. This check is what bounds memory, whatever the peer does.
    #[inline]
    pub fn spend(&mut self, cost: Credits) -> Result<(), Violation> {
        require(cost <= self.with_sender)?;
        self.with_sender -= cost;
        Ok(())
    }

    #[inline]
    pub fn free(&mut self, cost: Credits) {
        self.freed += cost;
    }

    /// Whether enough has been freed to be worth a frame to a sender that is not waiting.
    #[inline]
    pub fn has_batch(&self) -> bool {
        self.freed > self.size / GRANT_EVERY_PART
    }

    /// Whether a grant would let a waiting sender push a message that costs `need`.
    pub fn can_meet(&self, need: Credits) -> bool {
        self.freed > Credits::ZERO && self.unused() >= need
    }

    /// Whether it would also keep that sender going for a while.
    pub fn is_worth_meeting(&self, need: Credits) -> bool {
        self.can_meet(need.max(self.size / GRANT_EVERY_PART))
    }

    /// The running total that a grant of all freed credit would announce.
    pub fn next_total(&self) -> Credits {
        Credits(self.granted.0.wrapping_add(self.freed.0))
    }

    /// The sender has been told `next_total`.
    pub fn grant(&mut self) {
        self.granted = self.next_total();
        self.with_sender += std::mem::take(&mut self.freed);
    }

    pub fn grow(&mut self, more: Credits) {
        self.size += more;
        self.freed += more;
    }

    /// Gives up freed credit, toward a size of `target`, and returns how much.
    pub fn shrink_toward(&mut self, target: Credits) -> Credits {
        let less = self.freed.min(self.size.saturating_sub(target));
        self.size -= less;
        self.freed -= less;
        less
    }
}
