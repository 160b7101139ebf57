//! Writing each request that a registrar sends, and reading the replies.

use alloc::string::ToString;

use super::bodies::Part;
use super::config::Config;
use super::task::{Registered, TaskRequest};
use crate::address::Address;
use crate::broker::identity::Identity;
use crate::frame::Frame;
use crate::protocol::registration::*;
use crate::protocol::{DataVersion, ReadError, Reply};

pub(super) fn registration(identity: &Identity, config: &Config, part: Part) -> TaskRequest {
    let Identity { cluster, broker_name, id, address, ha_address, .. } = identity;
    let header = RegisterBrokerHeader {
        ha_address: ha_address.to_string().into(),
        expiry_millis: config.expiry.map(|expiry| expiry.as_millis().try_into().unwrap_or(i64::MAX)),
        enable_acting_master: Some(config.acting_master),
        compressed: part.compressed,
        body_checksum: part.checksum,
        ..RegisterBrokerHeader::new(cluster, broker_name, *id, address.to_string())
    };
    TaskRequest::Register(header.into_owned(), part.bytes)
}

pub(super) fn comparison(identity: &Identity, version: DataVersion) -> TaskRequest {
    let Identity { cluster, broker_name, id, address, .. } = identity;
    let header = QueryDataVersionHeader::new(cluster, broker_name, *id, address.to_string());
    TaskRequest::Compare(header.into_owned(), version)
}

pub(super) fn heartbeat(identity: &Identity) -> TaskRequest {
    let Identity { cluster, broker_name, address, .. } = identity;
    let header = BrokerHeartbeatHeader::new(cluster, broker_name, address.to_string());
    TaskRequest::Heartbeat(header.into_owned())
}

pub(super) fn unregistration(identity: &Identity) -> TaskRequest {
    let Identity { cluster, broker_name, id, address, .. } = identity;
    let header = UnregisterBrokerHeader::new(cluster, broker_name, *id, address.to_string());
    TaskRequest::Unregister(header.into_owned())
}

/// Reads the reply to a registration. A oneway one has none.
pub(super) fn read_registered(reply: Option<Frame>) -> Result<Registered, ReadError> {
    let Some(frame) = reply else { return Ok(Registered::default()) };
    let reply = Reply::<RegisterBroker>::read(&frame)?;
    Ok(Registered {
        master: read_address(reply.header.master_address.as_deref()),
        master_ha: read_address(reply.header.master_ha_address.as_deref()),
        ordered_topics: reply.body()?.unwrap_or_default().table,
    })
}

/// A name server passes on whatever the master gave. What is no address counts as none.
fn read_address(text: Option<&str>) -> Option<Address> {
    text?.parse().ok()
}

/// Whether the reply to a comparison says that the name server has this version.
pub(super) fn confirms(reply: &Frame, version: DataVersion) -> bool {
    let Ok(reply) = Reply::<QueryDataVersion>::read(reply) else { return false };
    !reply.header.changed && reply.body().is_ok_and(|stored| stored == Some(version))
}
