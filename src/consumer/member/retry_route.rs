//! Noticing a group's retry topic as soon as brokers have made it.
//!
//! Each broker makes it on the group's first heartbeat, and tells the name servers a little later. So its route is looked
//! up again and again, at growing intervals, until it names every broker of the group's topics.

use core::time::Duration;

use super::subscription::readable_queues;
use crate::basics::Text;
use crate::consumer::context::Context;
use crate::machine::Time;

const FIRST_WAIT: Duration = Duration::from_millis(50);
/// After this the client's own rounds of lookups will do.
const LAST_WAIT: Duration = Duration::from_secs(15);

#[derive(Debug, Default)]
pub(super) enum RetryRoute {
    #[default]
    Resting,
    Searching {
        next: Time,
        wait: Duration,
    },
}

impl RetryRoute {
    /// A broker may just have made the topic. A search that is still young goes on as it is.
    pub fn search(&mut self, now: Time) {
        if !matches!(*self, Self::Searching { wait, .. } if wait < Duration::from_secs(1)) {
            *self = Self::Searching { next: now, wait: FIRST_WAIT };
        }
    }

    pub fn drive<'a>(
        &mut self,
        cx: &mut Context,
        retry_topic: &str,
        topics: impl Iterator<Item = &'a Text>,
    ) -> Option<Time> {
        let now = cx.now();
        let Self::Searching { next, wait } = *self else { return None };
        if now < next {
            return Some(next);
        }
        if wait > LAST_WAIT
            || is_complete(cx, retry_topic, topics)
            || cx.client.refresh(now, retry_topic).is_err()
        {
            *self = Self::Resting;
            return None;
        }
        *self = Self::Searching { next: now + wait, wait: wait * 2 };
        Some(now + wait)
    }
}

fn is_complete<'a>(cx: &Context, retry_topic: &str, topics: impl Iterator<Item = &'a Text>) -> bool {
    let Some(retries) = cx.client.route(retry_topic).filter(|route| !readable_queues(route).is_empty())
    else {
        return false;
    };
    let mut brokers =
        topics.filter_map(|topic| cx.client.route(topic)).flat_map(|route| &route.data().brokers);
    brokers.all(|broker| retries.data().broker(&broker.broker_name).is_some())
}
