//! The engine, its transports, and how threads wait for them.
//!
//! One lock guards the [`Engine`]. A [`Call`] takes it once, at the API's edge, and lets go only
//! to yield or sleep. While callers are away, a helper thread runs the same loop.

mod call;
mod directory;
mod engine;
mod helper;
mod lock;
mod loopback;
mod orphans;
mod placement;
mod router;
mod wait;
mod waiters;

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd};
use weir_btl::Sleep;
use weir_pml::Pml;

pub use self::call::Call;
pub use self::directory::{Directory, Position};
pub use self::engine::Engine;
use self::helper::Helper;
pub use self::loopback::Loopback;

pub use self::orphans::Keepsake;
use self::router::Router;
pub use self::wait::ShutDown;
pub use self::waiters::Awaited;
use crate::config::{Budget, Config};

/// The relief bell, the launcher, and each transport.
const DESCRIPTORS_MAX: usize = 2 + crate::config::TransportKind::ALL.len();

/// One rank.
pub struct Runtime {
    engine: lock::Lock<Engine>,
    helper: Helper,
    /// What the lookout sleeps on: copies of the router's descriptors, and the bell that relieves it.
    descriptors: Vec<OwnedFd>,
    relief: OwnedFd,

    pub position: Position,
}

impl Runtime {
    /// Joins the job. Blocks until every rank has.
    pub fn start(
        config: &Config,
        directory: Directory,
    ) -> Result<Arc<Self>, Box<dyn std::error::Error>> {
        let position = directory.position();
        let Budget(budget) = config.budget;
        // The engine's own reservation would abort the process, with no word of the cause.
        std::hint::black_box(Vec::<u8>::new()).try_reserve_exact(budget).map_err(|_| {
            format!(
                "a budget of {} MiB cannot be reserved: lower --budget, or raise `ulimit -v`",
                budget >> 20
            )
        })?;
        let router = Router::open(directory, &config.transports)?;
        let descriptors = router
            .descriptors()
            .map(|descriptor| descriptor.try_clone_to_owned())
            .collect::<Result<_, _>>()?;
        let runtime = Arc::new(Self {
            engine: lock::favouring_current_thread(Engine::new(
                Pml::new(budget, position.size),
                router,
            )),
            helper: Helper::default(),
            descriptors,
            relief: eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?,

            position,
        });
        Helper::spawn(&runtime)?;
        placement::move_to_own_cores(position);
        Ok(runtime)
    }

    fn sleep_on_descriptors(&self, sleep: Sleep) {
        let mut polled = [(); DESCRIPTORS_MAX].map(|()| PollFd::new(&self.relief, PollFlags::IN));
        for (place, descriptor) in polled[1..].iter_mut().zip(&self.descriptors) {
            *place = PollFd::from_borrowed_fd(descriptor.as_fd(), PollFlags::IN);
        }
        let timeout = match sleep {
            Sleep::AtMost(time) => Timespec::try_from(time).ok(),
            Sleep::UntilWoken => None,
        };
        // After a signal, as after any other wake-up, the caller looks again.
        let _ = rustix::event::poll(&mut polled[..=self.descriptors.len()], timeout.as_ref());
    }
}
