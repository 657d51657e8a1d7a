//! Every collective against its plain reference.

use bytemuck::pod_collect_to_vec;
use fastrand::Rng;
use weir_btl::Peer;
use weir_coll::{Collective, Element, Fault, Kind, SEGMENT_BYTES};
use weir_sim::{Activity, Call, Caller, Job, Process};

const SEGMENT: usize = SEGMENT_BYTES / size_of::<u32>();

/// Just long enough for an allreduce to be sliced, and not a multiple of any slice.
const SLICED: usize = 2051;

fn job(size: u32, seed: u64) -> Job {
    let mut random = Rng::with_seed(seed);
    let budgets = Vec::from_iter((0..size).map(|_| [0, 8 << 10, 4 << 20][random.usize(..3)]));
    Job::new(&budgets, &mut random)
}

/// Runs each rank's calls. A rank with none dies.
fn run<'a>(size: u32, seed: u64, calls: impl Fn(Peer) -> &'a [Call]) -> Vec<Caller> {
    let mut callers = Vec::from_iter((0..size).map(|_| Caller::default()));
    let mut program = |process: &mut Process| match calls(process.me) {
        [] => Activity::Dying,
        calls if callers[process.me.0 as usize].advance(process, calls, size) => {
            Activity::Computing
        }
        _ => Activity::Waiting,
    };
    job(size, seed).run(&mut program, 100_000_000);
    callers
}

/// Runs every kind with every root and count, in place and not.
fn check(size: u32, kinds: &[Kind], roots: &[u32], counts: &[usize]) {
    let mut calls = vec![];
    for &kind in kinds {
        for &root in if kind.has_root() { roots } else { &[0] } {
            for &count in counts {
                calls.extend([false, true].map(|in_place| Call::new(kind, root, count, in_place)));
            }
        }
    }
    for (rank, caller) in (0..).zip(run(size, size.into(), |_| &calls)) {
        caller.check(&calls, rank, size);
    }
}

#[test]
fn small_groups_match_the_reference_at_every_root() {
    for size in 1..=9 {
        check(size, &Kind::ALL, &Vec::from_iter(0..size), &[0, 1, 17, SLICED]);
    }
}

#[test]
fn every_size_up_to_33_matches_the_reference() {
    for size in 10..=33 {
        check(size, &Kind::ALL, &[0, size / 2, size - 1], &[0, 19]);
        check(size, &[Kind::Allreduce], &[], &[SLICED]);
    }
}

#[test]
fn large_groups_match_the_reference() {
    for size in [64, 65, 100, 129] {
        check(size, &Kind::ALL, &[size - 2], &[3]);
        check(size, &[Kind::Allreduce], &[], &[SLICED]);
    }
}

#[test]
fn blocks_of_several_segments_match_the_reference() {
    for size in [1, 2, 3, 4, 6] {
        let segmented = [Kind::Broadcast, Kind::Reduce, Kind::Allreduce];
        check(size, &segmented, &[size / 2], &[SEGMENT, 2 * SEGMENT + SLICED]);
        check(size, &Kind::ALL, &[size - 1], &[SEGMENT + 1]);
    }
}

#[test]
fn a_sum_of_floats_has_the_same_bits_for_any_rank_root_timing_and_budget() {
    for (size, count) in [(3, SEGMENT + 9), (5, 40), (6, SLICED), (8, 40), (13, SLICED), (19, 40)] {
        for kind in [Kind::Reduce, Kind::Allreduce] {
            let call = |root| {
                let call = Call::new(kind, root, count, root % 2 == 1);
                let collective = Collective { element: Some(Element::F32), ..call.collective };
                [Call { collective, name: 0, ..call }]
            };
            let mut sums = vec![];
            for (root, calls) in (0..size).map(call).enumerate() {
                let callers = run(size, root as u64, |_| &calls);
                let outputs = callers.iter().map(|caller| caller.results[0].clone().unwrap());
                sums.extend(outputs.filter(|output| !output.is_empty()));
            }
            assert_eq!(sums.len() as u32, if kind == Kind::Reduce { size } else { size * size });
            assert!(sums.iter().all(|sum| *sum == sums[0]), "{kind} on {size}");

            let terms = (0..size).map(|rank| pod_collect_to_vec(&call(0)[0].input(rank, size)));
            let add = |a: Vec<f32>, b: Vec<f32>| a.iter().zip(b).map(|(a, b)| a + b).collect();
            let backwards = terms.rev().reduce(add).unwrap();
            let sum: Vec<f32> = pod_collect_to_vec(&sums[0]);
            assert_ne!(sum, backwards, "the order of these terms must matter");
            assert!(sum.iter().zip(backwards).all(|(a, b)| (a - b).abs() < 32.0));
        }
    }
}

/// Rank 0's fault, which must be the same under any conditions, when rank 1 calls `theirs`.
fn fault(ours: Call, theirs: &[Call]) -> Option<Fault> {
    let ours = [ours];
    let result = |seed| {
        let callers = run(2, seed, |rank| if rank == Peer(0) { &ours } else { theirs });
        callers[0].results[0].clone().err()
    };
    assert!((1..20).all(|seed| result(seed) == result(0)));
    result(0)
}

fn call(kind: Kind, count: usize) -> Call {
    Call::new(kind, 0, count, false)
}

#[test]
fn another_collective_or_root_is_a_fault_that_names_it() {
    let other_call = |kind, root| Some(Fault::OtherCall(Peer(1), Some(kind), root));
    let gather = call(Kind::Gather, 4);
    assert_eq!(fault(gather, &[call(Kind::Reduce, 4)]), other_call(Kind::Reduce, 0));
    assert_eq!(fault(gather, &[call(Kind::Barrier, 0)]), other_call(Kind::Barrier, 0));
    let scatter = Call::new(Kind::Scatter, 1, 4, false);
    assert_eq!(fault(gather, &[scatter]), other_call(Kind::Scatter, 1));
}

#[test]
fn another_element_is_a_fault_unless_it_is_not_known() {
    let ours = call(Kind::Gather, 4);
    let with = |element| [Call { collective: Collective { element, ..ours.collective }, ..ours }];
    let other_element = Fault::OtherElement(Peer(1), Element::I32);
    assert_eq!(fault(ours, &with(Some(Element::I32))), Some(other_element));
    assert_eq!(fault(ours, &with(None)), None);
}

#[test]
fn another_length_is_a_fault_even_when_the_first_segments_agree() {
    for (ours, theirs) in [(4, 5), (5, 4), (0, 1), (SEGMENT, 2 * SEGMENT), (2 * SEGMENT, SEGMENT)] {
        for kind in [Kind::Reduce, Kind::Allreduce, Kind::Gather] {
            let fault = fault(call(kind, ours), &[call(kind, theirs)]);
            assert_eq!(fault, Some(Fault::OtherLength(Peer(1))), "{kind}, {ours}, {theirs}");
        }
    }
}

#[test]
fn a_dead_peer_is_a_fault_that_names_it() {
    for kind in Kind::ALL {
        assert_eq!(
            fault(Call::new(kind, 0, SEGMENT * 2, false), &[]),
            Some(Fault::PeerLost(Peer(1)))
        );
    }
}
