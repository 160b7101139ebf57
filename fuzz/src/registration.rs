//! Any bytes as a registration's body: plain, compressed, and as what the compressed form holds.

use rocketmq_wire::code::Version;
use rocketmq_wire::compress::Compression;
use rocketmq_wire::json;
use rocketmq_wire::protocol::registration::RegisterBrokerBody;

const SENDERS: [Version; 2] = [Version::V4_9_7, Version::V5_5_0];

pub fn check(data: &[u8]) {
    json::from_slice(data).iter().for_each(check_body);
    // Few mutations keep a zlib stream whole.
    let packed = Compression::Zlib.compress(data).unwrap();
    for sender in SENDERS {
        for bytes in [data, &packed] {
            RegisterBrokerBody::from_compressed(bytes, sender).iter().for_each(check_body);
        }
    }
}

fn check_body(body: &RegisterBrokerBody) {
    assert_eq!(json::from_slice(&json::to_vec(body).unwrap()).as_ref(), Ok(body));
    let topics = &body.configs.topics;
    assert!(topics.iter().all(|(name, config)| topics.get(name) == Some(config)));

    // The compressed form leaves some things out, but only the first time.
    for sender in SENDERS {
        let Ok(bytes) = body.to_compressed(sender) else { continue };
        let copy = RegisterBrokerBody::from_compressed(&bytes, sender).unwrap();
        assert_eq!(copy.filter_servers, body.filter_servers);
        assert!(topics.iter().all(|(_, config)| copy.configs.topics.get(&config.name).is_some()));
        assert_eq!(
            RegisterBrokerBody::from_compressed(&copy.to_compressed(sender).unwrap(), sender),
            Ok(copy)
        );
    }
}
