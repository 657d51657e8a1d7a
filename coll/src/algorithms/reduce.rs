//! Reductions. Each only ever combines neighbouring runs of ranks, the lower on the left.

use std::ops::Range;

use weir_btl::GRAIN;

use super::Shape;
use crate::collective::{Group, Rank};
use crate::plan::Place::{self, Input, Output, Scratch};
use crate::plan::Plan;

/// A binomial tree over the ranks in order. A run's result is kept by the root if the root is in
/// it, and otherwise by its first rank, so the root makes no difference to the bits.
pub fn reduce(&Shape { group, root, bytes, .. }: &Shape, plan: &mut Plan) {
    let (me, mut partial) = (group.rank, Input);
    let keeper =
        |first: Rank, len: u32| if (first..first + len).contains(&root) { root } else { first };
    let result = if me == root { Output } else { Scratch };
    for len in group.doublings() {
        let (mine, both) = (me / len * len, me / (2 * len) * (2 * len));
        if keeper(both, 2 * len) != me {
            return plan.send(keeper(both, 2 * len), partial.span(0..bytes));
        }
        if mine ^ len < group.size {
            plan.combine((keeper(mine ^ len, len), me), result.span(0..bytes), partial);
            plan.wait();
            partial = result;
        }
    }
    if partial == Input {
        plan.copy(Input.span(0..bytes), Output.span(0..bytes));
    }
}

/// A group cut down to a power of two, by pairing off its first ranks. The odd rank of each pair
/// acts for both.
struct Cube {
    me: Rank,
    pairs: u32,
    dimensions: u32,
}

impl Cube {
    fn new(group: &Group) -> Self {
        let dimensions = group.size.ilog2();
        Self { me: group.rank, pairs: group.size - (1 << dimensions), dimensions }
    }

    fn is_paired(&self) -> bool {
        self.me < 2 * self.pairs
    }

    /// The rank opposite this one in a dimension.
    fn partner(&self, dimension: u32) -> Rank {
        let corner =
            if self.is_paired() { self.me / 2 } else { self.me - self.pairs } ^ (1 << dimension);
        if corner < self.pairs { 2 * corner + 1 } else { corner + self.pairs }
    }

    /// Runs `allreduce` on the cube. It is told where this rank's operand is: in the input, or in
    /// `folded` if it has been combined with its pair's.
    fn run(
        &self,
        bytes: usize,
        folded: Place,
        plan: &mut Plan,
        allreduce: impl FnOnce(&mut Plan, Place),
    ) {
        let (pair, result) = (self.me ^ 1, Output.span(0..bytes));
        if !self.is_paired() {
            allreduce(plan, Input);
        } else if self.me < pair {
            plan.send(pair, Input.span(0..bytes));
            plan.wait();
            plan.receive(pair, result);
        } else {
            plan.combine((pair, self.me), folded.span(0..bytes), Input);
            plan.wait();
            allreduce(plan, folded);
            plan.send(pair, result);
        }
    }
}

/// Recursive doubling: the fewest rounds.
pub fn allreduce_doubling(&Shape { group, bytes, in_place, .. }: &Shape, plan: &mut Plan) {
    let cube = Cube::new(&group);
    // What is being sent cannot be overwritten, so results alternate, and end in the output.
    let after =
        |rounds: u32| if (cube.dimensions - rounds).is_multiple_of(2) { Output } else { Scratch };
    cube.run(bytes, after(0), plan, |plan, mut partial| {
        if partial == Input && (cube.dimensions == 0 || in_place) {
            plan.copy(Input.span(0..bytes), after(0).span(0..bytes));
            partial = after(0);
        }
        for dimension in 0..cube.dimensions {
            let (partner, next) = (cube.partner(dimension), after(dimension + 1));
            plan.send(partner, partial.span(0..bytes));
            plan.combine((partner, cube.me), next.span(0..bytes), partial);
            plan.wait();
            partial = next;
        }
    });
}

/// Recursive halving, until each rank has reduced one slice, and then back: the fewest bytes.
pub fn allreduce_sliced(&Shape { group, bytes, .. }: &Shape, plan: &mut Plan) {
    let cube = Cube::new(&group);
    cube.run(bytes, Output, plan, |plan, partial| halve(&cube, 0, 0..bytes, partial, plan));
}

fn halve(cube: &Cube, dimension: u32, slice: Range<usize>, partial: Place, plan: &mut Plan) {
    if dimension == cube.dimensions {
        return;
    }
    let partner = cube.partner(dimension);
    let middle = slice.start + slice.len() / 2 / GRAIN * GRAIN;
    let (low, high) = (slice.start..middle, middle..slice.end);
    let (mine, theirs) = if cube.me < partner { (low, high) } else { (high, low) };
    plan.send(partner, partial.span(theirs.clone()));
    plan.combine((partner, cube.me), Output.span(mine.clone()), partial);
    plan.wait();
    halve(cube, dimension + 1, mine.clone(), Output, plan);
    plan.send(partner, Output.span(mine));
    plan.receive(partner, Output.span(theirs));
    plan.wait();
}
