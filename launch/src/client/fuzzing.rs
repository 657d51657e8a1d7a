//! The client against a launcher that says anything.

use std::io::Write;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use super::Client;
use crate::pmi::mapping;

/// Runs a rank whose launcher answers with `replies`, which must fit in a socket, and hangs up.
pub fn replies(replies: &[u8]) {
    let (ours, mut launcher) = UnixStream::pair().unwrap();
    launcher.write_all(replies).unwrap();
    launcher.shutdown(Shutdown::Write).unwrap();
    let Ok(mut client) = Client::greet(ours.into(), 3, 5) else { return };
    assert!(client.local_rank().zip(client.local_size()).is_none_or(|(rank, size)| rank < size));
    let _ = client.put("card", &[0; 300]);
    if client.barrier().is_ok() && client.get("card").is_ok() {
        let _ = client.finalize();
    } else {
        client.abort(1, &String::from_utf8_lossy(replies));
    }
}

/// Reads `text` as the mapping of `size` ranks.
pub fn mapping(text: &str, size: u32) {
    assert!(mapping::parse(text, size).is_none_or(|hosts| hosts.len() == size as usize));
}
