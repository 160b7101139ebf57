//! What the log says of a consumer's events.

use std::collections::BTreeMap;
use std::fmt::Display;

use rocketmq_wire::client::{self, routes};
use rocketmq_wire::consumer::{Event, Task};

use crate::drivers::log::{self, Trouble};

/// So many different failures are remembered, since their text comes from peers.
const MAX_TROUBLES: usize = 256;

/// Says a failure once for as long as it lasts, however many queues it hits.
#[derive(Default)]
pub struct Reporter {
    troubles: BTreeMap<String, Trouble>,
}

impl Reporter {
    pub fn report(&mut self, event: &Event) {
        match event {
            Event::Failed { group, queue, task, error, .. } => {
                let what = format!("cannot {}: {error}", verb(*task));
                match queue {
                    Some(queue) => self.trouble(queue, what),
                    None => self.trouble(group, what),
                }
            }
            Event::Client(client::Event::Route(routes::Event::Failed { topic, error, .. })) => {
                self.trouble(topic, error.to_string());
            }
            Event::Client(client::Event::HeartbeatFailed { broker, error, .. }) => {
                self.trouble(broker, format!("cannot send a heartbeat: {error}"));
            }
            Event::Revoked { queue, is_committed: false, .. } => {
                log::line(format_args!("{queue}: its offset is not committed, so messages may come again"));
            }
            Event::LockLost { queue, .. } => {
                log::line(format_args!("{queue}: its lock is lost, so messages may come again"));
            }
            Event::Moved { queue, offset, .. } => {
                log::line(format_args!("{queue}: going on from offset {offset}"))
            }
            Event::Expired { .. } => log::line("a delivery has taken too long, and counts as failed"),
            Event::Undecodable { queue, offset, error, .. } => {
                log::line(format_args!("{queue} at {offset}: cannot be decoded: {error}"));
            }
            Event::DeadLettered { queue, offset, .. } => {
                log::line(format_args!("{queue} at {offset}: moved to the dead-letter topic"));
            }
            Event::Dropped { queue, offset, .. } => {
                log::line(format_args!("{queue} at {offset}: dropped, as a broadcast has no dead letters"));
            }
            _ => {}
        }
    }

    fn trouble(&mut self, place: impl Display, what: String) {
        if self.troubles.len() >= MAX_TROUBLES {
            self.troubles.clear();
        }
        let line = format!("{place}: {what}");
        self.troubles.entry(what).or_default().report(line);
    }
}

fn verb(task: Task) -> &'static str {
    match task {
        Task::Rebalance => "share the queues",
        Task::FindOffset => "find where to start",
        Task::Fetch => "fetch messages",
        Task::Commit => "commit",
        Task::Lock => "lock or unlock",
        Task::SendBack => "send a failed message back",
        Task::Acknowledge => "acknowledge",
        Task::ChangeInvisibleTime => "keep a message hidden",
        _ => "go on",
    }
}
