#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

pub mod driver;
mod error;
mod handles;
mod options;
mod shared;
#[cfg(feature = "testing")]
mod testing;
#[cfg(feature = "tls")]
pub mod tls;

pub use error::{Error, Result};
pub use handles::{Check, Client, Consumer, Delivery, Producer, Response, Sending, Stats, Transaction};
pub use options::Options;
/// The library that this crate drives: settings, typed requests, and the machines.
#[doc(no_inline)]
pub use rocketmq_wire as wire;
#[doc(no_inline)]
pub use rocketmq_wire::{
    admin::{Admin, ResetTo},
    client::Target,
    client::send::{Delay, Outgoing, Receipt},
    consumer::{Filter, Group, Start},
    message::Message,
};
#[cfg(feature = "testing")]
pub use testing::TestCluster;

#[cfg(all(doctest, feature = "tls", feature = "acl"))]
#[doc = include_str!("../../docs/running.md")]
struct Running;

#[cfg(doctest)]
#[doc = include_str!("../../docs/applications.md")]
struct Applications;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
