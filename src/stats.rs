//! What a rank can say about itself.

/// Counters since this rank started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The most calls of the progress loop that have been on the stack at once.
    pub progress_depth_max: u32,
    /// How often a message had to stay here because its receiver had given no credit for it.
    pub retries_for_credit: u64,
    /// How often a link had no room, or was not up yet.
    pub retries_for_room: u64,
    /// Messages that have arrived and have no receive yet.
    pub stored_messages: usize,
    /// The part of the budget that they take.
    pub stored_bytes: usize,
    /// Operations that have been started and not finished.
    pub requests: usize,
    /// The peers that are reached through shared memory.
    pub shm_peers: usize,
    /// The peers that are reached through TCP.
    pub tcp_peers: usize,
}

impl Stats {
    /// How often anything was told to retry later.
    pub fn retries(&self) -> u64 {
        self.retries_for_credit + self.retries_for_room
    }
}
