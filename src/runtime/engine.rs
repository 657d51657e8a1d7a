//! All that the lock guards, and the one progress loop.

use weir_btl::Scope;
use weir_coll::Execution;
use weir_pml::{Pml, Request};

use super::router::Router;
use super::waiters::Waiters;
use crate::Stats;
use crate::config::TransportKind;

/// The memory of a request that nobody will wait for.
pub type Keepsake = Box<dyn Send>;

pub struct Engine {
    pub pml: Pml,
    pub router: Router,
    pub waiters: Waiters,

    /// Collectives' state machines that are not in use.
    #[expect(clippy::vec_box, reason = "a caller takes one out for every collective")]
    pub executions: Vec<Box<Execution>>,
    /// Requests that nobody will wait for, and how many there were after the last sweep.
    orphans: Vec<(Request, Keepsake)>,
    orphans_kept: usize,
    /// How many communicators this rank has named.
    pub communicators_named: u64,
    /// How many polls in a row have achieved nothing.
    pub fruitless_polls: u32,
    pub is_closed: bool,
}

impl Engine {
    pub fn new(pml: Pml, router: Router) -> Self {
        Self {
            pml,
            router,
            waiters: Waiters::default(),
            executions: vec![Box::default()],
            orphans: vec![],
            orphans_kept: 0,
            communicators_named: 0,
            fruitless_polls: 0,
            is_closed: false,
        }
    }

    /// One turn of the loop. Says whether anything was achieved.
    ///
    /// Frames are handled by `pml`, which cannot reach `router` from there, so this cannot recurse.
    #[inline(always)]
    pub fn progress(&mut self, scope: Scope) -> bool {
        self.router.poll(scope, &mut self.pml) | self.write()
    }

    #[inline(always)]
    pub fn write(&mut self) -> bool {
        self.pml.wants_to_write() && self.pml.write(&mut self.router)
    }

    /// Wakes the parked callers whose wait may be over.
    #[inline(always)]
    pub fn wake_ready(&mut self) {
        self.waiters.wake_ready(&self.pml);
    }

    /// A turn that leaves nothing out: new links, lost links, and every peer.
    #[inline(never)]
    pub fn full_progress(&mut self) -> bool {
        let changed = self.router.service(|peer| self.pml.lose(peer));
        let achieved = self.progress(Scope::All);
        while let Some(peer) = self.pml.next_violator() {
            self.router.give_up(
                peer,
                "it broke the protocol: do all ranks use the same version of weir?".into(),
            );
        }
        self.router.flush();
        if self.router.directory.has_farewells() {
            self.waiters.wake_all();
        }
        changed | achieved
    }

    /// Keeps `memory` until `request` ends. Returns memory that is no longer needed, which the
    /// caller must drop once it has unlocked.
    #[must_use]
    pub fn adopt(&mut self, request: Request, memory: Keepsake) -> Vec<Keepsake> {
        self.orphans.push((request, memory));
        // Sweeping only when the list has doubled keeps the cost for each request constant.
        if self.orphans.len() <= 2 * self.orphans_kept {
            return vec![];
        }
        let ended = self.orphans.extract_if(.., |(request, _)| self.pml.is_done(*request));
        let (requests, unneeded): (Vec<_>, _) = ended.unzip();
        requests.into_iter().for_each(|request| _ = self.pml.finish(request));
        self.orphans_kept = self.orphans.len();
        unneeded
    }

    /// Stops for good. No request's memory is touched after this.
    pub fn close(&mut self) {
        self.is_closed = true;
        self.router.close();
        self.waiters.wake_all();
    }

    pub fn stats(&self) -> Stats {
        let (retries, usage) = (self.pml.retries(), self.pml.usage());
        Stats {
            progress_depth_max: self.router.depth_max,
            retries_for_credit: retries.no_credit,
            retries_for_room: retries.link_full,
            stored_messages: usage.stored_messages,
            stored_bytes: usage.stored_bytes,
            requests: usage.requests,
            shm_peers: self.router.peers_through(TransportKind::Shm),
            tcp_peers: self.router.peers_through(TransportKind::Tcp),
        }
    }
}
