//! Any text as each of the small things that are parsed from text. What is read must survive being written.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::discovery::{AddressServer, AddressServerConfig};
use rocketmq_wire::machine::{Machine, Step, Time};
use rocketmq_wire::message::{OffsetId, RecallHandle};
use rocketmq_wire::namesrv::registry::KvStore;
use rocketmq_wire::protocol::ConfigText;
use rocketmq_wire::protocol::pop::{LiteOrderCounts, MessageOffsets, OrderCounts, PopHandle, StartOffsets};

pub fn check(data: &[u8]) {
    let text = &*String::from_utf8_lossy(data);
    round_trip::<Address>(text);
    round_trip::<AddressList>(text);
    round_trip::<OffsetId>(text);
    round_trip::<RecallHandle>(text);

    macro_rules! lists {
        ($($list:ident),*) => {$(
            if let Ok(items) = $list::from_wire(text).parse() {
                assert_eq!($list::new(&items).parse(), Ok(items));
            }
        )*};
    }
    lists!(StartOffsets, MessageOffsets, OrderCounts, LiteOrderCounts);

    if let Ok(parts) = PopHandle::from_wire(text).parse() {
        assert_eq!(PopHandle::new(&parts).unwrap().parse(), Ok(parts));
    }
    if let Ok(store) = KvStore::from_json(data) {
        assert_eq!(KvStore::from_json(&store.to_json()), Ok(store));
    }
    check_settings(text);
    check_answer(data);
}

fn check_settings(text: &str) {
    let config = ConfigText::from_wire(text);
    let mut copy = ConfigText::default();
    let taken = Vec::from_iter(config.iter().filter(|(key, value)| copy.push(key, value).is_ok()));
    assert_eq!(Vec::from_iter(copy.iter()), taken);
}

/// As what an address server answers.
fn check_answer(body: &[u8]) {
    let config = AddressServerConfig::default().url("http://addresses/");
    let mut server = AddressServer::new(config, Time::ZERO).unwrap();
    let Step::Do(fetch) = server.poll() else { panic!("it starts with no fetch") };
    server.handle_fetched(Time::ZERO, fetch.id, Ok((200, body)));
    let Step::Note(list) = server.poll() else { panic!("the answer has no outcome") };
    list.into_iter().for_each(|list| assert_eq!(list.to_string().parse(), Ok(list)));
}

fn round_trip<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse().ok(), Some(value));
    }
}
