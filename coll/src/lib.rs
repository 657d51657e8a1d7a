//! Weir's collective operations.
