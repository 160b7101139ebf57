//! The tables that a slave copies.

use crate::protocol::assignment::RequestModes;
use crate::protocol::groups::GroupConfigs;
use crate::protocol::offsets::ConsumerOffsets;
use crate::protocol::replication::DelayOffsets;
use crate::protocol::topics::TopicConfigs;

/// A kind of table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Item {
    /// The topics, with the mappings of the static ones.
    Topics,
    /// How far each group has consumed.
    ConsumerOffsets,
    /// How far delayed messages have been delivered.
    DelayOffsets,
    /// The settings of each consumer group.
    Groups,
    /// Which groups pop. Masters before 5.0 have no such table, and that is no failure.
    RequestModes,
}

/// Every kind, each at the index of its discriminant.
pub(super) const ITEMS: [Item; 5] =
    [Item::Topics, Item::ConsumerOffsets, Item::DelayOffsets, Item::Groups, Item::RequestModes];

impl Item {
    /// The name of the file in a Java broker's `config` folder whose format the table's bytes have.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Topics => "topics.json",
            Self::ConsumerOffsets => "consumerOffset.json",
            Self::DelayOffsets => "delayOffset.json",
            Self::Groups => "subscriptionGroup.json",
            Self::RequestModes => "messageRequestMode.json",
        }
    }
}

/// A whole table, as the master has it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Table {
    /// [`Item::Topics`].
    Topics(TopicConfigs),
    /// [`Item::ConsumerOffsets`].
    ConsumerOffsets(ConsumerOffsets),
    /// [`Item::DelayOffsets`].
    DelayOffsets(DelayOffsets),
    /// [`Item::Groups`].
    Groups(GroupConfigs),
    /// [`Item::RequestModes`].
    RequestModes(RequestModes),
}
