//! Data to or from one rank.

use super::{Shape, in_batches};
use crate::plan::Place::{Input, Output};
use crate::plan::Plan;

/// A binomial tree, with the largest subtree served first.
pub fn broadcast(&Shape { group, root, bytes, .. }: &Shape, plan: &mut Plan) {
    let (data, position) = (Output.span(0..bytes), group.before(group.rank, root));
    let subtree = if position == 0 { u32::MAX } else { 1 << position.trailing_zeros() };
    if position != 0 {
        plan.receive(group.before(group.rank, subtree), data);
        plan.wait();
    }
    for distance in group
        .doublings()
        .rev()
        .filter(|&distance| distance < subtree && position + distance < group.size)
    {
        plan.send(group.after(group.rank, distance), data);
    }
}

/// Straight to the root, which has to take every byte in any case.
pub fn gather(&Shape { group, root, bytes, .. }: &Shape, plan: &mut Plan) {
    if group.rank != root {
        return plan.send(root, Input.span(0..bytes));
    }
    plan.copy(Input.span(0..bytes), Output.block(root, bytes));
    in_batches(&group, plan, |plan, distances| {
        for from in distances.map(|distance| group.after(root, distance)) {
            plan.receive(from, Output.block(from, bytes));
        }
    });
}

/// Straight from the root.
pub fn scatter(&Shape { group, root, bytes, .. }: &Shape, plan: &mut Plan) {
    if group.rank != root {
        return plan.receive(root, Output.span(0..bytes));
    }
    in_batches(&group, plan, |plan, distances| {
        for to in distances.map(|distance| group.after(root, distance)) {
            plan.send(to, Input.block(to, bytes));
        }
    });
    plan.copy(Input.block(root, bytes), Output.span(0..bytes));
}
