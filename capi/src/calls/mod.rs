//! MPI's functions. Each `pub fn` here is the one of that name, with the standard's meaning, and
//! takes the header's parameters in order.
#![allow(clippy::too_many_arguments, reason = "the standard fixes the parameters")]

mod collectives;
mod communicators;
mod completion;
mod datatypes;
mod environment;
mod errors;
mod point_to_point;
mod probes;

pub use self::collectives::*;
pub use self::communicators::*;
pub use self::completion::*;
pub use self::datatypes::*;
pub use self::environment::*;
pub use self::errors::*;
pub use self::point_to_point::*;
pub use self::probes::*;
