//! The steps of each collective. To add an algorithm, write its function and choose it in [`plan`].

mod exchange;
mod reduce;
mod rooted;
#[cfg(test)]
mod tests;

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

/// Calls `step` with each distance to another rank, and waits after every so many.
fn at_each_distance(group: &Group, plan: &mut Plan, mut step: impl FnMut(&mut Plan, u32)) {
    for distance in 1..group.size {
        step(plan, distance);
        if distance % PEERS_AT_ONCE == 0 {
            plan.wait();
        }
    }
}
