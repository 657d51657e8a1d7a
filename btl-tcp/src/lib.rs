//! Weir's TCP transport.
