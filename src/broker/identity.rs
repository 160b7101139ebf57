use crate::address::Address;
use crate::basics::Text;
use crate::protocol::BrokerId;

/// Who a broker is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Identity {
    /// The set of brokers that it is listed with, and that tools create a topic on.
    pub cluster: Text,
    /// The name that it shares with its master or slaves.
    pub broker_name: Text,
    /// Whether it is their master, or which slave.
    pub id: BrokerId,
    /// Where clients reach it. Java's slaves also use the port two below.
    pub address: Address,
    /// Where slaves copy its log from.
    pub ha_address: Address,
    /// Where it runs. A client that names a zone is routed only to the masters in it.
    pub zone: Option<Text>,
}

impl Identity {
    /// With no zone, and as in Java with the next port as the HA address.
    pub fn new(
        cluster: impl Into<Text>,
        broker_name: impl Into<Text>,
        id: BrokerId,
        address: Address,
    ) -> Self {
        let ha_address = address.with_port(address.port().saturating_add(1));
        Self { cluster: cluster.into(), broker_name: broker_name.into(), id, address, ha_address, zone: None }
    }
}
