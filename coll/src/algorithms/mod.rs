//! The steps of each collective. To add an algorithm, write its function and choose it in [`plan`].

mod exchange;
mod reduce;
mod rooted;
#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::collective::{Group, Kind, Rank};
use crate::plan::Plan;

/// From this many bytes up, an allreduce is limited by bandwidth, and each rank reduces a slice.
const ALLREDUCE_SLICED_MIN: usize = 8 << 10;

/// How many peers a rank deals with at once when it must deal with all. More would only add to
/// what is stored, and to the queues.
const PEERS_AT_ONCE: u32 = 32;

/// All that a plan depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub kind: Kind,
    pub group: Group,
    pub root: Rank,
    /// The length of a block, or of one segment of it.
    pub bytes: usize,
    /// The input and the output are the same memory.
    pub in_place: bool,
}

/// Whether a collective can run one segment after another, which pipelines it through a tree and
/// bounds its scratch memory.
#[inline]
pub fn is_segmented(kind: Kind) -> bool {
    matches!(kind, Kind::Broadcast | Kind::Reduce | Kind::Allreduce)
}

pub fn plan(shape: &Shape, plan: &mut Plan) {
    let algorithm = match shape.kind {
        Kind::Barrier => exchange::barrier,
        Kind::Broadcast => rooted::broadcast,
        Kind::Reduce => reduce::reduce,
        // With one partner, slicing would move as much and take two rounds.
        Kind::Allreduce if shape.bytes >= ALLREDUCE_SLICED_MIN && shape.group.size >= 4 => {
            reduce::allreduce_sliced
        }
        Kind::Allreduce => reduce::allreduce_doubling,
        Kind::Gather => rooted::gather,
        Kind::Scatter => rooted::scatter,
        Kind::Allgather => exchange::allgather,
        Kind::Alltoall => exchange::alltoall,
    };
    algorithm(shape, plan);
}

/// Calls `batch` with every distance to another rank, so many at a time, and waits in between.
fn in_batches(group: &Group, plan: &mut Plan, mut batch: impl FnMut(&mut Plan, Range<u32>)) {
    batch(plan, 1..group.size.min(1 + PEERS_AT_ONCE));
    for first in (1 + PEERS_AT_ONCE..group.size).step_by(PEERS_AT_ONCE as usize) {
        plan.wait();
        batch(plan, first..group.size.min(first + PEERS_AT_ONCE));
    }
}
