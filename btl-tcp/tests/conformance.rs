//! The suite that every transport passes.

weir_btl::conformance_tests!(|identity| weir_btl_tcp::Tcp::new(identity).unwrap());
