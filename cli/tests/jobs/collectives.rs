//! Each collective, against what it is defined to give.

use weir::{Comm, Op};

use crate::harness::{Outcome, job};

fn block(from: usize, to: usize, count: usize) -> impl Iterator<Item = u64> {
    (0..count).map(move |at| (from * 1_000_003 + to * 1_009 + at) as u64)
}

fn check_all(world: &Comm, root: usize, count: usize) -> Outcome {
    let (me, ranks) = (world.rank(), 0..world.size());
    let mine: Vec<_> = block(me, 0, count).collect();
    let for_each: Vec<_> = ranks.clone().flat_map(|to| block(me, to, count)).collect();
    let from_each = |to| ranks.clone().flat_map(|from| block(from, to, count)).collect::<Vec<_>>();
    let sums: Vec<u64> = (0..count)
        .map(|at| ranks.clone().map(|from| (from * 1_000_003 + at) as u64).sum())
        .collect();
    let (mut one, mut all) = (mine.clone(), vec![0; count * world.size()]);

    world.broadcast(root, &mut one)?;
    assert!(one.iter().copied().eq(block(root, 0, count)), "broadcast");
    world.reduce(root, &mine, &mut one, Op::Sum)?;
    assert!(me != root || one == sums, "reduce");
    world.scatter(root, &for_each, &mut one)?;
    assert!(one.iter().copied().eq(block(root, me, count)), "scatter");
    world.allreduce(&mine, &mut one, Op::Sum)?;
    assert!(one == sums, "allreduce");
    world.gather(root, &mine, &mut all)?;
    assert!(me != root || all == from_each(0), "gather");
    world.alltoall(&for_each, &mut all)?;
    assert!(all == from_each(me), "alltoall");
    world.allgather(&mine, &mut all)?;
    assert!(all == from_each(0), "allgather");
    Ok(world.barrier()?)
}

fn check_at_many_lengths(world: Comm) -> Outcome {
    let counts = [0, 1, 13, 1_025, 70_001].into_iter().enumerate();
    counts.into_iter().try_for_each(|(turn, count)| check_all(&world, turn % world.size(), count))
}

#[test]
fn collectives_are_right_on_one_rank() {
    job(1).once().run(check_at_many_lengths);
}

#[test]
fn collectives_are_right_on_two_ranks() {
    job(2).run(check_at_many_lengths);
}

#[test]
fn collectives_are_right_on_seven_ranks() {
    job(7).run(check_at_many_lengths);
}

#[test]
fn collectives_are_right_when_forty_ranks_all_talk() {
    job(40).budgets(&["32MiB"]).run(|world| check_all(&world, 17, 300));
}

#[test]
fn a_rank_uses_shared_memory_and_tcp_at_once() {
    job(3).once().before_each_rank("[ $PMI_RANK != 2 ] || export WEIR_TRANSPORTS=tcp").run(
        |world| {
            check_at_many_lengths(world.clone())?;
            let stats = world.stats();
            assert_eq!(
                (stats.shm_peers, stats.tcp_peers),
                if world.rank() == 2 { (0, 2) } else { (1, 1) }
            );
            Ok(())
        },
    );
}
