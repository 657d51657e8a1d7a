//! Any PMI lines to a daemon and to a rank, and any process mapping.
#![no_main]

use arbitrary::Arbitrary;
use weir_launch::{client, launcher};

/// What the lines of the protocol are made of, so that little time goes into finding that out.
const WORDS: &[&str] = &[
    "cmd=init pmi_version=1\n",
    "cmd=response_to_init\ncmd=my_kvsname kvsname=",
    "\ncmd=put key=",
    "\ncmd=get key=",
    "\ncmd=put_result\n",
    "\ncmd=get_result value=",
    "\ncmd=barrier_in\n",
    "\ncmd=barrier_out\n",
    "\ncmd=finalize\n",
    "\ncmd=abort exitcode=",
    " value=",
    " message=",
    " rc=",
    "(vector,(",
    "),(",
    "))",
    ",",
    ".\n",
    "+\n",
];
/// The replies are written before any is read, so they must fit in a socket.
const BYTES_MAX: usize = 16 << 10;

#[derive(Arbitrary, Debug)]
enum Piece<'a> {
    Word(u8),
    Number(u32),
    Run(u8, u8),
    Bytes(&'a [u8]),
}

impl Piece<'_> {
    fn bytes(&self) -> Vec<u8> {
        match *self {
            Self::Word(index) => WORDS[usize::from(index) % WORDS.len()].into(),
            Self::Number(number) => number.to_string().into(),
            Self::Run(byte, eighths) => vec![byte; usize::from(eighths) * 8],
            Self::Bytes(bytes) => bytes.into(),
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<[u32; 3]>, Vec<(bool, Piece)>)| {
    let (size, blocks, pieces) = input;
    let pieces: Vec<_> = pieces.iter().map(|(seat, piece)| (*seat, piece.bytes())).collect();
    let writes: Vec<_> = pieces.iter().map(|(seat, bytes)| (*seat, &bytes[..])).collect();
    launcher::fuzzing::requests(&writes);

    let text: Vec<u8> = pieces.into_iter().flat_map(|(_, bytes)| bytes).take(BYTES_MAX).collect();
    client::fuzzing::replies(&text);
    client::fuzzing::mapping(&String::from_utf8_lossy(&text), size.into());

    let blocks: Vec<_> = blocks.iter().map(|[a, b, c]| format!("({a},{b},{c})")).collect();
    client::fuzzing::mapping(&format!("(vector,{})", blocks.join(",")), size.into());
});
