//! A route as a table, or as a line of JSON.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{self, Write};

use rocketmq_wire::protocol::routes::TopicRouteData;
use rocketmq_wire::protocol::{BrokerId, MessageQueue};
use rocketmq_wire::route::{PublishInfo, SubscribeInfo, static_owners};
use serde_json::json;

pub fn route(topic: &str, route: &TopicRouteData, as_json: bool) -> Result<(), Box<dyn Error>> {
    let (publish, subscribe) = (PublishInfo::new(topic, route)?, SubscribeInfo::new(topic, route)?);
    let mut out = io::stdout().lock();
    if as_json {
        let pairs = |queues: &[MessageQueue]| {
            json!(Vec::from_iter(queues.iter().map(|q| (&q.broker_name, q.queue_id))))
        };
        let (topic, publish, subscribe) = (json!(topic), pairs(publish.queues()), pairs(subscribe.queues()));
        return Ok(writeln!(out, r#"{{"topic":{topic},"publish":{publish},"subscribe":{subscribe}}}"#)?);
    }

    // The logical queues of a static topic are listed under the brokers that hold them.
    let owners = static_owners(topic, route)?;
    let mut ids = BTreeMap::<&str, [Vec<i32>; 2]>::from_iter(
        route.brokers.iter().map(|b| (&*b.broker_name, Default::default())),
    );
    for (column, queues) in [publish.queues(), subscribe.queues()].into_iter().enumerate() {
        for queue in queues {
            ids.entry(owners.get(queue).unwrap_or(&queue.broker_name)).or_default()[column]
                .push(queue.queue_id);
        }
    }
    let mut rows = vec![["BROKER", "MASTER", "PUBLISH", "SUBSCRIBE"].map(String::from)];
    for (name, [publish, subscribe]) in ids {
        let master = route.broker(name).and_then(|broker| broker.addresses.get(&BrokerId::MASTER));
        let master = master.map_or("-", |address| address);
        // Names come from the network, and must not steer the terminal.
        rows.push([
            name.escape_debug().to_string(),
            master.escape_debug().to_string(),
            ranges(&publish),
            ranges(&subscribe),
        ]);
    }

    let kind = if publish.is_ordered() {
        " (ordered)"
    } else if owners.is_empty() {
        ""
    } else {
        " (static)"
    };
    let (writable, readable) = (publish.queues().len(), subscribe.queues().len());
    writeln!(out, "{topic}{kind}: {writable} queues to publish to, {readable} to subscribe to")?;
    let [a, b, c] =
        [0, 1, 2].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for [name, master, publish, subscribe] in rows {
        writeln!(out, "  {name:a$}  {master:b$}  {publish:c$}  {subscribe}")?;
    }
    Ok(())
}

/// `0-3,7`
fn ranges(ids: &[i32]) -> String {
    let runs = ids.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        one => one[0].to_string(),
    });
    if ids.is_empty() { "-".into() } else { Vec::from_iter(runs).join(",") }
}
