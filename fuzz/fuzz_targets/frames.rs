//! Any frames into an engine that has requests outstanding. It may expel their sender, but must
//! never panic, exceed its budget, write outside a buffer, or keep a request for a lost peer.
#![no_main]

use std::panic::Location;

use arbitrary::Arbitrary;
use fastrand::Rng;
use weir_btl::simulated::{Conditions, Network};
use weir_btl::{GRAIN, HEAD_MAX, Peer, Sink, WHOLE_BODY_MAX};
use weir_pml::{CREDIT_BYTES, Context, Lane, Matched, Mode, Pattern, Pml, Route, Signature, Tag};
use weir_sim::{Layout, Process, Transfer, noise};

const PEERS: [Peer; 2] = [Peer(0), Peer(1)];
const ME: Peer = Peer(2);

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
    /// Begins a frame, or delivers more of the one that is under way.
    Deliver {
        from: bool,
        head: [Word; HEAD_MAX / 4],
        words: u8,
        body_len: Word,
        grains: u8,
    },
    Send {
        to: Wanted,
        len: u16,
        is_synchronous: bool,
    },
    Receive {
        wanted: Wanted,
        capacity: u8,
    },
    Probe(Wanted),
    ProbeMatched(Wanted),
    ReceiveMatched {
        capacity: u8,
    },
    Retire(u8),
    Write,
    Stall,
    Lose(bool),
}

fn peer(which: bool) -> Peer {
    PEERS[usize::from(which)]
}

struct Victim {
    pml: Pml,
    network: Network,
    /// Takes whatever the victim writes, so that its links drain.
    drain: Pml,
    transfers: Vec<Transfer>,
    set_aside: Vec<Matched>,
    /// What is left of the body that each peer has under way.
    undelivered: [usize; 2],
}

impl Victim {
    fn take(&mut self, step: Step) {
        let (Self { pml, network, transfers, .. }, site) = (&mut *self, Location::caller());
        match step {
            Step::Deliver { from, head, words, body_len, grains } => {
                let head = &head.map(Word::bytes)[..usize::from(words) % (head.len() + 1)];
                let body_len = u32::from_ne_bytes(body_len.bytes()) as usize;
                self.deliver(
                    peer(from),
                    head.as_flattened(),
                    body_len,
                    usize::from(grains) * GRAIN,
                );
            }
            Step::Send { to, len, is_synchronous } => {
                let (peer, tag) = (peer(to.source.is_some()), Tag(to.tag.is_some().into()));
                let route = Route { context: to.context(), peer, tag, signature: Signature(0) };
                let mode = if is_synchronous { Mode::Synchronous } else { Mode::Standard };
                let process = &mut Process { me: ME, pml, port: network.port(ME) };
                let data = noise(0, usize::from(len) % 1024);
                transfers.push(Transfer::send(process, route, data, mode, Layout::Packed));
            }
            Step::Receive { wanted, capacity } => {
                let (pattern, capacity) = (wanted.pattern(), capacity.into());
                transfers.push(Transfer::receive(pml, pattern, capacity, Layout::Contiguous));
            }
            Step::Probe(wanted) => drop(pml.probe(wanted.pattern(), site)),
            Step::ProbeMatched(wanted) => {
                self.set_aside
                    .extend(self.pml.probe_matched(wanted.pattern(), site).ok().flatten());
            }
            Step::ReceiveMatched { capacity } => {
                let receive =
                    |it| Transfer::matched(&mut self.pml, it, capacity.into(), Layout::Packed);
                self.transfers.extend(self.set_aside.pop().map(receive));
            }
            Step::Retire(which) if !transfers.is_empty() => {
                let transfer = transfers.swap_remove(usize::from(which) % transfers.len());
                if transfer.is_done(pml) {
                    drop(transfer.finish(pml));
                } else {
                    transfers.extend(transfer.cancel(pml).err());
                }
            }
            Step::Retire(_) => {}
            Step::Write => {
                pml.write(&mut network.port(ME));
                while let Some(reader) = self.network.next_turn() {
                    while self.network.poll(reader, &mut self.drain) {}
                }
            }
            Step::Stall => pml.stall(),
            Step::Lose(which) => pml.lose(peer(which)),
        }
    }

    /// Keeps to the rules that a transport keeps, whatever the peer wrote.
    fn deliver(&mut self, from: Peer, head: &[u8], body_len: usize, piece_max: usize) {
        let left = &mut self.undelivered[from.0 as usize];
        if *left == 0 {
            let len = if body_len <= WHOLE_BODY_MAX { body_len } else { body_len.min(piece_max) };
            *left = body_len - len;
            self.pml.frame(from, head, body_len, noise(0, len));
            return;
        }
        let piece = noise(0, piece_max.max(GRAIN).min(*left));
        *left -= piece.len();
        match self.pml.landing(from) {
            Some(landing) if head.is_empty() => {
                landing[..piece.len()].copy_from_slice(piece);
                self.pml.landed(from, piece.len())
            }
            _ => self.pml.piece(from, piece),
        };
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<Step>)| {
    let (budget, steps) = (usize::from(input.0) * CREDIT_BYTES, input.1);
    let conditions = Conditions { link_pieces: 3, body_pieces: 2, delay_max: 1, lag_max: 1 };
    let mut victim = Victim {
        pml: Pml::new(budget, 3),
        network: Network::new(3, conditions, Rng::with_seed(0)),
        drain: Pml::new(0, 3),
        transfers: vec![],
        set_aside: vec![],
        undelivered: [0; 2],
    };
    for step in steps {
        victim.take(step);
        assert!(victim.pml.usage().stored_bytes <= budget);
    }
    [false, true].into_iter().for_each(|which| victim.take(Step::Lose(which)));
    for _ in 0..victim.set_aside.len() {
        victim.take(Step::ReceiveMatched { capacity: 9 });
    }
    for _ in 0..victim.transfers.len() {
        victim.take(Step::Retire(0));
    }
    assert_eq!(victim.pml.usage().requests, 0);
});
