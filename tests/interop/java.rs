//! The harness itself, with Apache's code at both ends.

use std::collections::BTreeSet;
use std::fs;

use support::apache::{Broker, NameServer, create_topic, java_body, java_consume, java_produce};

#[test]
#[ignore = "needs Java and Maven"]
fn java_consumes_what_java_produced() {
    let name_server = NameServer::start();
    let list = name_server.address();
    let broker = Broker::start(&list, &[("brokerName", "broker-b")]);
    create_topic(&list, &broker, "Orders", 3, 3);

    java_produce(&list, "Orders", 21);
    let consumed = java_consume(&list, "Orders", 21);

    assert_eq!(consumed.len(), 21);
    for n in 0..21 {
        let message = consumed.iter().find(|m| m.keys == Some(format!("key-{n}"))).expect("a lost message");
        assert_eq!(message.body, java_body(n));
        assert_eq!(message.tags, Some(format!("tag-{n}")));
        assert_eq!(message.broker_name, "broker-b");
    }
    let ids: BTreeSet<_> = consumed.iter().filter_map(|m| m.unique_id.as_ref()).collect();
    assert_eq!(ids.len(), 21);
    let queues: BTreeSet<_> = consumed.iter().map(|m| m.queue_id).collect();
    assert_eq!(queues, BTreeSet::from([0, 1, 2]));

    let log = fs::read(broker.dir().join("store/commitlog/00000000000000000000")).unwrap();
    let stored_plain = |n| {
        let body = java_body(n);
        log.windows(body.len()).any(|bytes| bytes == body)
    };
    assert!(stored_plain(9) && !stored_plain(10), "only the long bodies should be compressed");
}
