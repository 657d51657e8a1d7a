//! Messages as bytes on a link.
//!
//! A daemon first prints a greeting with its version. That is a line of text, the same in every
//! version, which can be found after whatever a login script prints. Frames follow: a mark, a
//! length, the message, and a newline, because `srun` forwards output only by whole lines.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::message::VERSION;

const GREETING: &str = "weir daemon, version ";
/// No banner is this long: the remote shell is running something else.
const BANNER_BYTES_MAX: usize = 1 << 20;

/// No UTF-8 text has this byte, so stray printing is noticed at once.
const MARK: u8 = 0xF8;
const HEADER_BYTES: usize = 1 + size_of::<u32>();

/// What a daemon prints first.
pub fn greeting() -> String {
    format!("{GREETING}{VERSION}\n")
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let header = vec![MARK; HEADER_BYTES];
    let mut frame = postcard::to_extend(message, header).expect("a Vec has room");
    let length = u32::try_from(frame.len() - HEADER_BYTES).expect("a message is under 4 GiB");
    frame[1..HEADER_BYTES].copy_from_slice(&length.to_le_bytes());
    frame.push(b'\n');
    frame
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("something else prints to its standard output: check the login scripts there")]
pub struct Garbled;

/// Bytes that have arrived on a link.
#[derive(Debug, Default)]
pub struct Decoder {
    bytes: Vec<u8>,
    taken: usize,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.drain(..self.taken);
        self.taken = 0;
        self.bytes.extend(bytes);
    }

    /// The daemon's version, once its greeting has arrived. What came before is dropped.
    pub fn take_greeting(&mut self) -> Result<Option<String>, Garbled> {
        let mut end = 0;
        for line in self.bytes.split_inclusive(|&byte| byte == b'\n') {
            end += line.len();
            if let Some((_, version)) = String::from_utf8_lossy(line).split_once(GREETING)
                && let Some(version) = version.strip_suffix('\n')
            {
                self.taken = end;
                return Ok(Some(version.to_owned()));
            }
        }
        if end > BANNER_BYTES_MAX { Err(Garbled) } else { Ok(None) }
    }

    /// What has been printed in place of a greeting.
    pub fn banner(&self) -> &[u8] {
        &self.bytes
    }

    /// The next message, if all of it has arrived.
    pub fn take<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Garbled> {
        let Some((header, rest)) = self.bytes[self.taken..].split_first_chunk::<HEADER_BYTES>()
        else {
            return Ok(None);
        };
        let [MARK, length @ ..] = *header else { return Err(Garbled) };
        let Some(body) = rest.get(..=u32::from_le_bytes(length) as usize) else { return Ok(None) };
        self.taken += HEADER_BYTES + body.len();
        let message = body.strip_suffix(b"\n").ok_or(Garbled)?;
        postcard::from_bytes(message).map(Some).map_err(|_| Garbled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_found_after_a_banner_however_the_bytes_are_cut() {
        let banner = b"Welcome\r\n\xFF no newline".to_vec();
        let stream = [banner, greeting().into(), encode(&"one\n"), encode(&"two")].concat();
        for piece_length in 1..=stream.len() {
            let mut decoder = Decoder::default();
            let (mut version, mut messages) = (None, Vec::<String>::new());
            for piece in stream.chunks(piece_length) {
                decoder.push(piece);
                version = version.or_else(|| decoder.take_greeting().unwrap());
                if version.is_some() {
                    messages.extend(std::iter::from_fn(|| decoder.take().unwrap()));
                }
            }
            assert_eq!(version.as_deref(), Some(VERSION));
            assert_eq!(messages, ["one\n", "two"]);
        }
    }

    #[test]
    fn text_in_place_of_a_frame_and_an_endless_banner_are_errors() {
        let mut decoder = Decoder::default();
        decoder.push(&b"You have mail.\n".repeat(100_000));
        assert_eq!(decoder.take::<String>(), Err(Garbled));
        assert_eq!(decoder.take_greeting(), Err(Garbled));
    }
}
