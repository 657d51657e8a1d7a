//! Several threads on one communicator.

use std::thread;
use std::time::Duration;

use weir::Comm;

use crate::harness::job;

fn play(world: &Comm, tag: u32, rounds: u32) -> weir::Result<()> {
    let (other, mut ball) = (1 - world.rank(), [0]);
    for round in 0..2 * rounds {
        if round as usize % 2 == world.rank() {
            world.send(other, tag, &[round + tag])?;
        } else {
            world.recv(other, tag, &mut ball)?;
            assert_eq!(ball, [round + tag]);
        }
    }
    Ok(())
}

#[test]
fn eight_threads_a_rank_all_get_their_turn() {
    job(2).run(|world| {
        thread::scope(|scope| {
            let players = [0, 1, 2, 3, 4, 5, 6, 7]
                .map(|tag| (tag, &world))
                .map(|(tag, world)| scope.spawn(move || play(world, tag, 2_000)));
            Ok(players.into_iter().try_for_each(|player| player.join().unwrap())?)
        })
    });
}

#[test]
fn sleeping_threads_get_their_messages_after_a_busy_one_has_gone() {
    job(2).run(|world| {
        thread::scope(|scope| {
            let world = &world;
            let sleepers = [10, 11, 12]
                .map(|tag| scope.spawn(move || world.recv(1 - world.rank(), tag, &mut [0u8])));
            thread::sleep(Duration::from_millis(20));
            play(world, 0, 2_000)?;
            thread::sleep(Duration::from_millis(if world.rank() == 0 { 50 } else { 0 }));
            for (tag, sleeper) in (10..).zip(sleepers) {
                world.send(1 - world.rank(), tag, &[1u8])?;
                assert_eq!(sleeper.join().unwrap()?.tag, tag);
            }
            Ok(())
        })
    });
}

#[test]
fn threads_run_collectives_on_communicators_of_their_own() {
    job(3).run(|world| {
        let comms = [world.duplicate()?, world.duplicate()?, world.duplicate()?];
        thread::scope(|scope| {
            for (base, comm) in comms.iter().enumerate() {
                scope.spawn(move || {
                    for round in 0..300 {
                        let mut sum = [0];
                        comm.allreduce(&[base + round + comm.rank()], &mut sum, weir::Op::Sum)
                            .unwrap();
                        assert_eq!(sum, [3 * (base + round) + 3]);
                    }
                });
            }
        });
        Ok(())
    });
}

#[test]
fn a_thread_that_outlives_the_job_gets_an_error() {
    let (sender, receiver) = std::sync::mpsc::channel();
    weir::run(|world| {
        thread::spawn(move || sender.send(world.recv(0, 0, &mut [0u8])));
        thread::sleep(Duration::from_millis(20));
        Ok(())
    });
    assert_eq!(receiver.recv().unwrap().unwrap_err().kind(), &weir::ErrorKind::ShutDown);
}
