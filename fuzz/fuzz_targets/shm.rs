//! Any slots from a peer's ring, and any datagram from a stranger.
#![no_main]

use libfuzzer_sys::fuzz_target;
use weir_btl::{GRAIN, Identity, JobId, JobKey, Next, Peer, PeerName, PeerTable, Sink, Transport};
use weir_btl_shm::{Shm, fuzzing};

/// Checks that a body's pieces add up to its length, and are cut where a sink expects.
#[derive(Default)]
struct Checker {
    left: usize,
}

impl Sink for Checker {
    fn frame(&mut self, peer: Peer, head: &[u8], body_len: usize, first: &[u8]) -> Next {
        assert!(self.left == 0 || head.is_empty(), "a frame began inside another");
        self.left = body_len;
        self.piece(peer, first)
    }

    fn piece(&mut self, _: Peer, piece: &[u8]) -> Next {
        self.left = self.left.checked_sub(piece.len()).expect("a piece fits its body");
        assert!(self.left == 0 || piece.len().is_multiple_of(GRAIN));
        Next::Continue
    }

    fn landing(&mut self, _: Peer) -> Option<&mut [u8]> {
        None
    }

    fn landed(&mut self, _: Peer, _: usize) -> Next {
        unreachable!("there is no landing")
    }
}

/// A label, and the bytes behind it.
type Slot = (u32, [u8; 120]);

fuzz_target!(|input: (Vec<Slot>, Vec<u8>, u8)| {
    let (slots, mut datagram, address_at) = input;
    fuzzing::read_slots(&slots, Peer(1), &mut Checker::default());

    let (name, mut peers) = (PeerName { job: JobId(0), rank: 0 }, PeerTable::default());
    peers.add_job(name.job, 2);
    let mut shm = Shm::new(Identity { name, key: JobKey::new([1; 32]), ranks: 2 }).unwrap();
    // A stranger can see the address, and without it nothing gets far.
    datagram.iter_mut().skip(address_at.into()).zip(shm.card()).for_each(|(byte, own)| *byte = own);
    fuzzing::send_datagram(&shm, &datagram);
    shm.service(&peers, &mut |event| panic!("a stranger caused {event:?}"));
});
