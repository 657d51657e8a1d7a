//! A frame on the wire is this prefix, then its head, then its body.

/// The lengths of a frame's parts.
#[derive(Clone, Copy)]
pub struct Prefix {
    pub head_len: usize,
    pub body_len: usize,
}

impl Prefix {
    pub const BYTES: usize = 5;

    #[inline]
    pub fn to_bytes(self) -> [u8; Self::BYTES] {
        let [a, b, c, d] = u32::try_from(self.body_len).expect("a body under 4 GiB").to_le_bytes();
        [self.head_len as u8, a, b, c, d]
    }

    #[inline]
    pub fn from_bytes([head_len, body_len @ ..]: [u8; Self::BYTES]) -> Self {
        Self { head_len: head_len.into(), body_len: u32::from_le_bytes(body_len) as usize }
    }
}
