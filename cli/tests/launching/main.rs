//! `weir run`, driven as its users drive it.

mod endings;
mod one_host;
mod other_hosts;
mod streams;
mod support;
