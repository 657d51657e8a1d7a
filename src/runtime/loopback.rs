//! The link from a rank to itself, so that sends to self need no protocol of their own.

use weir_btl::{Body, GRAIN, HEAD_MAX, Next, Outlet, Peer, RetryLater, Sink, WHOLE_BODY_MAX};

/// Long bodies pass through this much, which stays in the cache.
const BODY_BYTES: usize = 32 << 10;
const PIECES: usize = 64;

struct Piece {
    /// The head and its length, if this piece opens a frame.
    head: Option<([u8; HEAD_MAX], usize)>,
    body_len: usize,
    bytes: std::ops::Range<usize>,
}

pub struct Loopback {
    pieces: Vec<Piece>,
    bodies: Vec<u8>,
    delivered: usize,
}

impl Loopback {
    pub const MEMORY_MAX: usize = BODY_BYTES + PIECES * size_of::<Piece>();

    pub fn new() -> Self {
        Self { pieces: Vec::with_capacity(PIECES), bodies: vec![0; BODY_BYTES], delivered: 0 }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    #[inline(never)]
    fn write(&mut self, head: Option<&[u8]>, body: impl Body) -> Result<usize, RetryLater> {
        let start = self.pieces.last().map_or(0, |piece| piece.bytes.end);
        let room = (BODY_BYTES - start) / GRAIN * GRAIN;
        if self.pieces.len() == PIECES || room < WHOLE_BODY_MAX {
            return Err(RetryLater);
        }
        let len = body.size().min(room);
        body.pack(0, &mut self.bodies[start..start + len]);
        let head = head
            .map(|head| (std::array::from_fn(|at| head.get(at).copied().unwrap_or(0)), head.len()));
        self.pieces.push(Piece { head, body_len: body.size(), bytes: start..start + len });
        Ok(len)
    }

    #[inline(never)]
    pub fn poll(&mut self, me: Peer, sink: &mut impl Sink) {
        let mut next = Next::Continue;
        while let (Next::Continue, Some(piece)) = (next, self.pieces.get(self.delivered)) {
            let bytes = &self.bodies[piece.bytes.clone()];
            next = match &piece.head {
                Some((head, len)) => sink.frame(me, &head[..*len], piece.body_len, bytes),
                None => sink.piece(me, bytes),
            };
            self.delivered += 1;
        }
        if self.delivered == self.pieces.len() {
            self.pieces.clear();
            self.delivered = 0;
        }
    }
}

impl Outlet for Loopback {
    fn try_send(&mut self, _: Peer, head: &[u8], body: impl Body) -> Result<usize, RetryLater> {
        self.write(Some(head), body)
    }

    fn try_continue(&mut self, _: Peer, rest: impl Body) -> Result<usize, RetryLater> {
        self.write(None, rest)
    }
}
