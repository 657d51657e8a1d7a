//! The parts of the engine, one at a time and in one thread: `cargo bench`.
#![allow(unsafe_code, missing_docs)]

use std::hint::black_box;
use std::panic::Location;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use weir_btl::{Body, HEAD_MAX, Outlet, Peer, RetryLater, Sink};
use weir_coll::{Element, Op, Reduction};
use weir_pml::{
    Context, Lane, Mode, Pattern, Pml, ReceiveBuffer, Request, Route, SendBuffer, Signature, Tag,
};

const CONTEXT: Context = Context::new(0, Lane::PointToPoint);
const SELF: Peer = Peer(0);
const DEPTHS: [u32; 4] = [1, 100, 10_000, 1_000_000];
static DATA: [u8; 4096] = [1; 4096];

/// A link that costs as little as one can.
#[derive(Default)]
struct Wire {
    frames: Vec<([u8; HEAD_MAX], usize, usize)>,
}

impl Outlet for Wire {
    fn try_send(&mut self, _: Peer, head: &[u8], body: impl Body) -> Result<usize, RetryLater> {
        let mut copy = [0; HEAD_MAX];
        copy[..head.len()].copy_from_slice(head);
        self.frames.push((copy, head.len(), body.size()));
        Ok(body.size())
    }

    fn try_continue(&mut self, _: Peer, _: impl Body) -> Result<usize, RetryLater> {
        unreachable!("bodies are taken whole")
    }
}

/// An engine that sends to itself.
struct Rank {
    pml: Pml,
    wire: Wire,
}

impl Rank {
    fn new(budget: usize) -> Self {
        Self { pml: Pml::new(budget, 2), wire: Wire::default() }
    }

    fn progress(&mut self) {
        while (self.pml.wants_to_write() && self.pml.write(&mut self.wire))
            || !self.wire.frames.is_empty()
        {
            for (head, head_len, body_len) in self.wire.frames.drain(..) {
                self.pml.frame(SELF, &head[..head_len], body_len, &DATA[..body_len]);
            }
        }
    }

    fn send(&mut self, tag: u32, len: usize) -> Option<Request> {
        let route = Route { context: CONTEXT, peer: SELF, tag: Tag(tag), signature: Signature(0) };
        // SAFETY: the data is static.
        let buffer = unsafe { SendBuffer::new(DATA[..len].as_ptr(), len) };
        self.pml.send(&mut self.wire, route, buffer, Mode::Standard, Location::caller())
    }

    /// The receive has no buffer, so this times no copying out.
    fn receive(&mut self, source: Option<Peer>, tag: u32) -> Option<Request> {
        Some(self.pml.receive(
            Pattern::new(CONTEXT, source, Some(Tag(tag))),
            ReceiveBuffer::EMPTY,
            Location::caller(),
        ))
    }

    fn finish(&mut self, requests: [Option<Request>; 2]) {
        self.progress();
        for request in requests.into_iter().flatten() {
            _ = black_box(self.pml.finish(request));
        }
    }
}

/// Every other receive has a wildcard.
fn source_for(tag: u32) -> Option<Peer> {
    tag.is_multiple_of(2).then_some(SELF)
}

/// One message, matched behind `depth - 1` entries that it has nothing to do with.
fn matching(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("matching");
    for depth in DEPTHS {
        let mut rank = Rank::new(32 << 20);
        (2..=depth).for_each(|tag| _ = rank.receive(source_for(tag), tag));
        group.bench_function(BenchmarkId::new("posted", depth), |bencher| {
            bencher.iter(|| {
                let requests = [rank.receive(None, 0), rank.send(0, 0)];
                rank.finish(requests);
            });
        });
        for (name, budget) in [("stored", 1 << 30), ("held", 0)] {
            let mut rank = Rank::new(budget);
            (2..=depth).for_each(|tag| _ = rank.send(tag, 0));
            for _ in 0..16 {
                rank.progress();
                rank.pml.stall();
            }
            group.bench_function(BenchmarkId::new(name, depth), |bencher| {
                bencher.iter(|| {
                    let send = rank.send(0, 0);
                    rank.progress();
                    let receive = rank.receive(None, 0);
                    rank.finish([send, receive]);
                });
            });
        }
    }
}

fn free_lists(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("free lists");
    let mut rank = Rank::new(32 << 20);
    group.bench_function("request", |bencher| {
        bencher.iter(|| {
            let request = rank.receive(None, 0).filter(|&request| rank.pml.cancel(request));
            request.map(|request| rank.pml.finish(request))
        });
    });
    for len in [8, DATA.len()] {
        group.bench_function(BenchmarkId::new("stored message", len), |bencher| {
            bencher.iter(|| {
                let send = rank.send(0, len);
                rank.progress();
                let receive = rank.receive(None, 0);
                rank.finish([send, receive]);
            });
        });
    }
}

fn rings(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("ring");
    let (mut writer, mut reader) = weir_btl_shm::private_ring();
    for batch in [1, 64] {
        group.throughput(Throughput::Elements(batch)).bench_function(
            BenchmarkId::new("write and read", batch),
            |bencher| {
                bencher.iter(|| {
                    for _ in 0..batch {
                        assert!(writer.has_room());
                        writer
                            .write(0, |bytes| bytes[..32].copy_from_slice(black_box(&DATA[..32])));
                    }
                    while reader.read(|_, bytes| black_box(bytes[31])).is_some() {}
                    reader.free();
                });
            },
        );
    }
}

fn reductions(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("reduction");
    for (element, op) in [
        (Element::F64, Op::Sum),
        (Element::F32, Op::Max),
        (Element::I32, Op::Sum),
        (Element::U8, Op::BitXor),
    ] {
        let reduction = Reduction::new(element, op).expect("it is defined");
        for len in [64, 16 << 10, 4 << 20] {
            let (left, mut right) = (vec![0x3f; len], vec![0x3f; len]);
            group.throughput(Throughput::Bytes(len as u64)).bench_function(
                BenchmarkId::new(format!("{op:?} of {element}"), len),
                |bencher| {
                    bencher.iter(|| reduction.apply(black_box(&left), black_box(&mut right)));
                },
            );
        }
    }
}

criterion_group!(parts, matching, free_lists, rings, reductions);
criterion_main!(parts);
