use std::collections::BTreeMap;

use rocketmq_wire::address::{Address, AddressError, AddressList};
use rocketmq_wire::json::from_slice;
use rocketmq_wire::protocol::routes::TopicRouteData;
use rocketmq_wire::protocol::{BrokerId, MessageQueue};
use rocketmq_wire::route::{PublishInfo, SubscribeInfo, has_changed, static_owners};
use serde_json::{Value, json};

use super::{Result, get};

pub fn queues(input: &Value) -> Result {
    let topic: &str = get(input, "topic")?;
    let route: TopicRouteData = from_slice(get::<&str>(input, "route")?.as_bytes())?;
    let publish = PublishInfo::new(topic, &route)?;
    let pairs =
        |queues: &[MessageQueue]| json!(Vec::from_iter(queues.iter().map(|q| (&q.broker_name, q.queue_id))));
    let owners =
        static_owners(topic, &route)?.into_iter().map(|(q, owner)| (q.broker_name, q.queue_id, owner));
    let mut masters = BTreeMap::new();
    for broker in &route.brokers {
        if let Some(master) = broker.address(BrokerId::MASTER)? {
            masters.insert(&broker.broker_name, describe(&master));
        }
    }
    let mut out = json!({
        "publish": pairs(publish.queues()),
        "subscribe": pairs(SubscribeInfo::new(topic, &route)?.queues()),
        "ordered": publish.is_ordered(),
        "owners": Vec::from_iter(owners),
        "masters": masters,
    });
    if let Some(previous) = get::<Option<&str>>(input, "previous")? {
        out["changed"] = has_changed(&from_slice(previous.as_bytes())?, &route).into();
    }
    Ok(out)
}

pub fn parse_addresses(input: &Value) -> Result {
    Ok(json!({ "addresses": describe_all(&get::<&str>(input, "text")?.parse::<AddressList>()?) }))
}

pub fn update_addresses(input: &Value) -> Result {
    let list = |text: &str| match text.parse() {
        Err(AddressError::Empty) => Ok(AddressList::default()),
        other => other,
    };
    let change = list(&get::<Vec<&str>>(input, "old")?.join(";"))?.change_to(&list(get(input, "text")?)?);
    Ok(
        json!({ "changed": change.is_change(), "added": describe_all(&change.added), "removed": describe_all(&change.removed) }),
    )
}

fn describe(address: &Address) -> Value {
    json!([address.host(), address.port()])
}

fn describe_all(addresses: &[Address]) -> Value {
    addresses.iter().map(describe).collect()
}
