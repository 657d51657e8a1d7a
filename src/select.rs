//! Which messages a receive accepts.

/// In place of a rank or a tag: any at all.
#[derive(Clone, Copy, Debug)]
pub struct Any;

/// The source that a receive accepts: a rank, or [`Any`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FromRank(pub Option<usize>);

impl From<usize> for FromRank {
    fn from(rank: usize) -> Self {
        Self(Some(rank))
    }
}

impl From<Any> for FromRank {
    fn from(_: Any) -> Self {
        Self(None)
    }
}

/// The tag that a receive accepts: a number, or [`Any`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WithTag(pub Option<u32>);

impl From<u32> for WithTag {
    fn from(tag: u32) -> Self {
        Self(Some(tag))
    }
}

impl From<Any> for WithTag {
    fn from(_: Any) -> Self {
        Self(None)
    }
}
