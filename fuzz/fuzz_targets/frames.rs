//! Any frames into an engine that has requests outstanding. It may expel their sender, but must
//! never panic, exceed its budget, write outside a buffer, or keep a request for a lost peer.
//!
//! Blind frames get their sender expelled at once. So two real engines talk, which reaches every
//! state of the protocol, and the fuzzer alters their frames and forges others between them.
#![no_main]

use std::panic::Location;

use arbitrary::Arbitrary;
use fastrand::Rng;
use weir_btl::simulated::{Conditions, Network};
use weir_btl::{HEAD_MAX, Next, Peer, Sink};
use weir_pml::{CREDIT_BYTES, Context, Lane, Matched, Mode, Pattern, Pml, Route, Signature, Tag};
use weir_sim::{Layout, Process, Transfer, noise};

const PEERS: [Peer; 2] = [Peer(0), Peer(1)];
const WORDS: usize = HEAD_MAX / 4;

/// Ids, tags and counts are mostly small, so a head is too.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Word {
    Zero,
    Small(u8),
    Any(u32),
}

impl Word {
    fn bytes(self) -> [u8; 4] {
        match self {
            Self::Zero => [0; 4],
            Self::Small(value) => u32::from(value % 16).to_ne_bytes(),
            Self::Any(value) => value.to_ne_bytes(),
        }
    }
}

#[derive(Arbitrary, Clone, Copy, Debug)]
struct Wanted {
    is_collective: bool,
    source: Option<bool>,
    tag: Option<bool>,
}

impl Wanted {
    fn context(self) -> Context {
        Context::new(0, if self.is_collective { Lane::Collective } else { Lane::PointToPoint })
    }

    fn pattern(self) -> Pattern {
        Pattern::new(self.context(), self.source.map(peer), self.tag.map(|tag| Tag(tag.into())))
    }
}

#[derive(Arbitrary, Debug)]
enum Step {
    Send { to: Wanted, len: u16, is_synchronous: bool },
    Receive { wanted: Wanted, capacity: u8 },
    Probe(Wanted),
    ProbeMatched(Wanted),
    ReceiveMatched { capacity: u8 },
    Retire(u8),
    Stall,
    Forge { from: bool, head: [Word; WORDS], words: u8, body_len: u8 },
    Alter(Alteration),
}

/// Replaces a word in the head of a frame to come.
#[derive(Arbitrary, Clone, Copy, Debug)]
struct Alteration {
    frames_before: u8,
    position: u8,
    word: Word,
}

fn peer(which: bool) -> Peer {
    PEERS[usize::from(which)]
}

struct Rank {
    me: Peer,
    pml: Pml,
    transfers: Vec<Transfer>,
    set_aside: Vec<Matched>,
    alteration: Option<Alteration>,
    /// What is left of the body that each peer has under way. No frame can begin inside it.
    undelivered: [usize; 2],
}

impl Sink for Rank {
    fn frame(&mut self, from: Peer, head: &[u8], body_len: usize, first: &[u8]) -> Next {
        let mut head = head.to_vec();
        if let Some(Alteration { position, word, .. }) =
            self.alteration.take_if(|it| it.frames_before % 8 == 0)
        {
            let at = usize::from(position) * 4 % head.len();
            head[at..][..4].copy_from_slice(&word.bytes());
        }
        self.alteration.iter_mut().for_each(|it| it.frames_before -= 1);
        self.undelivered[from.0 as usize] = body_len - first.len();
        self.pml.frame(from, &head, body_len, first)
    }

    fn piece(&mut self, from: Peer, piece: &[u8]) -> Next {
        self.undelivered[from.0 as usize] -= piece.len();
        self.pml.piece(from, piece)
    }

    fn landing(&mut self, from: Peer) -> Option<&mut [u8]> {
        self.pml.landing(from)
    }

    fn landed(&mut self, from: Peer, len: usize) -> Next {
        self.undelivered[from.0 as usize] -= len;
        self.pml.landed(from, len)
    }
}

impl Rank {
    fn take(&mut self, step: Step, network: &mut Network) {
        let (Self { me, pml, transfers, set_aside, alteration, undelivered }, site) =
            (&mut *self, Location::caller());
        match step {
            Step::Send { to, len, is_synchronous } => {
                let (peer, tag) = (peer(to.source.is_some()), Tag(to.tag.is_some().into()));
                let route = Route { context: to.context(), peer, tag, signature: Signature(0) };
                let mode = if is_synchronous { Mode::Synchronous } else { Mode::Standard };
                let process = &mut Process { me: *me, pml, port: network.port(*me) };
                let data = noise(0, usize::from(len) % 1024);
                transfers.push(Transfer::send(process, route, data, mode, Layout::Packed));
            }
            Step::Receive { wanted, capacity } => {
                let (pattern, capacity) = (wanted.pattern(), usize::from(capacity) * 3);
                transfers.push(Transfer::receive(pml, pattern, capacity, Layout::Contiguous));
            }
            Step::Probe(wanted) => drop(pml.probe(wanted.pattern(), site)),
            Step::ProbeMatched(wanted) => {
                set_aside.extend(pml.probe_matched(wanted.pattern(), site).ok().flatten());
            }
            Step::ReceiveMatched { capacity } => {
                let receive = |it| Transfer::matched(pml, it, capacity.into(), Layout::Packed);
                transfers.extend(set_aside.pop().map(receive));
            }
            Step::Retire(which) if !transfers.is_empty() => {
                let transfer = transfers.swap_remove(usize::from(which) % transfers.len());
                if transfer.is_done(pml) {
                    drop(transfer.finish(pml));
                } else {
                    transfers.extend(transfer.cancel(pml).err());
                }
            }
            Step::Stall => pml.stall(),
            Step::Forge { from, head, words, body_len } if undelivered[usize::from(from)] == 0 => {
                let head = &head.map(Word::bytes)[..usize::from(words) % (WORDS + 1)];
                let body = noise(0, body_len.into());
                pml.frame(peer(from), head.as_flattened(), body.len(), body);
            }
            Step::Alter(next) => *alteration = Some(next),
            Step::Retire(_) | Step::Forge { .. } => {}
        }
    }

    fn progress(&mut self, network: &mut Network) {
        while network.next_turn().is_some() {}
        network.poll(self.me, self);
        self.pml.write(&mut network.port(self.me));
    }

    /// Loses every peer, after which every request must end.
    fn close(mut self, network: &mut Network) {
        PEERS.into_iter().for_each(|peer| self.pml.lose(peer));
        for _ in 0..self.set_aside.len() {
            self.take(Step::ReceiveMatched { capacity: 9 }, network);
        }
        for _ in 0..self.transfers.len() {
            self.take(Step::Retire(0), network);
        }
        assert_eq!(self.pml.usage().requests, 0);
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(bool, Step)>)| {
    let (budget, steps) = (usize::from(input.0 % 32) * CREDIT_BYTES, input.1);
    let conditions = Conditions { link_pieces: 3, body_pieces: 2, delay_max: 1, lag_max: 1 };
    let mut network = Network::new(2, conditions, Rng::with_seed(0));
    let mut ranks = PEERS.map(|me| Rank {
        me,
        pml: Pml::new(budget, 2),
        transfers: vec![],
        set_aside: vec![],
        alteration: None,
        undelivered: [0; 2],
    });
    for (which, step) in steps {
        ranks[usize::from(which)].take(step, &mut network);
        for rank in &mut ranks {
            rank.progress(&mut network);
            assert!(rank.pml.usage().stored_bytes <= budget);
        }
    }
    ranks.into_iter().for_each(|rank| rank.close(&mut network));
});
