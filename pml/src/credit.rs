//! The unit that the budget is counted in.

use std::ops::{Add, AddAssign, Div, Mul, Sub, SubAssign};

/// The payload that one credit pays for. Smaller cells would slow the copying of stored messages,
/// and larger ones would waste the budget on short messages.
pub const CELL_BYTES: usize = 256;

/// The longest message that is sent without waiting for its receive. Past this, the round trip of
/// a rendezvous is a small part of the transfer on any transport.
pub const EAGER_MAX: usize = 256 << 10;

/// Room at a receiver: each credit is backed by one envelope and one cell of payload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Credits(pub u32);

impl Credits {
    pub const ZERO: Self = Self(0);
    /// What it costs to push an envelope alone.
    pub const ENVELOPE: Self = Self(1);
    /// The most that any message costs.
    pub const MESSAGE_MAX: Self = Self::for_eager(EAGER_MAX);

    /// What it costs to push a whole message of `len` bytes.
    #[inline]
    pub const fn for_eager(len: usize) -> Self {
        Self((len.saturating_sub(1) / CELL_BYTES + 1) as u32)
    }

    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Add for Credits {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sub for Credits {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl AddAssign for Credits {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl SubAssign for Credits {
    fn sub_assign(&mut self, other: Self) {
        self.0 -= other.0;
    }
}

impl Mul<u32> for Credits {
    type Output = Self;

    fn mul(self, factor: u32) -> Self {
        Self(self.0 * factor)
    }
}

impl Div<u32> for Credits {
    type Output = Self;

    fn div(self, parts: u32) -> Self {
        Self(self.0 / parts)
    }
}
