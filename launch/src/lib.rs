//! Starting and ending weir jobs.
//!
//! It knows nothing of messages, matching or transports. It must never let a process outlive its
//! job, block in a daemon's handler, or store output without a bound.
//!
//! - [`client`]: how a rank learns about its job, from any launcher that speaks PMI-1.
//! - `launcher`, behind the feature of that name: the tree of daemons behind `weir run`.
//! - `pmi`: the text of the protocol between the two.

pub mod client;
#[cfg(feature = "launcher")]
pub mod launcher;
mod pmi;
