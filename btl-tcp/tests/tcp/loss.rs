//! Links that end.

use weir_btl::conformance::{Frame, Node, identity, pair, star, transfer, until};
use weir_btl::{LinkEvent, Outlet, Peer, RetryLater, Transport};
use weir_btl_tcp::Tcp;

use crate::{expect_link, tcp};

/// Works, and sleeps whenever it may, until the loss of rank 1 is reported.
fn expect_loss(node: &mut Node<Tcp>) {
    node.events.clear();
    until(|| {
        if !node.step() && node.events.is_empty() {
            node.sleep();
        }
        !node.events.is_empty()
    });
    assert!(matches!(node.events[..], [LinkEvent::Lost(Peer(1), _)]), "{:?}", node.events);
    node.events.clear();
}

#[test]
fn a_loss_is_reported_after_every_frame_that_arrived() {
    for pauses in [false, true] {
        let [mut hub, mut leaver, mut other, _fourth] = star(tcp);
        hub.inbox.pauses = pauses;
        let frames = Frame::series([8, 0, 5000, 8]);
        leaver.post(hub.peer(), &frames);
        leaver.step();
        drop(leaver);
        expect_loss(&mut hub);
        hub.inbox.expect(Peer(1), &frames);
        transfer(&mut other, &mut hub, &frames);
        assert_eq!(hub.events, []);
    }
}

#[test]
fn a_writer_with_a_full_link_learns_that_its_reader_has_gone() {
    let [mut a, b] = pair(tcp);
    a.fill(b.peer(), 3000);
    drop(b);
    expect_loss(&mut a);
    assert!(!a.transport.is_holding_back());
    assert_eq!(a.transport.try_send(Peer(1), b"late", &[][..]), Err(RetryLater));
}

#[test]
fn a_failed_write_loses_none_of_the_frames_that_had_arrived() {
    let [mut a, mut b] = pair(tcp);
    let last_words = Frame::series([8, 100]);
    b.post(a.peer(), &last_words);
    b.step();
    drop(b);
    until(|| a.transport.try_send(Peer(1), b"anyone?", &[][..]).is_err());
    expect_loss(&mut a);
    a.inbox.expect(Peer(1), &last_words);
}

#[test]
fn a_lost_peers_place_can_be_taken_again() {
    let [mut a, _] = pair(tcp);
    expect_loss(&mut a);
    expect_link(&mut a, &mut Node::new(tcp, identity(1, 2)));
}
