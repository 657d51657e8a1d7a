//! How frames are laid out in a ring's slots.

use bytemuck::{Pod, Zeroable};
use weir_btl::{HEAD_MAX, WHOLE_BODY_MAX};

use crate::ring::SLOT_BYTES;

/// What a slot holds. It travels in the slot's mark. A frame's head is at the start of the slot.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Label {
    pub form: u8,
    pub head_len: u8,
    /// For [`WHOLE`] only.
    pub body_len: u16,
}

/// A head, with all of its body right behind it.
pub const WHOLE: u8 = 0;
/// A head, and the [`Extent`] of its body's first piece.
pub const OPENING: u8 = 1;
/// The [`Extent`] of a later piece.
pub const CONTINUING: u8 = 2;

/// Where a piece of a body is.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Extent {
    /// The length of this piece and all that follow it.
    pub rest_len: u32,
    /// Its offset in the writer's pool, or [`IN_SLOT`].
    pub offset: u32,
    pub len: u32,
}

/// When stalled peers have the whole pool, pieces go in the slots themselves: slowly, but surely.
pub const IN_SLOT: u32 = u32::MAX;

pub const EXTENT_AT: std::ops::Range<usize> = HEAD_MAX..HEAD_MAX + size_of::<Extent>();
pub const PIECE_AT: usize = SLOT_BYTES - WHOLE_BODY_MAX;
const _: () = assert!(EXTENT_AT.end <= PIECE_AT);
