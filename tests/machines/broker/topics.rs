//! The topic table and its version.

use rocketmq_wire::json;
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::protocol::topics::TopicConfig;

use super::cluster::*;

#[test]
fn the_version_moves_with_every_change_and_with_nothing_else() {
    let (mut table, mut narrow, later) = (topics(&["T1"]), TopicConfig::new("T1"), UnixMillis(WALL.0 + 1));
    narrow.write_queues = 1;
    let mapping = || json::from_slice(br#"{"topic":"T1","bname":"broker","totalQueues":4}"#).unwrap();
    let start = table.version();

    assert!(!table.put(later, TopicConfig::new("T1")) && !table.remove(later, "T2"));
    assert_eq!((table.version(), start.timestamp), (start, WALL));

    assert!(table.put(later, narrow) && table.put(later, TopicConfig::new("T2")));
    assert!(table.put_mapping(later, mapping()) && !table.put_mapping(later, mapping()));
    assert!(table.remove(later, "T1"));
    assert_eq!((table.version().counter - start.counter, table.version().timestamp), (4, later));
    assert_eq!(names(table.configs()), "T2");
    assert!(table.configs().mapping_details.is_empty() && table.configs().mappings.is_empty());
}
