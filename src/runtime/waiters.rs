//! The threads that are waiting for the engine.

use std::thread::{self, Thread};

use weir_btl::{Peer, Scope};
use weir_pml::{Pml, Request};

/// What a caller is waiting for.
#[derive(Clone, Copy, Debug)]
pub enum Awaited {
    /// The end of this request.
    Request(Request),
    /// Anything at all, most likely from this peer.
    News(Option<Peer>),
    /// A word from the launcher, which is too slow to be worth spinning for.
    Launcher,
}

impl Awaited {
    #[inline]
    pub fn scope(self, pml: &Pml) -> Scope {
        let peer = match self {
            Self::Request(request) => pml.awaited(request).0,
            Self::News(peer) => peer,
            Self::Launcher => None,
        };
        peer.map_or(Scope::All, Scope::Peer)
    }
}

/// Whether a thread is asleep on the transports' descriptors. Only one ever is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Lookout {
    #[default]
    Nobody,
    Asleep,
    /// Another thread has used the engine since it fell asleep, and has told it to wake.
    Relieved,
}

#[derive(Default)]
pub struct Waiters {
    pub lookout: Lookout,
    /// How many callers have let go of the lock only to yield their core, and will poll again.
    pub yielding: u32,
    /// Callers that sleep until whoever is polling wakes them.
    parked: Vec<(Thread, Awaited)>,
    news_seen: u64,
}

impl Waiters {
    #[inline]
    pub fn any_parked(&self) -> bool {
        !self.parked.is_empty()
    }

    pub fn add_current(&mut self, awaited: Awaited) {
        self.parked.push((thread::current(), awaited));
    }

    pub fn remove_current(&mut self) {
        let current = thread::current().id();
        self.parked.retain(|(thread, _)| thread.id() != current);
    }

    #[inline]
    pub fn wake_ready(&mut self, pml: &Pml) {
        if self.any_parked() && std::mem::replace(&mut self.news_seen, pml.news()) != pml.news() {
            self.wake_if(
                |awaited| !matches!(awaited, Awaited::Request(request) if !pml.is_done(request)),
            );
        }
    }

    pub fn wake_all(&mut self) {
        self.wake_if(|_| true);
    }

    #[inline(never)]
    fn wake_if(&mut self, is_over: impl Fn(Awaited) -> bool) {
        self.parked
            .extract_if(.., |(_, awaited)| is_over(*awaited))
            .for_each(|(thread, _)| thread.unpark());
    }
}
