//! Scanning and writing bytes, several at a time. Nothing here knows of RocketMQ.

pub(crate) mod block;
pub(crate) mod cursor;
pub(crate) mod integer;
pub(crate) mod word;
