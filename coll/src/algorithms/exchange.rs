//! Every rank hears from every other.

use std::ops::Range;

use super::{Shape, in_batches};
use crate::collective::{Group, Rank};
use crate::plan::Place::{Input, Output};
use crate::plan::Plan;

/// Dissemination: each round doubles the number of ranks that are known to have arrived.
pub fn barrier(&Shape { group, .. }: &Shape, plan: &mut Plan) {
    for distance in group.doublings() {
        plan.send(group.after(group.rank, distance), Input.span(0..0));
        plan.receive(group.before(group.rank, distance), Output.span(0..0));
        plan.wait();
    }
}

/// Dissemination, with every block in its final place from the start: the fewest rounds and the
/// fewest bytes, for any number of ranks.
pub fn allgather(&Shape { group, bytes, .. }: &Shape, plan: &mut Plan) {
    let (me, mine) = (group.rank, Input.span(0..bytes));
    if group.size == 1 {
        return plan.copy(mine, Output.span(0..bytes));
    }
    plan.send(group.before(me, 1), mine);
    plan.copy(mine, Output.block(me, bytes));
    plan.receive(group.after(me, 1), Output.block(group.after(me, 1), bytes));
    for distance in group.doublings().skip(1) {
        plan.wait();
        let (count, from) = (distance.min(group.size - distance), group.after(me, distance));
        runs(&group, me, count)
            .for_each(|run| plan.send(group.before(me, distance), Output.blocks(run, bytes)));
        runs(&group, from, count).for_each(|run| plan.receive(from, Output.blocks(run, bytes)));
    }
}

/// The `count` ranks from `first` on: one run, or two if they go round the end.
fn runs(group: &Group, first: Rank, count: u32) -> impl Iterator<Item = Range<Rank>> + use<> {
    let end = first + count;
    [first..end.min(group.size), 0..end.saturating_sub(group.size)]
        .into_iter()
        .filter(|run| !run.is_empty())
}

/// Every pair directly, staggered so that no rank is everyone's first.
pub fn alltoall(&Shape { group, bytes, .. }: &Shape, plan: &mut Plan) {
    in_batches(&group, plan, |plan, distances| {
        for to in distances.clone().map(|distance| group.after(group.rank, distance)) {
            plan.send(to, Input.block(to, bytes));
        }
        if distances.start == 1 {
            plan.copy(Input.block(group.rank, bytes), Output.block(group.rank, bytes));
        }
        for from in distances.map(|distance| group.before(group.rank, distance)) {
            plan.receive(from, Output.block(from, bytes));
        }
    });
}
