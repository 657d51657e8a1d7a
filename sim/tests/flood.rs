//! Many ranks against one: its memory, the frames that a message costs, and fairness.

use std::collections::VecDeque;

use fastrand::Rng;
use weir_btl::Peer;
use weir_pml::{Context, Lane, Mode, PEER_BYTES, Pattern, Pml, Route, Signature, Tag};
use weir_sim::{Activity, Job, Layout, Process, Program, Transfer, noise};

const DEFAULT_BUDGET: usize = 32 << 20;
const CONTEXT: Context = Context::new(0, Lane::PointToPoint);
const ROOT: Peer = Peer(0);
const LEN: usize = 200;

/// The heap that an engine has, by the allocator's count. It never gives any back, so this is also
/// the most that it has had.
fn heap_of(pml: Pml) -> usize {
    allocation_counter::measure(|| drop(pml)).bytes_current.unsigned_abs() as usize
}

fn heap_of_root(job: &mut Job) -> usize {
    heap_of(std::mem::replace(job.process(ROOT).pml, Pml::new(0, 1)))
}

fn send(process: &mut Process, context: Context, peer: Peer, number: u32) -> Transfer {
    let route = Route { context, peer, tag: Tag(number), signature: Signature(number) };
    Transfer::send(process, route, noise(number, LEN), Mode::Standard, Layout::Contiguous)
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sources {
    Any,
    Named,
}

/// The root's part: it keeps `depth` receives posted until it has had every message.
struct Collector {
    sources: Sources,
    depth: usize,
    posted: VecDeque<Transfer>,
    started: u32,
    total: u32,
    /// How many messages have come from each sender.
    counts: Vec<u32>,
}

impl Collector {
    fn new(senders: u32, total: u32, sources: Sources, depth: usize) -> Self {
        let counts = vec![0; senders as usize];
        Self { sources, depth, posted: VecDeque::new(), started: 0, total, counts }
    }
}

impl Program for Collector {
    fn resume(&mut self, Process { me, pml, .. }: &mut Process) -> Activity {
        if *me != ROOT {
            return Activity::Waiting;
        }
        let (started, senders) = (self.started, self.counts.len() as u32);
        while let Some(receive) = self.posted.pop_front_if(|receive| receive.is_done(pml)) {
            let (outcome, data) = receive.finish(pml);
            let (peer, tag) = outcome.map(|envelope| (envelope.peer, envelope.tag)).unwrap();
            let count = &mut self.counts[peer.0 as usize - 1];
            assert_eq!((tag.0, &data[..]), (*count, noise(*count, LEN)));
            *count += 1;
        }
        while self.posted.len() < self.depth && self.started < self.total {
            let source =
                (self.sources == Sources::Named).then(|| Peer(senders - self.started % senders));
            let pattern = Pattern::new(CONTEXT, source, None);
            self.posted.push_back(Transfer::receive(pml, pattern, LEN, Layout::Contiguous));
            self.started += 1;
        }
        if self.started > started { Activity::Computing } else { Activity::Waiting }
    }
}

/// Senders that store nothing, and a root with this budget.
fn star(senders: u32, budget: usize) -> Job {
    let mut budgets = vec![0; senders as usize + 1];
    budgets[0] = budget;
    Job::new(&budgets, &mut Rng::with_seed(1))
}

struct Flood {
    frames_a_message: f64,
    heap: usize,
}

/// Every sender starts all its sends, and the root stores what it can before it receives any.
fn flood(senders: u32, each: u32, budget: usize, sources: Sources, depth: usize) -> Flood {
    let mut job = star(senders, budget);
    for sender in (1..=senders).map(Peer) {
        (0..each).for_each(|number| _ = send(&mut job.process(sender), CONTEXT, ROOT, number));
    }
    job.settle();
    let total = senders * each;
    let mut root = Collector::new(senders, total, sources, depth);
    job.run(&mut root, 300 * u64::from(total));
    assert!(root.counts.iter().all(|&count| count == each));
    let pml = job.process(ROOT).pml;
    let frames = (1..=senders).map(|sender| pml.frames(Peer(sender)));
    let frames: u64 = frames.map(|frames| frames.sent + frames.received).sum();
    let frames_a_message = frames as f64 / f64::from(total);
    Flood { frames_a_message, heap: heap_of_root(&mut job) }
}

#[test]
fn a_flood_from_ten_thousand_ranks_fits_the_default_budget_at_a_few_frames_a_message() {
    const SENDERS: u32 = 10_000;
    // More than the budget can store.
    const EACH: u32 = 8;
    for (sources, depth) in [(Sources::Any, 1), (Sources::Named, SENDERS as usize)] {
        let Flood { heap, frames_a_message } = flood(SENDERS, EACH, DEFAULT_BUDGET, sources, depth);
        println!("{sources:?}: {heap} bytes, {frames_a_message} frames a message");
        assert!(heap <= DEFAULT_BUDGET && frames_a_message < 4.0);
    }
}

#[test]
fn holders_do_not_race_in_vain_for_receives_from_any_source() {
    for senders in [100, 1000] {
        let frames = flood(senders, 8, 0, Sources::Any, senders as usize).frames_a_message;
        assert!(frames < 50.0, "{frames} frames a message from {senders} senders");
    }
}

#[test]
fn each_holder_is_asked_for_its_own_receives_among_many() {
    assert!(flood(500, 3, 0, Sources::Named, 1500).frames_a_message < 5.0);
}

#[test]
fn no_sender_starves_while_the_others_never_stop() {
    for (senders, budget, depth) in [(10_000, DEFAULT_BUDGET, 1), (300, 50_000, 1), (300, 0, 32)] {
        // By then, every sender must have been heard.
        let total = 20 * senders;
        let mut root = Collector::new(senders, total, Sources::Any, depth);
        let mut sending = Vec::from_iter((0..=senders).map(|_| (0, None::<Transfer>)));
        let mut program = |process: &mut Process| {
            let (number, last) = &mut sending[process.me.0 as usize];
            if process.me == ROOT || last.as_ref().is_some_and(|it| !it.is_done(process.pml)) {
                return root.resume(process);
            }
            if let Some(sent) = last.replace(send(process, CONTEXT, ROOT, *number)) {
                sent.finish(process.pml).0.unwrap();
            }
            *number += 1;
            Activity::Computing
        };
        star(senders, budget).run(&mut program, 300 * u64::from(total));
        assert_eq!(root.counts.iter().sum::<u32>(), total);
        assert!(!root.counts.contains(&0), "one of {senders} starves with {budget} bytes");
    }
}

#[test]
fn an_idle_peer_costs_no_more_than_is_written_down() {
    // Just past a power of two, where tables that double have most to spare.
    const PEERS: u32 = 1024;
    let cost_each = |talkers: &[u32]| {
        let mut job = star(PEERS, 0);
        for (&peer, lane) in
            talkers.iter().flat_map(|it| [(it, Lane::PointToPoint), (it, Lane::Collective)])
        {
            for (from, to) in [(ROOT, Peer(peer)), (Peer(peer), ROOT)] {
                let context = Context::new(0, lane);
                let sent = send(&mut job.process(from), context, to, 0);
                let pattern = Pattern::new(context, Some(from), None);
                let received =
                    Transfer::receive(job.process(to).pml, pattern, LEN, Layout::Contiguous);
                job.run_from([from, to], &mut |_: &mut Process| Activity::Waiting, 1000);
                sent.finish(job.process(from).pml).0.unwrap();
                received.finish(job.process(to).pml).0.unwrap();
            }
        }
        (heap_of_root(&mut job) - heap_of(Pml::new(0, 1))) / (PEERS as usize + 1)
    };
    let silent = cost_each(&[PEERS - 1, PEERS]);
    let talking = cost_each(&Vec::from_iter(1..=PEERS));
    println!("{silent} bytes if silent, {talking} after talking");
    assert!(silent < 100 && talking <= PEER_BYTES);
}
