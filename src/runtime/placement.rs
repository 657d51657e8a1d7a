//! Which cores a rank runs on.
//!
//! A host's ranks each have a share of the inherited mask. A thread is moved into its rank's share,
//! and then gets the whole mask back. A busy thread stays where it is put, so this gains what
//! binding would. But the kernel remains free to move it, so a second job or a rank's own threads
//! are never crowded onto one core while others idle.

use std::thread;
use std::time::{Duration, Instant};

use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

use super::Position;

/// A yield that takes this long has let another thread run.
const YIELD_TAKEN: Duration = Duration::from_micros(2);

/// Who else wants a rank's cores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    /// Nobody, at the last yield.
    Alone,
    /// Some thread did, at the last yield.
    Shared,
    /// The host has more ranks than the mask and the quota have cores.
    Crowded,
}

impl Company {
    pub fn at_start(position: Position) -> Self {
        let ranks = position.local_size as usize;
        let is_crowded =
            ranks > 1 && thread::available_parallelism().is_ok_and(|cores| cores.get() < ranks);
        if is_crowded { Self::Crowded } else { Self::Alone }
    }

    /// Yields the core, and returns what that showed.
    pub fn yield_core(self, position: Position) -> Self {
        let before = (self != Self::Crowded).then(Instant::now);
        thread::yield_now();
        match before {
            None => Self::Crowded,
            Some(before) if before.elapsed() < YIELD_TAKEN => Self::Alone,
            Some(_) => {
                // The kernel likes to wake a rank on its waker's core, and is slow to part two
                // that keep yielding to each other.
                move_to_own_cores(position);
                Self::Shared
            }
        }
    }
}

/// Moves the calling thread into its rank's share, unless it is there.
pub fn move_to_own_cores(Position { local_rank, local_size, .. }: Position) {
    let (2.., Ok(allowed)) = (local_size, sched_getaffinity(None)) else { return };
    let (cores, mut own) = (allowed.count(), CpuSet::new());
    let (first, share) = (local_rank * cores / local_size, (cores / local_size).max(1));
    let all = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    all.skip(first as usize).take(share as usize).for_each(|core| own.set(core));
    if !own.is_set(sched_getcpu()) {
        // A sandbox may forbid this, and then the thread stays where it is.
        let _ = sched_setaffinity(None, &own).and_then(|()| sched_setaffinity(None, &allowed));
    }
}
