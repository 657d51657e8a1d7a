//! How two processes come to map each other's segments.
//!
//! One knocks. The other answers with an offer of its segment, and gets an offer in return. So a
//! segment goes only to an address that has just shown the job's key and our own user.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};

use bytemuck::{Pod, Zeroable};
use weir_btl::{Identity, LinkEvent, Peer, PeerName, PeerTable, Proof};

use crate::doorbell::LINKS_MAX;
use crate::link::Link;
use crate::ring::{Ring, Writer};
use crate::segment::{Mapped, PeerSegment, Segment};
use crate::socket::{Address, Socket};

/// One call takes no more datagrams than this, so that a stranger's flood cannot keep it.
const DATAGRAMS_A_CALL: usize = 256;

const KNOCK: u32 = 1;
const OFFER: u32 = 2;
const REFUSAL: u32 = 3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Statement {
    kind: u32,
    speaker: [u8; PeerName::BYTES],
    addressee: [u8; PeerName::BYTES],
    from: Address,
    to: Address,
    /// An offer's link number, and the size of its ring.
    link: u32,
    slots: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Greeting {
    statement: Statement,
    proof: Proof,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    OwesKnock,
    Knocked,
    OwesOffer,
    Offered,
}

/// A link that is not up yet.
struct Opening {
    peer: Peer,
    name: [u8; PeerName::BYTES],
    address: Address,
    stage: Stage,
    /// Our link number for the peer, and our ring.
    ours: Option<(usize, Writer<Mapped<Ring>>)>,
    /// Its link number for us, and its segment.
    theirs: Option<(usize, PeerSegment)>,
}

/// How an attempt at a link ended.
pub enum Outcome {
    Up(usize, Box<Link>),
    Failed(LinkEvent),
}

pub struct Handshakes {
    identity: Identity,
    pub socket: Socket,
    segment: Segment,
    slots: u32,
    links: usize,
    openings: Vec<Opening>,
    outcomes: Vec<Outcome>,
}

impl Handshakes {
    pub fn new(identity: Identity, segment: Segment, slots: u32) -> io::Result<Self> {
        Ok(Self {
            identity,
            socket: Socket::bind()?,
            segment,
            slots,
            links: 0,
            openings: vec![],
            outcomes: vec![],
        })
    }

    pub fn knock(&mut self, peer: Peer, name: PeerName, card: &[u8]) {
        let Ok(address) = card.try_into() else {
            let cause = "its shared-memory address is garbled".to_owned();
            return self.outcomes.push(Outcome::Failed(LinkEvent::Unreachable(peer, cause)));
        };
        self.opening(peer, name.to_bytes(), address);
        self.send_owed();
    }

    pub fn has_outcomes(&self) -> bool {
        !self.outcomes.is_empty()
    }

    /// Whether a peer's socket was too full to take a greeting. Nothing tells us when it drains.
    pub fn must_retry(&self) -> bool {
        self.openings
            .iter()
            .any(|opening| matches!(opening.stage, Stage::OwesKnock | Stage::OwesOffer))
    }

    /// Empties the socket, and takes each handshake as far as it can go.
    pub fn advance(&mut self, peers: &PeerTable, is_up: impl Fn(Peer) -> bool) -> Vec<Outcome> {
        let mut greeting = Greeting::zeroed();
        for _ in 0..DATAGRAMS_A_CALL {
            let Some(datagram) = self.socket.receive(bytemuck::bytes_of_mut(&mut greeting)) else {
                break;
            };
            if datagram.len != size_of::<Greeting>() || greeting.statement.to != self.socket.address
            {
                continue;
            }
            let Greeting { statement, proof } = greeting;
            let trusted = datagram.from_our_user
                && statement.addressee == self.identity.name.to_bytes()
                && self.identity.key.verify(&[bytemuck::bytes_of(&statement)], &proof);
            match peers.find(PeerName::from_bytes(statement.speaker)) {
                _ if statement.kind == REFUSAL => self.on_refusal(statement.from),
                Some(peer) if trusted && is_up(peer) => {}
                Some(peer) if trusted => self.on_greeting(peer, statement, datagram.file),
                // If this is lost, so be it: the knocker is not one of ours.
                _ => drop(self.greet(REFUSAL, statement.speaker, statement.from, 0)),
            }
        }
        self.send_owed();
        std::mem::take(&mut self.outcomes)
    }

    fn opening(&mut self, peer: Peer, name: [u8; PeerName::BYTES], address: Address) -> usize {
        self.openings.iter().position(|opening| opening.peer == peer).unwrap_or_else(|| {
            self.openings.push(Opening {
                peer,
                name,
                address,
                stage: Stage::OwesKnock,
                ours: None,
                theirs: None,
            });
            self.openings.len() - 1
        })
    }

    fn on_refusal(&mut self, from: Address) {
        let knocked_there =
            |opening: &Opening| opening.address == from && opening.stage == Stage::Knocked;
        if let Some(index) = self.openings.iter().position(knocked_there) {
            self.fail(
                index,
                &io::Error::other("another process answered, or one with another user or key"),
            );
        }
    }

    fn on_greeting(&mut self, peer: Peer, statement: Statement, file: Option<OwnedFd>) {
        let index = self.opening(peer, statement.speaker, statement.from);
        let opening = &mut self.openings[index];
        if opening.stage != Stage::Offered {
            opening.stage = Stage::OwesOffer;
        }
        if statement.kind == OFFER && opening.theirs.is_none() {
            let link = statement.link as usize % LINKS_MAX;
            let file = file.ok_or_else(|| {
                io::Error::other("no descriptor is free for its segment: raise `ulimit -n`")
            });
            match file.and_then(|file| PeerSegment::open(file.as_fd(), link, statement.slots)) {
                Ok(segment) => opening.theirs = Some((link, segment)),
                Err(error) => self.fail(index, &error),
            }
        }
    }

    fn send_owed(&mut self) {
        for index in (0..self.openings.len()).rev() {
            match self.send_next(index) {
                Err(error) if error.kind() != ErrorKind::WouldBlock => self.fail(index, &error),
                Ok(()) if self.openings[index].theirs.is_some() => {
                    let Opening { peer, address, ours, theirs, .. } =
                        self.openings.swap_remove(index);
                    let ((number, writer), (bell, theirs)) =
                        ours.zip(theirs).expect("both have offered");
                    self.outcomes.push(Outcome::Up(
                        number,
                        Link::new(peer, address, writer, theirs, bell).into(),
                    ));
                }
                _ => {}
            }
        }
    }

    fn send_next(&mut self, index: usize) -> io::Result<()> {
        let Opening { stage, name, address, .. } = self.openings[index];
        self.openings[index].stage = match stage {
            Stage::OwesKnock => self.greet(KNOCK, name, address, 0).map(|()| Stage::Knocked)?,
            Stage::OwesOffer => {
                let link = self.link_number(index)?;
                self.greet(OFFER, name, address, link).map(|()| Stage::Offered)?
            }
            waiting => waiting,
        };
        Ok(())
    }

    fn link_number(&mut self, index: usize) -> io::Result<usize> {
        if let Some((link, _)) = self.openings[index].ours {
            return Ok(link);
        }
        if self.links == LINKS_MAX {
            return Err(io::Error::other(format!(
                "a rank can share memory with at most {LINKS_MAX} others"
            )));
        }
        self.openings[index].ours = Some((self.links, self.segment.add_ring(self.slots)?));
        self.links += 1;
        Ok(self.links - 1)
    }

    fn greet(
        &self,
        kind: u32,
        addressee: [u8; PeerName::BYTES],
        to: Address,
        link: usize,
    ) -> io::Result<()> {
        let (speaker, from) = (self.identity.name.to_bytes(), self.socket.address);
        let statement =
            Statement { kind, speaker, addressee, from, to, link: link as u32, slots: self.slots };
        let proof = self.identity.key.prove(&[bytemuck::bytes_of(&statement)]);
        let file = (kind == OFFER).then(|| self.segment.as_fd());
        self.socket.send(&to, bytemuck::bytes_of(&Greeting { statement, proof }), file)
    }

    fn fail(&mut self, index: usize, error: &io::Error) {
        let Opening { peer, stage, .. } = self.openings.swap_remove(index);
        let cause = match error.kind() {
            ErrorKind::ConnectionRefused => {
                "it is on another host or in another container".to_owned()
            }
            _ => error.to_string(),
        };
        // Once the peer has our offer it may be writing frames that we will never read.
        let event = if stage == Stage::Offered { LinkEvent::Lost } else { LinkEvent::Unreachable };
        self.outcomes.push(Outcome::Failed(event(peer, cause)));
    }
}
