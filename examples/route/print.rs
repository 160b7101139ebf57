//! A route as a table, or as a line of JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use rocketmq_wire::client::routes::Route;
use rocketmq_wire::protocol::{BrokerId, MessageQueue};
use serde_json::json;

use crate::drivers::escape;

pub fn route(topic: &str, route: &Route, as_json: bool) -> io::Result<()> {
    io::stdout().write_all(if as_json { line(topic, route) } else { table(topic, route) }.as_bytes())
}

/// Whether two routes would look different. One with a new slave, say, does not.
pub fn differs(old: &Route, new: &Route, as_json: bool) -> bool {
    let render = if as_json { line } else { table };
    render("", old) != render("", new)
}

fn line(topic: &str, route: &Route) -> String {
    let pairs =
        |queues: &[MessageQueue]| json!(Vec::from_iter(queues.iter().map(|q| (&q.broker_name, q.queue_id))));
    let topic = json!(topic);
    let publish = pairs(route.publish().queues());
    let subscribe = pairs(route.subscribe().queues());
    let object = format!(r#"{{"topic":{topic},"publish":{publish},"subscribe":{subscribe}}}"#);
    format!("{}\n", escape::Json(object))
}

fn table(topic: &str, route: &Route) -> String {
    let data = route.data();
    let publish = route.publish().queues();
    let subscribe = route.subscribe().queues();
    let mut ids = BTreeMap::<&str, [Vec<i32>; 2]>::from_iter(
        data.brokers.iter().map(|b| (&*b.broker_name, Default::default())),
    );
    for (column, queues) in [publish, subscribe].into_iter().enumerate() {
        for queue in queues {
            ids.entry(route.broker_of(queue)).or_default()[column].push(queue.queue_id);
        }
    }
    let mut rows = vec![["BROKER", "MASTER", "PUBLISH", "SUBSCRIBE"].map(String::from)];
    for (name, [publish, subscribe]) in ids {
        let master = data.broker(name).and_then(|broker| broker.addresses.get(&BrokerId::MASTER));
        let master = master.map_or("-", |address| address);
        // Names come from the network, and must not steer the terminal.
        rows.push([escape::text(name), escape::text(master), ranges(&publish), ranges(&subscribe)]);
    }

    let is_static = data.mappings.as_ref().is_some_and(|mappings| !mappings.is_empty());
    let kind = if route.publish().is_ordered() {
        " (ordered)"
    } else if is_static {
        " (static)"
    } else {
        ""
    };
    let mut out = format!(
        "{}{kind}: {} queues to publish to, {} to subscribe to\n",
        escape::text(topic),
        publish.len(),
        subscribe.len()
    );
    let [name_width, master_width, publish_width] =
        [0, 1, 2].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(60));
    for [name, master, publish, subscribe] in rows {
        out +=
            &format!("  {name:name_width$}  {master:master_width$}  {publish:publish_width$}  {subscribe}\n");
    }
    out
}

/// `0-3,7`
fn ranges(ids: &[i32]) -> String {
    let runs = ids.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        one => one[0].to_string(),
    });
    if ids.is_empty() { "-".into() } else { Vec::from_iter(runs).join(",") }
}
