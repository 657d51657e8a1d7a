//! What the state machine's `unsafe` code relies on, checked for plans of every shape.

use std::ops::Range;

use super::*;
use crate::collective::Collective;
use crate::plan::{Place, Span, Step};

/// A span's addresses, if the buffers are laid out as the caller may lay them.
fn addresses(shape: &Shape, span: Span) -> Range<usize> {
    const APART: usize = 1 << 28;
    let Shape { kind, group, root, bytes, in_place } = *shape;
    let (inputs, outputs) = Collective { kind, root, block: bytes, element: None }.blocks(&group);
    let own = group.rank as usize * bytes;
    let (base, blocks) = match span.place {
        Place::Input if in_place => (if inputs < outputs { own } else { 0 }, inputs),
        Place::Output if in_place => (if outputs < inputs { own } else { 0 }, outputs),
        Place::Input => (0, inputs),
        Place::Output => (APART, outputs),
        Place::Scratch => (2 * APART, 1),
    };
    assert!(span.start + span.len <= blocks * bytes, "{span:?} is outside {shape:?}");
    base + span.start..base + span.start + span.len
}

/// What a step reads and what it writes.
fn footprint(shape: &Shape, step: Step) -> (Range<usize>, Range<usize>) {
    let at = |span| addresses(shape, span);
    match step {
        Step::Send { data, .. } => (at(data), 0..0),
        Step::Receive { into, .. } => (0..0, at(into)),
        Step::Combine { into, other, .. } => (at(Span { place: other, ..into }), at(into)),
        Step::Copy { from, into } if at(from) == at(into) => (0..0, 0..0),
        Step::Copy { from, into } => {
            assert_eq!(from.len, into.len);
            (at(from), at(into))
        }
        Step::Wait => (0..0, 0..0),
    }
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

fn check(shape: &Shape) {
    let mut steps = Plan::default();
    plan(shape, &mut steps);
    for round in steps.steps.split(|step| *step == Step::Wait) {
        let footprints = Vec::from_iter(round.iter().map(|&step| footprint(shape, step)));
        for (position, (read, written)) in footprints.iter().enumerate() {
            let step = round[position];
            assert!(read == written || !overlap(read, written), "{step:?} in {shape:?}");
            let input = matches!(step, Step::Receive { into, .. } | Step::Combine { into, .. }
                | Step::Copy { into, .. } if into.place == Place::Input);
            assert!(!input, "{step:?} writes the input in {shape:?}");
            for (other, (their_read, their_written)) in footprints.iter().enumerate() {
                // A copy has ended before the next step starts.
                let is_apart = other == position
                    || matches!(round[position.min(other)], Step::Copy { .. })
                    || !(overlap(written, their_read) || overlap(written, their_written));
                assert!(is_apart, "{step:?} meets {:?} in {shape:?}", round[other]);
            }
        }
    }
}

#[test]
fn plans_stay_inside_their_buffers_and_steps_that_run_at_once_keep_apart() {
    let sizes = if cfg!(miri) { vec![3] } else { (1..=33).chain([70]).collect() };
    for (kind, size) in Kind::ALL.into_iter().flat_map(|it| sizes.iter().map(move |&n| (it, n))) {
        let roots = 0..if kind.has_root() { size } else { 1 };
        for (root, rank) in roots.flat_map(|root| (0..size).map(move |rank| (root, rank))) {
            let group = Group { first: weir_btl::Peer(0), size, rank };
            for bytes in [0, 12, ALLREDUCE_SLICED_MIN + 12] {
                for in_place in [false, kind != Kind::Alltoall] {
                    check(&Shape { kind, group, root, bytes, in_place });
                }
            }
        }
    }
}
