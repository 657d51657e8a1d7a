//! Any bytes on a link between daemons, and any messages to a daemon from above and below.
#![no_main]

use weir_launch::launcher::fuzzing;

libfuzzer_sys::fuzz_target!(|pieces: Vec<&[u8]>| {
    fuzzing::link(&pieces);
    fuzzing::link(&[&[b"weir daemon, version 0\n".as_slice()], &pieces[..]].concat());
    fuzzing::messages(&pieces);
});
