//! How a writer gets a reader's attention, so that the reader need not poll every ring, or any.
//!
//! Each side writes its own flag, fences, and reads the other's, so one of them must notice. A
//! fence for each frame would halve the message rate, so a writer first looks without one, which
//! nearly always suffices, and looks again behind a single fence when it flushes.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use crossbeam_utils::CachePadded;

use crate::sync::{AtomicBool, AtomicU64, fence};

/// The most peers that a process can reach through shared memory.
pub const LINKS_MAX: usize = if cfg!(loom) { 64 } else { 4096 };

/// The part of a process's segment that its peers write. All zeros is awake, with no bell rung.
#[repr(C)]
pub struct Doorbell {
    asleep: CachePadded<AtomicBool>,
    /// A bit for each link.
    bells: [AtomicU64; LINKS_MAX / 64],
}

impl Doorbell {
    /// Tells the owner that there is something to read on its link number `link`.
    pub fn ring(&self, link: usize) {
        let (bells, bit) = (&self.bells[link / 64], 1 << (link % 64));
        if bells.load(Relaxed) & bit == 0 {
            // Release: whoever hears the bell sees the frame.
            bells.fetch_or(bit, Release);
            fence(SeqCst);
        }
    }

    /// Calls `answer` with each of the first `links` links that has rung since it was last called.
    #[inline]
    pub fn answer(&self, links: usize, mut answer: impl FnMut(usize)) {
        for (word, bells) in self.bells[..links.div_ceil(64)].iter().enumerate() {
            if bells.load(Relaxed) != 0 {
                let mut rung = bells.swap(0, Acquire);
                fence(SeqCst);
                while rung != 0 {
                    answer(word * 64 + rung.trailing_zeros() as usize);
                    rung &= rung - 1;
                }
            }
        }
    }

    pub fn has_rung(&self, links: usize) -> bool {
        self.bells[..links.div_ceil(64)].iter().any(|bells| bells.load(Relaxed) != 0)
    }

    /// Asks to be woken. The owner must check for work once more before it sleeps.
    pub fn fall_asleep(&self) {
        self.asleep.store(true, Relaxed);
        fence(SeqCst);
    }

    #[inline]
    pub fn is_asleep(&self) -> bool {
        self.asleep.load(Relaxed)
    }

    /// Marks the owner awake, and says whether it falls to the caller to wake it.
    pub fn rouse(&self) -> bool {
        self.is_asleep() && self.asleep.swap(false, Relaxed)
    }
}
