//! The random program of a seed.
//!
//! Its ranks act blindly, so it often deadlocks. Whenever everything has stopped, the oracle checks
//! that MPI allows that; then the ranks give up their waits and go on. A correct program is one
//! whose stops MPI never allows, so this shows that every correct program finishes.

mod history;
mod oracle;
mod rank;
mod scenario;

use fastrand::Rng;
use weir_btl::Peer;
use weir_pml::{Lane, Usage};

use self::history::History;
use self::rank::Rank;
use self::scenario::Scenario;
use crate::job::{Job, Process};

/// Far more than the longest scenario takes.
const TURNS_MAX: u64 = 1_000_000;

/// A lane with more credit than this takes too long to fill.
const FILLED_CREDITS_MAX: usize = 200;

/// Runs the program of `seed`, and prints each of its steps if `trace`.
///
/// # Panics
///
/// If the engine breaks a promise. It then prints the command that replays the seed.
pub fn simulate(seed: u64, trace: bool) {
    let _replay = Replay(seed);
    let mut random = Rng::with_seed(seed);
    let scenario = Scenario::random(&mut random);
    if trace {
        println!("{scenario:#?}");
    }
    let mut world = World {
        job: Job::new(&scenario.budgets, &mut random),
        ranks: scenario.peers().map(|me| Rank::new(me, &scenario, random.fork())).collect(),
        history: History::new(scenario.budgets.len(), trace),
        scenario: &scenario,
    };
    world.run_programs();
    world.drain();
    world.fill_a_lane(&mut random);
    world.drain();
    world.check_end();
}

struct Replay(u64);

impl Drop for Replay {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let seed = self.0;
            eprintln!(
                "seed {seed} fails: cargo run -p weir-sim -- --from {seed} --seeds 1 --trace"
            );
        }
    }
}

struct World<'a> {
    scenario: &'a Scenario,
    job: Job,
    ranks: Vec<Rank<'a>>,
    history: History,
}

impl World<'_> {
    /// Runs until everything stops, and checks that it may.
    fn settle(&mut self) {
        let Self { job, ranks, history, scenario } = self;
        let mut program =
            |process: &mut Process| ranks[process.me.0 as usize].resume(process, history);
        job.run(&mut program, TURNS_MAX);
        history.trace(format_args!("everything has stopped"));
        let collecting = ranks.iter().any(Rank::has_collectives_left);
        for rank in ranks.iter().filter(|rank| history.is_alive(rank.me)) {
            oracle::check_stop(history, rank.me, rank.awaited_probe());
            for lane in [Lane::PointToPoint, Lane::Collective] {
                if lane == Lane::PointToPoint || !collecting {
                    oracle::check_buffering(
                        history,
                        rank.me,
                        lane,
                        scenario.credits(rank.me, lane),
                    );
                }
            }
        }
    }

    fn run_programs(&mut self) {
        self.settle();
        while self.ranks.iter_mut().map(Rank::give_up_waiting).filter(|&gave| gave).count() > 0 {
            self.settle();
        }
    }

    /// Withdraws the receives that are left, and receives every message that is.
    fn drain(&mut self) {
        for step in [Rank::withdraw_receives, Rank::receive_the_rest] {
            for rank in &mut self.ranks {
                if self.history.is_alive(rank.me) {
                    step(rank, &mut self.job.process(rank.me), &mut self.history);
                }
            }
            self.settle();
        }
    }

    /// Sends one rank all that it should be able to store, which it cannot if credit has leaked.
    fn fill_a_lane(&mut self, random: &mut Rng) {
        let living = Vec::from_iter(self.scenario.peers().filter(|&me| self.history.is_alive(me)));
        let lane = if random.u8(..4) == 0 { Lane::Collective } else { Lane::PointToPoint };
        let Some(&to) = random.choice(&living) else { return };
        let mut credits = self.scenario.credits(to, lane);
        while (1..=FILLED_CREDITS_MAX).contains(&credits) {
            let (from, cost): (Peer, _) =
                (living[random.usize(..living.len())], random.usize(1..=credits));
            let process = &mut self.job.process(from);
            self.ranks[from.0 as usize].send_costing(process, &mut self.history, to, lane, cost);
            credits -= cost;
        }
        self.settle();
    }

    fn check_end(&mut self) {
        for rank in &self.ranks {
            oracle::check_order(&self.history, rank.me);
            if self.history.is_alive(rank.me) {
                rank.check_collectives();
                oracle::check_delivery(&self.history, rank.me);
                let usage = self.job.process(rank.me).pml.usage();
                assert_eq!(usage, Usage::default(), "{:?} has leaked", rank.me);
            }
        }
    }
}
