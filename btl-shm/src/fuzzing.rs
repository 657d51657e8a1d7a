//! The ways in for a fuzzer: what a peer writes in a ring, and what anyone sends to the socket.

use weir_btl::{Peer, Sink, Transport};

use crate::Shm;
use crate::pool::POOL_BYTES;
use crate::ring::SLOT_BYTES;
use crate::slot::Decoder;
use crate::socket::Socket;

/// Delivers these slots, each with its label, as if `peer` had written them.
pub fn read_slots(slots: &[(u32, [u8; SLOT_BYTES])], peer: Peer, sink: &mut impl Sink) {
    static POOL: [u8; POOL_BYTES] = [0; POOL_BYTES];
    let mut decoder = Decoder::default();
    for (label, bytes) in slots {
        decoder.deliver(*label, bytes, |range| &POOL[range], peer, sink);
    }
}

/// Sends one datagram to this transport's own socket.
pub fn send_datagram(to: &Shm, bytes: &[u8]) {
    let address = to.card().try_into().expect("its card is its address");
    let _ = Socket::bind().expect("a socket can be made").send(&address, bytes, None);
}
