//! Which cores a rank runs on.

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::Position;

/// Whether this host's ranks outnumber the cores that the affinity mask and the quota allow.
pub fn is_crowded(position: Position) -> bool {
    position.local_size > 1
        && std::thread::available_parallelism()
            .is_ok_and(|cores| cores.get() < position.local_size as usize)
}

/// Spreads a host's ranks over the inherited mask, and then gives the whole mask back.
///
/// A busy thread stays where it is put, so this gains what binding would. But the kernel remains
/// free to move it, so a second job or a rank's own threads are never crowded onto one core.
pub fn move_to_own_core(position: Position) {
    let Ok(allowed) = sched_getaffinity(None) else { return };
    let cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    if let (2.., Some(core)) =
        (position.local_size, cores.cycle().nth(position.local_rank as usize))
    {
        let mut own = CpuSet::new();
        own.set(core);
        // A sandbox may forbid this, and then the rank stays where it is.
        let _ = sched_setaffinity(None, &own).and_then(|()| sched_setaffinity(None, &allowed));
    }
}
