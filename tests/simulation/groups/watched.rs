//! A consumer that is held to the convention of machines, and to a budget of requests.

use std::time::Duration;

use rocketmq_wire::consumer::{Action, Consumer, Event};
use rocketmq_wire::machine::{Io, Machine, Step, Time, forward_networked};

/// How many steps it may take while the clock stands still.
const MAX_STEPS: u32 = 20_000;
const WINDOW: Duration = Duration::from_secs(2);
/// A message can cost a pull, a commit, and two tries to give it back.
const REQUESTS_PER_MESSAGE: u64 = 4;

pub struct Watched {
    pub consumer: Consumer,
    /// Set by each action and event, and cleared by the application.
    pub has_news: bool,
    /// How many frames it has written.
    pub requests: u64,
    /// How many of them a window may have that no message accounts for.
    allowance: u64,
    window: Window,
    polled_at: Time,
    steps: u32,
}

/// The counts at its start.
struct Window {
    start: Time,
    requests: u64,
    messages: u64,
}

impl Watched {
    pub fn new(consumer: Consumer, max_share: usize) -> Self {
        let now = consumer.now();
        Self {
            consumer,
            has_news: false,
            requests: 0,
            // Nothing is repeated more than ten times a second for a queue.
            allowance: (30 + 10 * max_share as u64) * WINDOW.as_secs(),
            window: Window { start: now, requests: 0, messages: 0 },
            polled_at: now,
            steps: 0,
        }
    }

    fn count_requests(&mut self, mut frames: &[u8]) {
        let now = self.consumer.now();
        let stats = self.consumer.stats();
        let messages = stats.fetched + stats.filtered + stats.delivered;
        if now >= self.window.start + WINDOW {
            self.window = Window { start: now, requests: self.requests, messages };
        }
        while let Some((len, rest)) = frames.split_first_chunk() {
            frames = &rest[u32::from_be_bytes(*len) as usize..];
            self.requests += 1;
        }
        let budget = self.allowance + REQUESTS_PER_MESSAGE * (messages - self.window.messages);
        assert!(self.requests - self.window.requests <= budget, "over {budget} requests in {WINDOW:?}");
    }
}

impl Machine for Watched {
    type Action = Action;
    type Event = Event;

    fn poll(&mut self) -> Step<Action, Event> {
        let now = self.consumer.now();
        if now > self.polled_at {
            self.polled_at = now;
            self.steps = 0;
        }
        let step = self.consumer.poll();
        match &step {
            Step::Idle { wake } => {
                assert!(wake.is_none_or(|wake| wake > now), "a wake in the past");
                return step;
            }
            Step::Io(Io::Send { bytes, .. }) => self.count_requests(bytes),
            Step::Io(_) => {}
            Step::Do(_) | Step::Note(_) => self.has_news = true,
        }
        self.steps += 1;
        assert!(self.steps <= MAX_STEPS, "a consumer spins");
        step
    }

    fn handle_timeout(&mut self, now: Time) {
        self.consumer.handle_timeout(now);
    }
}

forward_networked!(Watched, consumer);
