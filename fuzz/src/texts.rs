//! Any text as each of the small things that are parsed from text. What is read must survive being written.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::message::OffsetId;
use rocketmq_wire::protocol::pop::{LiteOrderCounts, MessageOffsets, OrderCounts, PopHandle, StartOffsets};

pub fn check(data: &[u8]) {
    let text = &*String::from_utf8_lossy(data);
    round_trip::<Address>(text);
    round_trip::<AddressList>(text);
    round_trip::<OffsetId>(text);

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
}

fn round_trip<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse().ok(), Some(value));
    }
}
