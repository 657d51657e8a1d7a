//! Small buffers for each link, and large ones on loan from a pool.
//!
//! A link can always move with its own buffer, so peers that pin the pool only slow the others.

/// What an idle link keeps in each direction: room for a few small frames.
pub const OWN_BYTES: usize = 512;

/// The shape of a [`Pool`].
#[derive(Clone, Copy)]
pub struct PoolSize {
    pub buffer_bytes: usize,
    pub buffers_max: usize,
}

impl PoolSize {
    /// The memory of a pool that serves this many links.
    pub fn bytes(self, links: usize) -> usize {
        links.min(self.buffers_max) * self.buffer_bytes
    }
}

/// Large buffers that links share. The last one returned, still in the cache, is lent first.
pub struct Pool {
    size: PoolSize,
    free: Vec<Box<[u8]>>,
    made: usize,
}

impl Pool {
    pub fn new(size: PoolSize) -> Self {
        Self { size, free: Vec::with_capacity(size.buffers_max), made: 0 }
    }

    /// Makes the buffers for this many links, so that traffic never has to.
    pub fn provide_for(&mut self, links: usize) {
        while self.made < links.min(self.size.buffers_max) {
            self.free.insert(0, vec![0; self.size.buffer_bytes].into());
            self.made += 1;
        }
    }
}

/// A queue of bytes.
pub struct Buffer {
    memory: Box<[u8]>,
    /// The link's own memory, while `memory` is a loan.
    own: Option<Box<[u8]>>,
    start: usize,
    end: usize,
}

impl Buffer {
    pub fn new() -> Self {
        Self { memory: vec![0; OWN_BYTES].into(), own: None, start: 0, end: 0 }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.memory[self.start..self.end]
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.end - self.start
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    /// Drops `len` bytes from the front.
    #[inline]
    pub fn consume(&mut self, len: usize) {
        self.start += len;
        if self.is_empty() {
            (self.start, self.end) = (0, 0);
        }
    }

    /// The free memory behind the bytes: `wanted` long, or as near as the pool allows.
    #[inline]
    pub fn room(&mut self, wanted: usize, pool: &mut Pool) -> &mut [u8] {
        if self.memory.len() - self.end < wanted {
            self.enlarge(pool);
        }
        let room = &mut self.memory[self.end..];
        let len = room.len().min(wanted);
        &mut room[..len]
    }

    /// Appends the first `len` bytes of the [`room`](Self::room).
    #[inline]
    pub fn commit(&mut self, len: usize) {
        self.end += len;
    }

    /// Returns the loan, if there is one and the bytes can do without it.
    #[inline]
    pub fn repay(&mut self, pool: &mut Pool) {
        if self.len() <= OWN_BYTES
            && let Some(own) = self.own.take()
        {
            pool.free.push(self.move_to(own));
        }
    }

    /// Drops the bytes, and returns the loan.
    pub fn discard(&mut self, pool: &mut Pool) {
        self.consume(self.len());
        self.repay(pool);
    }

    fn enlarge(&mut self, pool: &mut Pool) {
        if self.own.is_none()
            && let Some(loan) = pool.free.pop()
        {
            self.own = Some(self.move_to(loan));
        } else if self.start > 0 {
            self.memory.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.len());
        }
    }

    fn move_to(&mut self, mut memory: Box<[u8]>) -> Box<[u8]> {
        memory[..self.len()].copy_from_slice(self.bytes());
        (self.start, self.end) = (0, self.len());
        std::mem::replace(&mut self.memory, memory)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loan_keeps_the_bytes_and_goes_back_when_they_fit_without_it() {
        let mut pool = Pool::new(PoolSize { buffer_bytes: 4096, buffers_max: 1 });
        pool.provide_for(2);
        let (mut first, mut second) = (Buffer::new(), Buffer::new());
        first.room(2, &mut pool).copy_from_slice(b"ab");
        first.commit(2);
        first.room(1000, &mut pool).fill(b'c');
        first.commit(1000);
        assert_eq!(&first.bytes()[..3], b"abc");

        first.repay(&mut pool);
        assert_eq!(second.room(1000, &mut pool).len(), OWN_BYTES);
        first.consume(1000);
        first.repay(&mut pool);
        assert_eq!(first.bytes(), b"cc");
        assert_eq!(second.room(1000, &mut pool).len(), 1000);
    }
}
