//! Any bytes as a peer's TCP card.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| weir_btl_tcp::fuzz_card(bytes));
