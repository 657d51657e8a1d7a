//! Starting and ending weir jobs.
//!
//! It knows nothing of messages, matching or transports.
//!
//! - [`client`]: how a rank learns about its job, from any launcher that speaks PMI-1.
//! - `pmi`: the text of that protocol.

pub mod client;
mod pmi;
