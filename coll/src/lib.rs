//! Weir's collective operations.
//!
//! An algorithm is a plain function that writes down one rank's steps. One resumable state machine
//! runs any such plan on the matching engine. Neither ever waits: whoever drives the machine does.
//! The order of a reduction must depend on the group's size alone, never on timing or placement.
//!
//! | Module | Job |
//! |---|---|
//! | `collective` | What is to be done, and among whom |
//! | `algorithms` | The steps of each collective, and the choice between algorithms |
//! | `plan` | What a step is |
//! | `execution` | The state machine |
//! | `reduction` | The built-in operations, in vector code chosen at run time |

mod algorithms;
mod collective;
mod execution;
mod plan;
mod reduction;

pub use collective::{Collective, Group, Kind, Rank};
pub use execution::{Buffers, Execution, Fault, SEGMENT_BYTES};
pub use reduction::{Element, Op, Reduction};
