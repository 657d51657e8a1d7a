//! A program of collectives, and the plain reference for each.

use bytemuck::{cast_slice, pod_collect_to_vec};
use weir_btl::Peer;
use weir_coll::{Collective, Element, Fault, Group, Kind, Op, Reduction};
use weir_pml::{Context, Lane};

use crate::job::Process;
use crate::memory::{Collecting, noise};

const CONTEXT: Context = Context::new(0, Lane::Collective);

/// One collective, with data that its name decides. A reduction is a sum.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// What it is.
    pub collective: Collective,
    /// Whether its input and output share memory, where they can.
    pub in_place: bool,
    /// Calls with one name have the same input.
    pub name: u32,
}

impl Call {
    /// A collective on blocks of this many `u32`s. The root is ignored if the kind has none.
    pub fn new(kind: Kind, root: u32, count: usize, in_place: bool) -> Self {
        let root = if kind.has_root() { root } else { 0 };
        let block = if kind == Kind::Barrier { 0 } else { count * size_of::<u32>() };
        let collective = Collective { kind, root, block, element: Some(Element::U32) };
        Self { collective, in_place, name: kind as u32 + root + count as u32 }
    }

    /// What `rank` contributes, in a job of `size`.
    pub fn input(&self, rank: u32, size: u32) -> Vec<u8> {
        let Collective { kind, block, element, .. } = self.collective;
        let blocks = self.collective.blocks(&Group { first: Peer(0), size, rank }).0;
        let len = if kind == Kind::Broadcast { block } else { blocks * block };
        let bytes = noise(self.name + rank, len);
        if element != Some(Element::F32) {
            return bytes.to_vec();
        }
        // Finite, and so various in size that the order of a sum shows in its bits.
        let float = |bits: i32| (bits >> 8) as f32 / (1 << (bits & 15)) as f32;
        let floats: Vec<f32> = pod_collect_to_vec(bytes).into_iter().map(float).collect();
        cast_slice(&floats).to_vec()
    }

    /// What `rank` must end with, if the elements are `u32`s.
    pub fn expected(&self, rank: u32, size: u32) -> Vec<u8> {
        let Collective { kind, root, block, .. } = self.collective;
        let first_block = |from| noise(self.name + from, block);
        let our_block = |from| {
            &noise(self.name + from, size as usize * block)[rank as usize * block..][..block]
        };
        match kind {
            Kind::Barrier => vec![],
            Kind::Reduce | Kind::Gather if rank != root => vec![],
            Kind::Broadcast => first_block(root).to_vec(),
            Kind::Scatter => our_block(root).to_vec(),
            Kind::Gather | Kind::Allgather => Vec::from_iter((0..size).map(first_block)).concat(),
            Kind::Alltoall => Vec::from_iter((0..size).map(our_block)).concat(),
            Kind::Reduce | Kind::Allreduce => {
                let mut sums = vec![0u32; block / size_of::<u32>()];
                for terms in (0..size).map(|from| pod_collect_to_vec(first_block(from))) {
                    sums.iter_mut().zip(terms).for_each(|(sum, x)| *sum = sum.wrapping_add(x));
                }
                cast_slice(&sums).to_vec()
            }
        }
    }
}

/// One rank's way through a list of calls.
#[derive(Default)]
pub struct Caller {
    collecting: Collecting,
    /// What came of each call that has ended.
    pub results: Vec<Result<Vec<u8>, Fault>>,
}

impl Caller {
    /// Starts or advances the next of `calls` in a job of `size`, and says whether it has ended.
    pub fn advance(&mut self, process: &mut Process, calls: &[Call], size: u32) -> bool {
        let Some(call) = calls.get(self.results.len()) else { return false };
        if !self.collecting.is_busy() {
            let group = Group { first: Peer(0), size, rank: process.me.0 };
            let sum = call.collective.element.and_then(|element| Reduction::new(element, Op::Sum));
            let input = call.input(group.rank, size);
            self.collecting.start((group, CONTEXT), call.collective, sum, &input, call.in_place);
        }
        self.collecting.advance(process).map(|result| self.results.push(result)).is_some()
    }

    /// Panics unless `rank` has ended every call with what the reference gives.
    pub fn check(&self, calls: &[Call], rank: u32, size: u32) {
        for (position, call) in calls.iter().enumerate() {
            let result = self.results.get(position);
            assert!(result.is_some(), "rank {rank} of {size} hangs in {call:?}");
            let expected = Ok(call.expected(rank, size));
            assert!(result == Some(&expected), "rank {rank} of {size} is wrong after {call:?}");
        }
    }
}
