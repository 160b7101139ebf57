//! Static topics, whose queues keep their ids when they move between brokers.

use alloc::collections::BTreeMap;
use alloc::format;

use super::expand::{MAX_NAME_LEN, RouteError, expand};
use crate::basics::Text;
use crate::protocol::MessageQueue;
use crate::protocol::routes::{GLOBAL_SCOPE, TopicQueueMappingInfo, TopicRouteData};

/// The owner of a logical queue that no broker claims.
const NO_OWNER: Text = Text::from_static("__syslo__none__");

/// The logical queues that share one namespace of ids.
#[derive(Default)]
struct Scope<'a> {
    /// The largest count of queues that any broker gives.
    total: i32,
    /// For each logical id, the mapping with the highest epoch that lists it.
    claims: BTreeMap<i32, &'a TopicQueueMappingInfo>,
}

/// For each logical queue of a static topic, the name of the broker that holds it now. Empty for other topics.
///
/// Logical queues carry a made-up broker name, `__syslo__` and their scope, so look here before you look for an
/// address. A queue that no broker claims has the owner `__syslo__none__`.
///
/// # Errors
///
/// If there are too many queues, or a name is too long.
#[doc(alias = "topicRouteData2EndpointsForStaticTopic")]
pub fn static_owners(
    topic: impl Into<Text>,
    route: &TopicRouteData,
) -> Result<BTreeMap<MessageQueue, Text>, RouteError> {
    let mut scopes = BTreeMap::<Text, Scope<'_>>::new();
    for info in route.mappings.iter().flat_map(BTreeMap::values) {
        if info.broker_name.len() > MAX_NAME_LEN {
            return Err(RouteError::NameTooLong);
        }
        let name = if info.scope == GLOBAL_SCOPE { "global__" } else { &info.scope };
        let scope = scopes.entry(format!("__syslo__{name}").into()).or_default();
        // Java counts stale epochs too. Consumers that share a group with Java's must see the same queues.
        if info.epoch >= -1 {
            scope.total = scope.total.max(info.total_queues);
        }
        for &id in info.physical_ids.keys() {
            let claim = scope.claims.entry(id).or_insert(info);
            if claim.epoch <= info.epoch {
                *claim = info;
            }
        }
    }
    let queues = expand(&topic.into(), scopes.iter().map(|(name, scope)| (name, scope.total)))?;
    let with_owner = |queue: MessageQueue| {
        let claim = scopes.get(&queue.broker_name).and_then(|scope| scope.claims.get(&queue.queue_id));
        (queue, claim.map_or(NO_OWNER, |info| info.broker_name.clone()))
    };
    Ok(queues.into_iter().map(with_owner).collect())
}
