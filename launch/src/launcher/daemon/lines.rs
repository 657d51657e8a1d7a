//! Gathers one stream of one rank into whole lines.

use std::mem;

/// A longer line is passed on in pieces, which bounds what a daemon holds for each stream.
const LINE_BYTES_MAX: usize = 1 << 20;
/// C's stdio writes to a pipe in multiples of this, wherever in a line that falls.
const STDIO_BLOCK_BYTES: usize = 4096;

/// What is known of an unfinished line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Tail {
    #[default]
    New,
    /// It was already there at the last check.
    Stale,
    /// A full buffer cut it, so it is no prompt, and its end comes with the next buffer.
    Cut,
}

#[derive(Debug, Default)]
pub struct Lines {
    unfinished: Vec<u8>,
    tail: Tail,
}

impl Lines {
    /// Takes what one read gave, and returns the lines that it completes.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let whole = match bytes.iter().rposition(|&byte| byte == b'\n') {
            Some(newline) => newline + 1,
            None if self.unfinished.len() + bytes.len() > LINE_BYTES_MAX => bytes.len(),
            None => 0,
        };
        let mut lines = if whole > 0 { self.take_unfinished() } else { Vec::new() };
        lines.extend(&bytes[..whole]);
        self.unfinished.extend(&bytes[whole..]);
        if bytes.len().is_multiple_of(STDIO_BLOCK_BYTES) {
            self.tail = Tail::Cut;
        } else if self.tail == Tail::Cut {
            self.tail = Tail::New;
        }
        lines
    }

    /// Whether an unfinished line is held that may be a prompt.
    pub fn may_hold_prompt(&self) -> bool {
        !self.unfinished.is_empty() && self.tail != Tail::Cut
    }

    /// The unfinished line, if it has waited since the last call.
    pub fn take_prompt(&mut self) -> Vec<u8> {
        match self.tail {
            Tail::Stale => return self.take_unfinished(),
            Tail::New if self.may_hold_prompt() => self.tail = Tail::Stale,
            Tail::New | Tail::Cut => {}
        }
        Vec::new()
    }

    pub fn take_unfinished(&mut self) -> Vec<u8> {
        mem::take(self).unfinished
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_held_until_it_ends() {
        let mut lines = Lines::default();
        assert_eq!(lines.push(b"one\ntw"), b"one\n");
        assert_eq!(lines.push(b"o"), b"");
        assert_eq!(lines.push(b"\nthree\nf"), b"two\nthree\n");
        assert_eq!(lines.take_unfinished(), b"f");
    }

    #[test]
    fn a_prompt_shows_at_the_second_check_but_a_line_cut_by_stdio_does_not() {
        let mut lines = Lines::default();
        lines.push(b"name? ");
        assert_eq!([lines.take_prompt(), lines.take_prompt()], [&b""[..], b"name? "]);
        lines.push(&[b'x'; STDIO_BLOCK_BYTES]);
        assert_eq!([lines.take_prompt(), lines.take_prompt()], [b"", b""]);
    }

    #[test]
    fn an_endless_line_is_not_held_without_limit() {
        let mut lines = Lines::default();
        let passed: usize = (0..100).map(|_| lines.push(&[b'x'; 50_000]).len()).sum();
        let held = lines.take_unfinished().len();
        assert!(held <= LINE_BYTES_MAX);
        assert_eq!(passed + held, 5_000_000);
    }
}
