//! Starting and ending weir jobs.
