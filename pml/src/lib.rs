//! Weir's matching engine.
