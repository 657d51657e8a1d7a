//! What happens when there is no room.

use super::node::finish_transfer;
use super::{Frame, Make, pair, run_until, star, transfer};
use crate::{Peer, Transport};

/// Refused offers, however many, leave no trace in what arrives.
pub fn retry_later_changes_nothing_and_clears_when_the_reader_drains<T: Transport>(make: Make<T>) {
    let [mut a, mut b] = pair(make);
    for (body_len, scatters) in [(40, false), (3001, false), (300_001, false), (300_001, true)] {
        a.scatters = scatters;
        let posted = a.fill(b.peer(), body_len);
        for _ in 0..100 {
            a.step();
        }
        finish_transfer(&mut a, &mut b, &posted);
    }
}

/// Receiving never waits for room to send.
pub fn both_directions_may_be_full_at_once<T: Transport>(make: Make<T>) {
    let [mut a, mut b] = pair(make);
    for body_len in [500, 100_000] {
        let (to_b, to_a) = (a.fill(b.peer(), body_len), b.fill(a.peer(), body_len));
        finish_transfer(&mut a, &mut b, &to_b);
        finish_transfer(&mut b, &mut a, &to_a);
    }
}

/// Pieces from different peers interleave, and each peer's frames keep their order.
pub fn many_senders_share_one_reader<T: Transport>(make: Make<T>) {
    let frames = Frame::ladder(15);
    for (pauses, offers_landing) in [(false, false), (true, false), (true, true)] {
        let mut nodes: [_; 45] = star(make);
        (nodes[0].inbox.pauses, nodes[0].inbox.offers_landing) = (pauses, offers_landing);
        let sent_by = |peer: Peer| &frames[peer.0 as usize..];
        for sender in &mut nodes[1..] {
            sender.post(Peer(0), sent_by(sender.peer()));
        }
        let senders = (1..nodes.len() as u32).map(Peer);
        run_until(&mut nodes, |nodes| {
            senders.clone().all(|peer| nodes[0].inbox.from(peer).len() >= sent_by(peer).len())
        });
        senders.for_each(|peer| nodes[0].inbox.expect(peer, sent_by(peer)));
    }
}

/// Peers that do not read cannot pin all the memory that the others need.
pub fn stalled_readers_do_not_block_other_links<T: Transport>(make: Make<T>) {
    let [mut hub, mut live, mut stalled @ ..]: [_; 22] = star(make);
    let body_lens = [3000, 100_000].into_iter().cycle();
    let posted: Vec<_> =
        stalled.iter().zip(body_lens).map(|(node, len)| hub.fill(node.peer(), len)).collect();
    for scatters in [false, true] {
        hub.scatters = scatters;
        transfer(&mut hub, &mut live, &Frame::ladder(18));
    }
    for (node, posted) in stalled.iter_mut().zip(&posted) {
        finish_transfer(&mut hub, node, posted);
    }
}

/// Peers that stop half way through a body cannot pin the reader's memory either.
pub fn writers_stalled_within_a_frame_do_not_block_other_links<T: Transport>(make: Make<T>) {
    let [mut hub, mut live, mut stalled @ ..]: [_; 22] = star(make);
    let posted: Vec<_> = stalled.iter_mut().map(|node| node.fill(hub.peer(), 500_001)).collect();
    transfer(&mut live, &mut hub, &Frame::ladder(18));
    for (node, posted) in stalled.iter_mut().zip(&posted) {
        finish_transfer(node, &mut hub, posted);
    }
}
