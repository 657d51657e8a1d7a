//! What is to be done, and among whom.

use std::fmt;

use weir_btl::Peer;
use weir_pml::Signature;

use crate::reduction::Element;

/// A position in a [`Group`].
pub type Rank = u32;

/// The processes of a communicator, in order, as one of them sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    /// The peer that is rank 0. The others follow it.
    pub first: Peer,
    /// How many there are.
    pub size: u32,
    /// This process.
    pub rank: Rank,
}

impl Group {
    /// The process with this rank.
    #[inline]
    pub fn peer(&self, rank: Rank) -> Peer {
        Peer(self.first.0 + rank)
    }

    /// The rank of this member.
    #[inline]
    pub fn rank_of(&self, peer: Peer) -> Rank {
        peer.0 - self.first.0
    }

    /// The rank `distance` places after `rank`, round the end.
    pub(crate) fn after(&self, rank: Rank, distance: u32) -> Rank {
        (rank + distance) % self.size
    }

    pub(crate) fn before(&self, rank: Rank, distance: u32) -> Rank {
        self.after(rank, self.size - distance)
    }

    /// The powers of two below its size.
    pub(crate) fn doublings(&self) -> impl DoubleEndedIterator<Item = u32> + use<> {
        (0..self.size.next_power_of_two().ilog2()).map(|power| 1 << power)
    }
}

/// Which collective it is. Each has the meaning of MPI's call of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Barrier,
    Broadcast,
    Reduce,
    Allreduce,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
}

impl Kind {
    /// Every kind, in order.
    pub const ALL: [Self; 8] = [
        Self::Barrier,
        Self::Broadcast,
        Self::Reduce,
        Self::Allreduce,
        Self::Gather,
        Self::Scatter,
        Self::Allgather,
        Self::Alltoall,
    ];

    /// Whether one rank has a part of its own.
    pub fn has_root(self) -> bool {
        matches!(self, Self::Broadcast | Self::Reduce | Self::Gather | Self::Scatter)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// One call of a collective. Every rank must describe it alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collective {
    /// Which it is.
    pub kind: Kind,
    /// Its root, or 0 if it has none.
    pub root: Rank,
    /// The bytes that one rank contributes, or gets from one other.
    pub block: usize,
    /// What those bytes are, where that is known. A reduction must say.
    pub element: Option<Element>,
}

/// A signature's fields, from its low bits up: the element, the kind, whether more segments
/// follow, and the low bits of the call's number and of its root.
const KIND_SHIFT: u32 = Element::SIGNATURE_BITS;
const MORE_SHIFT: u32 = KIND_SHIFT + 4;
const NUMBER_SHIFT: u32 = MORE_SHIFT + 1;
const NUMBER_BITS: u32 = 6;
const ROOT_SHIFT: u32 = NUMBER_SHIFT + NUMBER_BITS;

impl Collective {
    /// The lengths of this rank's input and output, in blocks. A broadcast has only an output.
    #[inline]
    pub fn blocks(&self, group: &Group) -> (usize, usize) {
        let (all, at_root) = (group.size as usize, usize::from(group.rank == self.root));
        match self.kind {
            Kind::Barrier => (0, 0),
            Kind::Broadcast => (0, 1),
            Kind::Reduce => (1, at_root),
            Kind::Allreduce => (1, 1),
            Kind::Gather => (1, all * at_root),
            Kind::Scatter => (all * at_root, 1),
            Kind::Allgather => (1, all),
            Kind::Alltoall => (all, all),
        }
    }

    /// What its messages carry, so that ranks which disagree find out.
    #[inline]
    pub(crate) fn signature(&self, number: u32, more_segments: bool) -> Signature {
        let call = (self.kind as u32) << KIND_SHIFT
            | u32::from(more_segments) << MORE_SHIFT
            | (number % (1 << NUMBER_BITS)) << NUMBER_SHIFT
            | self.root << ROOT_SHIFT;
        Signature(call | Element::signature(self.element).0)
    }

    /// Whether two messages come from calls with the same number.
    pub(crate) fn is_same_turn(one: Signature, other: Signature) -> bool {
        ((one.0 ^ other.0) >> NUMBER_SHIFT).is_multiple_of(1 << NUMBER_BITS)
    }

    /// The kind and root that a peer's message came from.
    pub(crate) fn call_of(signature: Signature) -> (Option<Kind>, Rank) {
        (
            Kind::ALL.get((signature.0 % (1 << MORE_SHIFT)) as usize >> KIND_SHIFT).copied(),
            signature.0 >> ROOT_SHIFT,
        )
    }
}
