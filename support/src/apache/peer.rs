//! Apache's producer and consumer, through `Peer.java`. Both wait for the topic's route to appear.

use super::jvm;

/// A message as Apache's consumer hands it to an application.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Consumed {
    /// Already decompressed.
    pub body: Vec<u8>,
    pub tags: Option<String>,
    pub keys: Option<String>,
    /// The property `UNIQ_KEY`.
    pub unique_id: Option<String>,
    pub broker_name: String,
    pub queue_id: i32,
}

/// Sends `count` messages, one at a time. Number `n` has the body [`java_body`], the tag `tag-n` and the
/// key `key-n`.
#[track_caller]
pub fn java_produce(namesrv_list: &str, topic: &str, count: usize) {
    peer("produce", namesrv_list, topic, count);
}

/// `message-n`. Every tenth, from 0 on, is padded with dots to 5,000 bytes, so that Java compresses it.
pub fn java_body(n: usize) -> Vec<u8> {
    let mut body = format!("message-{n}").into_bytes();
    if n.is_multiple_of(10) {
        body.resize(5000, b'.');
    }
    body
}

/// Reads all the topic's queues from their start, until it has `count` messages or 30 s have passed.
#[track_caller]
pub fn java_consume(namesrv_list: &str, topic: &str, count: usize) -> Vec<Consumed> {
    let output = peer("consume", namesrv_list, topic, count);
    output.lines().filter_map(|line| line.strip_prefix("consumed ")).map(parse).collect()
}

/// Answers `count` requests on the topic with `re: ` and their bodies. Then asks `why 0`, `why 1` and so on, on the topic
/// with `Back` after its name, and gives the replies.
#[track_caller]
pub fn java_converse(namesrv_list: &str, topic: &str, count: usize) -> Vec<String> {
    let output = peer("converse", namesrv_list, topic, count);
    output.lines().filter_map(|line| line.strip_prefix("replied ")).map(String::from).collect()
}

fn parse(line: &str) -> Consumed {
    let [body, tags, keys, unique_id, broker_name, queue_id] = line.split(' ').collect::<Vec<_>>()[..] else {
        panic!("not a consumed message: {line}");
    };
    let text = |field| (field != "-").then(|| String::from_utf8(hex::decode(field).unwrap()).unwrap());
    Consumed {
        body: hex::decode(body).unwrap(),
        tags: text(tags),
        keys: text(keys),
        unique_id: text(unique_id),
        broker_name: text(broker_name).expect("a message without a broker name"),
        queue_id: queue_id.parse().unwrap(),
    }
}

#[track_caller]
fn peer(verb: &str, namesrv_list: &str, topic: &str, count: usize) -> String {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/apache/Peer.java");
    let output = jvm::run(source, &[verb, namesrv_list, topic, &count.to_string()]);
    assert!(output.status.success(), "Java could not {verb} on {topic}:\n{}", jvm::transcript(&output));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
