use rocketmq_wire::Text;
use rocketmq_wire::protocol::MessageQueue;
use rocketmq_wire::route::{JavaHash, Strategy};
use serde_json::{Map, Value, json};

use super::{Result, get};

pub fn allocate(input: &Value) -> Result {
    let strategy = strategy(&input["strategy"])?;
    let queues = queues(input)?;
    let clients = get::<Vec<&str>>(input, "clients")?;
    let mut assigned = Map::new();
    for client in get::<Vec<&str>>(input, "for")? {
        let share = strategy.allocate(client, &queues, &clients)?;
        assigned.insert(
            client.into(),
            share.iter().map(|q| json!([q.topic, q.broker_name, q.queue_id])).collect(),
        );
    }
    Ok(json!({ "assigned": assigned }))
}

pub fn by_hash(input: &Value) -> Result {
    let hash = match (get::<Option<i32>>(input, "int")?, get::<Option<i64>>(input, "long")?) {
        (Some(int), _) => JavaHash::from(int),
        (_, Some(long)) => JavaHash::from(long),
        _ => JavaHash::from(get::<&str>(input, "string")?),
    };
    Ok(json!({ "index": hash.index(get(input, "count")?).ok_or("there are no queues")? }))
}

fn queues(input: &Value) -> Result<Vec<MessageQueue>> {
    let triples: Vec<(Text, Text, i32)> = get(input, "queues")?;
    Ok(triples.into_iter().map(|(topic, broker, id)| MessageQueue::new(topic, broker, id)).collect())
}

fn strategy(input: &Value) -> Result<Strategy> {
    Ok(match get(input, "name")? {
        "AVG" => Strategy::Average,
        "AVG_BY_CIRCLE" => Strategy::Circle,
        #[cfg(feature = "consistent-hash")]
        "CONSISTENT_HASH" => Strategy::ConsistentHash(get(input, "points")?),
        "CONFIG" => Strategy::Fixed(queues(input)?),
        "MACHINE_ROOM" => Strategy::Rooms(get(input, "rooms")?),
        "MACHINE_ROOM_NEARBY" => Strategy::Nearby {
            inner: strategy(&input["inner"])?.into(),
            broker_rooms: get(input, "brokerRooms")?,
            client_rooms: get(input, "clientRooms")?,
        },
        name => return Err(format!("unknown strategy {name:?}").into()),
    })
}
