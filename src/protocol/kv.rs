//! A name server's store of keys and values. Name servers do not share it, so write to each.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::kv::{ORDER_TOPIC_NAMESPACE, PutKv, PutKvHeader};
//!
//! let header = PutKvHeader::new(ORDER_TOPIC_NAMESPACE, "orders", "broker-a:4");
//! let frame = Call::<PutKv>::new(&header).to_frame(&Format::default())?;
//! assert_eq!(frame.field("namespace").as_deref(), Some("ORDER_TOPIC_CONFIG"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::prelude::*;

/// The namespace that holds the fixed queues of each ordered topic, such as `broker-a:4;broker-b:8`.
pub const ORDER_TOPIC_NAMESPACE: &str = "ORDER_TOPIC_CONFIG";

requests! {
    /// Sets a value.
    PutKv = PUT_KV_CONFIG: (PutKvHeader<'a>, ()) -> ((), ());
    /// Asks for a value. An unknown key gets `QUERY_NOT_FOUND`.
    GetKv = GET_KV_CONFIG: (GetKvHeader<'a>, ()) -> (GetKvReplyHeader<'a>, ()), read_only;
    /// Removes a key, if it is there.
    DeleteKv = DELETE_KV_CONFIG: (DeleteKvHeader<'a>, ()) -> ((), ());
    /// Asks for a whole namespace. An unknown one gets `QUERY_NOT_FOUND`.
    ListKv = GET_KVLIST_BY_NAMESPACE: (ListKvHeader<'a>, ()) -> ((), KvTable), read_only;
}

headers! {
    /// The fields of [`PutKv`].
    #[doc(alias = "PutKVConfigRequestHeader")]
    PutKvHeader<'a>, new(namespace: Str<'a>, key: Str<'a>, value: Str<'a>) {
        /// The table of keys that is meant, such as [`ORDER_TOPIC_NAMESPACE`].
        namespace: Str<'a> = "namespace";
        /// What to store the value under. An earlier value is replaced.
        key: Str<'a> = "key";
        /// The new value.
        value: Str<'a> = "value";
    }

    /// The fields of [`GetKv`].
    #[doc(alias = "GetKVConfigRequestHeader")]
    GetKvHeader<'a>, new(namespace: Str<'a>, key: Str<'a>) {
        /// The table of keys that is meant, such as [`ORDER_TOPIC_NAMESPACE`].
        namespace: Str<'a> = "namespace";
        /// What the value was stored under.
        key: Str<'a> = "key";
    }

    /// The answer to [`GetKv`].
    #[doc(alias = "GetKVConfigResponseHeader")]
    GetKvReplyHeader<'a>, new(value: Str<'a>) {
        /// What is stored under the key.
        value: Option<Str<'a>> = "value";
    }

    /// The fields of [`DeleteKv`].
    #[doc(alias = "DeleteKVConfigRequestHeader")]
    DeleteKvHeader<'a>, new(namespace: Str<'a>, key: Str<'a>) {
        /// The table of keys that is meant, such as [`ORDER_TOPIC_NAMESPACE`].
        namespace: Str<'a> = "namespace";
        /// What to remove, with its value.
        key: Str<'a> = "key";
    }

    /// The fields of [`ListKv`].
    #[doc(alias = "GetKVListByNamespaceRequestHeader")]
    ListKvHeader<'a>, new(namespace: Str<'a>) {
        /// The table of keys that is meant, such as [`ORDER_TOPIC_NAMESPACE`].
        namespace: Str<'a> = "namespace";
    }

    /// The queues of an ordered topic. No request carries it; [`PutKv`] does that job.
    #[doc(alias = "RegisterOrderTopicRequestHeader")]
    RegisterOrderTopicHeader<'a>, new(topic: Str<'a>, queues: Str<'a>) {
        /// The topic that is to have a fixed list of queues.
        topic: Str<'a> = "topic";
        /// Its queues, such as `broker-a:4;broker-b:8`.
        queues: Str<'a> = "orderTopicString";
    }
}

bodies! {
    /// Keys and their values.
    #[doc(alias = "KVTable")]
    #[derive(Eq)]
    KvTable, new(table: BTreeMap<Text, Text>) {
        /// The value of each key.
        table: BTreeMap<Text, Text> = "table";
    }
}
