//! Free lists of nodes, and lists threaded through them: whatever waits is its own queue node.

use std::ops::{Index, IndexMut};

use slab::Slab;

use crate::envelope::Pattern;

/// A node's place in its [`Nodes`].
pub type Id = u32;
pub const NONE: Id = Id::MAX;

#[derive(Clone, Copy)]
pub struct Neighbours {
    pub previous: Id,
    pub next: Id,
}

const ALONE: Neighbours = Neighbours { previous: NONE, next: NONE };

/// A `T` that can be in one [`List`], and in up to `CHAINS` chains of a queue's index.
pub struct Node<T, const CHAINS: usize> {
    pub pattern: Pattern,
    /// Its turn in the last queue that it joined.
    pub number: u64,
    pub order: Neighbours,
    /// `ALONE` until it is indexed, since a chain is a circle.
    pub chains: [Neighbours; CHAINS],
    pub value: T,
}

/// A free list of nodes. It allocates only to grow past all that it has ever held.
pub struct Nodes<T, const CHAINS: usize>(Slab<Node<T, CHAINS>>);

impl<T, const CHAINS: usize> Nodes<T, CHAINS> {
    /// Reserves room, which stays untouched until it is used.
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Slab::with_capacity(capacity))
    }

    #[inline]
    pub fn insert(&mut self, pattern: Pattern, value: T) -> Id {
        let id = self.0.insert(Node {
            pattern,
            number: 0,
            order: ALONE,
            chains: [ALONE; CHAINS],
            value,
        });
        assert!(id < NONE as usize, "more than {NONE} requests are outstanding");
        id as Id
    }

    #[inline]
    pub fn remove(&mut self, id: Id) -> Node<T, CHAINS> {
        self.0.remove(id as usize)
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<&Node<T, CHAINS>> {
        self.0.get(id as usize)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The nodes that `wanted` picks.
    pub fn select(&self, wanted: impl Fn(&Node<T, CHAINS>) -> bool) -> Vec<Id> {
        self.0.iter().filter(|(_, node)| wanted(node)).map(|(id, _)| id as Id).collect()
    }
}

impl<T, const CHAINS: usize> Index<Id> for Nodes<T, CHAINS> {
    type Output = Node<T, CHAINS>;

    #[inline]
    fn index(&self, id: Id) -> &Self::Output {
        &self.0[id as usize]
    }
}

impl<T, const CHAINS: usize> IndexMut<Id> for Nodes<T, CHAINS> {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut Self::Output {
        &mut self.0[id as usize]
    }
}

/// Nodes, first in first out, any of which can leave at once.
pub struct List {
    first: Id,
    last: Id,
}

impl Default for List {
    fn default() -> Self {
        Self { first: NONE, last: NONE }
    }
}

#[inline]
pub fn some(id: Id) -> Option<Id> {
    (id != NONE).then_some(id)
}

impl List {
    #[inline]
    pub fn first(&self) -> Option<Id> {
        some(self.first)
    }

    pub fn last(&self) -> Option<Id> {
        some(self.last)
    }

    #[inline]
    pub fn push<T, const CHAINS: usize>(&mut self, nodes: &mut Nodes<T, CHAINS>, id: Id) {
        nodes[id].order = Neighbours { previous: self.last, next: NONE };
        match std::mem::replace(&mut self.last, id) {
            NONE => self.first = id,
            last => nodes[last].order.next = id,
        }
    }

    #[inline]
    pub fn remove<T, const CHAINS: usize>(&mut self, nodes: &mut Nodes<T, CHAINS>, id: Id) {
        let Neighbours { previous, next } = nodes[id].order;
        match previous {
            NONE => self.first = next,
            _ => nodes[previous].order.next = next,
        }
        match next {
            NONE => self.last = previous,
            _ => nodes[next].order.previous = previous,
        }
    }
}
