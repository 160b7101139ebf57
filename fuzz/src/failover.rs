//! Any bytes as each direction of an epoch stream, as a controlled broker's files, and as DLedger's files and bodies.

use std::fmt::Debug;

use bytes::{Bytes, BytesMut};
use rocketmq_wire::controlled::stream::{MasterMessage, SlaveMessage};
use rocketmq_wire::controlled::{EpochList, SavedId};
use rocketmq_wire::ha::Interruption;
use rocketmq_wire::json;
use rocketmq_wire::protocol::dledger::{EntriesReply, Entry, IndexEntry, PushRequest, VoteReply};

pub fn check(data: &[u8]) {
    check_stream(data, SlaveMessage::decode, SlaveMessage::encode);
    let messages = check_stream(data, MasterMessage::decode, MasterMessage::encode);
    if let [
        MasterMessage::Handshake { log_end, epochs },
        MasterMessage::Handshake { log_end: other_end, epochs: other },
        ..,
    ] = &messages[..]
    {
        let shared = epochs.common_end(*log_end, other, *other_end);
        assert!(shared.is_none_or(|end| end <= *log_end.min(other_end)));
    }

    let text = String::from_utf8_lossy(data);
    if let Ok(epochs) = text.parse::<EpochList>() {
        assert_eq!(epochs.to_string().parse(), Ok(epochs));
    }
    if let Ok(id) = text.parse::<SavedId>() {
        assert_eq!(id.to_string().parse::<SavedId>().map(|it| it.id), Ok(id.id));
    }

    let file = Bytes::copy_from_slice(data);
    let mut written = Vec::new();
    for entry in Entry::read_all(file.clone()).flatten() {
        _ = entry.message();
        entry.encode(&mut written);
    }
    assert!(data.starts_with(&written));
    written.clear();
    IndexEntry::read_all(file).flatten().for_each(|entry| entry.encode(&mut written));
    assert!(data.starts_with(&written));

    macro_rules! bodies {
        ($($body:ty),*) => {$(
            if let Ok(body) = json::from_slice::<$body>(data) {
                assert!(json::from_slice::<$body>(&json::to_vec(&body).unwrap()).is_ok());
            }
        )*};
    }
    bodies!(PushRequest, EntriesReply, VoteReply);
}

/// The messages are the same however the bytes are cut, and survive being written.
fn check_stream<T: Debug + PartialEq>(
    data: &[u8],
    decode: fn(&mut BytesMut) -> Result<Option<T>, Interruption>,
    encode: fn(&T) -> Bytes,
) -> Vec<T> {
    let [whole, cut] = [data.len().max(1), 1].map(|piece_len| {
        let mut input = BytesMut::new();
        let mut messages = Vec::new();
        for piece in data.chunks(piece_len) {
            input.extend_from_slice(piece);
            while let Some(next) = decode(&mut input).transpose() {
                let Ok(message) = next else { return messages };
                messages.push(message);
            }
        }
        messages
    });
    assert_eq!(whole, cut);
    for message in &whole {
        assert_eq!(decode(&mut encode(message).into()).unwrap().as_ref(), Some(message));
    }
    whole
}
