//! The file in which a broadcast member keeps its offsets: a JSON array, with an entry for each queue.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use rocketmq_wire::protocol::MessageQueue;
use serde::{Deserialize, Serialize};

use crate::drivers::files;

pub type Offsets = BTreeMap<MessageQueue, i64>;

#[derive(Deserialize, Serialize)]
struct Entry {
    topic: String,
    broker: String,
    queue: i32,
    offset: i64,
}

/// Reads the file, or starts with none. It is also written, so that nothing is consumed whose offset cannot be kept.
pub fn open(path: &Path) -> io::Result<Offsets> {
    let offsets = match files::read_if_there(path)? {
        Some(content) => {
            parse(&content).map_err(|why| files::about(path, format!("not a file of offsets: {why}")))?
        }
        None => Offsets::new(),
    };
    save(path, &offsets)?;
    Ok(offsets)
}

fn parse(content: &[u8]) -> Result<Offsets, String> {
    // An editor may have put a byte order mark first, and `mktemp` makes an empty file.
    let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content);
    if content.trim_ascii().is_empty() {
        return Ok(Offsets::new());
    }
    let entries: Vec<Entry> = serde_json::from_slice(content).map_err(|error| error.to_string())?;
    let mut offsets = Offsets::new();
    for entry in entries {
        let queue = MessageQueue::new(entry.topic, entry.broker, entry.queue);
        if entry.offset < 0 {
            return Err(format!("{queue} has a negative offset"));
        }
        if offsets.insert(queue.clone(), entry.offset).is_some() {
            return Err(format!("{queue} is there twice"));
        }
    }
    Ok(offsets)
}

pub fn save(path: &Path, offsets: &Offsets) -> io::Result<()> {
    let entries = Vec::from_iter(offsets.iter().map(|(queue, &offset)| Entry {
        topic: queue.topic.to_string(),
        broker: queue.broker_name.to_string(),
        queue: queue.queue_id,
        offset,
    }));
    let mut content = serde_json::to_vec_pretty(&entries)?;
    content.push(b'\n');
    files::replace(path, &content)
}
