//! Which cores a rank runs on.
//!
//! A rank is moved to a core of its own, and then gets its whole inherited mask back. A busy thread
//! stays where it is put, so this gains what binding would. But the kernel remains free to move it,
//! so a second job or a rank's own threads are never crowded onto one core while others idle.

use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

use super::Position;

/// A yield that takes this long has let another thread run.
const YIELD_TAKEN: Duration = Duration::from_micros(3);

pub struct Placement {
    /// The host has more ranks than the mask and the quota have cores, so spinning only delays them.
    pub is_crowded: bool,
    position: Position,
    joining_thread: ThreadId,
}

impl Placement {
    pub fn new(position: Position) -> Self {
        let ranks = position.local_size as usize;
        let is_crowded =
            ranks > 1 && thread::available_parallelism().is_ok_and(|cores| cores.get() < ranks);
        Self { is_crowded, position, joining_thread: thread::current().id() }
    }

    pub fn move_to_own_core(&self) {
        let (2.., Ok(allowed)) = (self.position.local_size, sched_getaffinity(None)) else {
            return;
        };
        let mut cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).cycle();
        if let Some(core) =
            cores.nth(self.position.local_rank as usize).filter(|&core| core != sched_getcpu())
        {
            let mut own = CpuSet::new();
            own.set(core);
            // A sandbox may forbid this, and then the rank stays where it is.
            let _ = sched_setaffinity(None, &own).and_then(|()| sched_setaffinity(None, &allowed));
        }
    }

    /// The kernel likes to wake a rank on its waker's core, and is slow to part two that keep
    /// yielding to each other. So a rank that finds itself sharing goes back to its own.
    pub fn yield_core(&self) {
        let before = (!self.is_crowded).then(Instant::now);
        thread::yield_now();
        if before.is_some_and(|before| before.elapsed() > YIELD_TAKEN)
            && thread::current().id() == self.joining_thread
        {
            self.move_to_own_core();
        }
    }
}
