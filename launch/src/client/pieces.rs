//! Values of any bytes and length, stored as pieces of text short enough for every launcher.

/// In hex, with the longest job name (256) and key (64), a request stays under 1,024 bytes.
const PIECE_BYTES: usize = 256;
/// Launchers allow 63 bytes, and a piece's number takes some.
const KEY_BYTES_MAX: usize = 52;

const MORE: char = '+';
const LAST: char = '.';

/// Whether every launcher can store `key`.
pub fn is_valid_key(key: &str) -> bool {
    key.len() <= KEY_BYTES_MAX
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/".contains(&byte))
}

/// The key and text of each piece of `value`.
pub fn split(key: &str, value: &[u8]) -> impl Iterator<Item = (String, String)> {
    let count = value.len().div_ceil(PIECE_BYTES).max(1);
    (0..count).map(move |index| {
        let piece = value.chunks(PIECE_BYTES).nth(index).unwrap_or_default();
        let mark = if index + 1 < count { MORE } else { LAST };
        (piece_key(key, index), format!("{}{mark}", hex::encode(piece)))
    })
}

fn piece_key(key: &str, index: usize) -> String {
    format!("{key}.{index}")
}

/// A value of which some pieces have arrived.
#[derive(Debug)]
pub struct Partial {
    pub key: String,
    bytes: Vec<u8>,
}

/// A value after one more piece.
pub enum Joined {
    Partial(Partial),
    Whole(Vec<u8>),
}

impl Partial {
    pub fn new(key: &str) -> Self {
        Self { key: key.to_owned(), bytes: Vec::new() }
    }

    /// The key of the piece that comes next.
    pub fn next_key(&self) -> String {
        piece_key(&self.key, self.bytes.len() / PIECE_BYTES)
    }

    /// Adds the next piece, unless `text` is not one.
    pub fn join(mut self, text: &str) -> Option<Joined> {
        let piece = hex::decode(text.strip_suffix([MORE, LAST])?).ok()?;
        self.bytes.extend(&piece);
        if text.ends_with(LAST) {
            return Some(Joined::Whole(self.bytes));
        }
        (piece.len() == PIECE_BYTES).then_some(Joined::Partial(self))
    }
}
