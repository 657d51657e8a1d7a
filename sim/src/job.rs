//! Engines on a network, driven and put to sleep as the real runtime does.

use fastrand::Rng;
use weir_btl::Peer;
use weir_btl::simulated::{Conditions, Network, Port};
use weir_pml::Pml;

/// Enough for a flood from ten thousand ranks.
const SETTLING_TURNS_MAX: u64 = 10_000_000;

/// What a rank's code can reach.
pub struct Process<'a> {
    /// Which rank it is.
    pub me: Peer,
    /// Its engine.
    pub pml: &'a mut Pml,
    /// Its links.
    pub port: Port<'a>,
}

/// What a rank does after a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// It goes on by itself, and makes progress only now and then.
    Computing,
    /// It makes progress, and sleeps when there is none to make.
    Waiting,
    /// It dies.
    Dying,
}

/// The code of every rank.
pub trait Program {
    /// Gives one rank a turn.
    fn resume(&mut self, process: &mut Process) -> Activity;
}

impl<F: FnMut(&mut Process) -> Activity> Program for F {
    fn resume(&mut self, process: &mut Process) -> Activity {
        self(process)
    }
}

struct Rank {
    pml: Pml,
    budget: usize,
    /// When it will stall, if it has nothing to do until then.
    stalls_at: Option<u64>,
}

/// Some ranks and their network.
pub struct Job {
    ranks: Vec<Rank>,
    network: Network,
    random: Rng,
    /// How long a rank waits in vain before it stalls.
    patience: u64,
    turns: u64,
}

impl Job {
    /// A rank for each budget, under conditions that `random` picks.
    pub fn new(budgets: &[usize], random: &mut Rng) -> Self {
        let size = budgets.len() as u32;
        let rank = |&budget| Rank { pml: Pml::new(budget, size), budget, stalls_at: None };
        Self {
            ranks: budgets.iter().map(rank).collect(),
            network: Network::new(size, Conditions::random(random), random.fork()),
            patience: [0, 0, 30, 1000][random.usize(..4)],
            random: random.fork(),
            turns: 0,
        }
    }

    /// Runs until every rank sleeps and nothing is on its way.
    ///
    /// # Panics
    ///
    /// If that takes more than `turns_max`, or an engine exceeds its budget or expels a peer.
    pub fn run(&mut self, program: &mut impl Program, turns_max: u64) {
        self.run_from((0..self.ranks.len() as u32).map(Peer), program, turns_max);
    }

    /// Runs with every rank waiting, to finish what was started between runs.
    pub fn settle(&mut self) {
        self.run(&mut |_: &mut Process| Activity::Waiting, SETTLING_TURNS_MAX);
    }

    /// As [`run`](Self::run), but only the ranks in `awake` are woken at the start.
    pub fn run_from(
        &mut self,
        awake: impl IntoIterator<Item = Peer>,
        program: &mut impl Program,
        turns_max: u64,
    ) {
        awake.into_iter().for_each(|rank| self.network.wake(rank));
        let deadline = self.turns + turns_max;
        while let Some(me) = self.network.next_turn() {
            self.turns += 1;
            assert!(self.turns <= deadline, "livelock: still busy after {turns_max} turns");
            match program.resume(&mut self.process(me)) {
                Activity::Computing => self.compute(me),
                Activity::Waiting => self.wait(me),
                Activity::Dying => self.network.kill(me),
            }
        }
    }

    /// A rank, to act as between runs.
    pub fn process(&mut self, me: Peer) -> Process<'_> {
        Process { me, pml: &mut self.ranks[me.0 as usize].pml, port: self.network.port(me) }
    }

    fn compute(&mut self, me: Peer) {
        if self.random.u8(..3) == 0 {
            self.progress(me);
        }
        self.stay_awake(me);
    }

    fn wait(&mut self, me: Peer) {
        if self.progress(me) {
            return self.stay_awake(me);
        }
        let (rank, now) = (&mut self.ranks[me.0 as usize], self.network.now());
        if rank.stalls_at.is_none() && self.patience > 0 {
            self.network.set_alarm(me, self.patience);
        }
        if now >= *rank.stalls_at.get_or_insert(now + self.patience) {
            rank.pml.stall();
            if self.progress(me) {
                self.stay_awake(me);
            }
        }
    }

    fn stay_awake(&mut self, me: Peer) {
        self.ranks[me.0 as usize].stalls_at = None;
        self.network.wake(me);
    }

    fn progress(&mut self, me: Peer) -> bool {
        let Rank { pml, budget, .. } = &mut self.ranks[me.0 as usize];
        let mut received = self.network.poll(me, pml);
        while let Some(peer) = self.network.next_loss(me) {
            // As in the runtime, this counts even if an earlier poll met the link's end.
            received = true;
            pml.lose(peer);
        }
        if received {
            assert_eq!(pml.next_violator(), None, "{me:?} expelled an honest peer");
            assert!(pml.usage().stored_bytes <= *budget, "{me:?} is over its budget");
        }
        received | (pml.wants_to_write() && pml.write(&mut self.network.port(me)))
    }
}
