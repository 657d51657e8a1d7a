//! Weir's shared-memory transport.
