//! What all nodes must come to agree on.

use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::protocol::routes::{BrokerData, QueueData, TopicRouteData};

use crate::apps::{GROUPS, Role, TOPICS};
use crate::world::World;

impl World {
    /// Says what is not yet as the masters' disks have it.
    pub fn check_truth(&self) -> Result<(), String> {
        let routes = TOPICS.map(|topic| (topic, self.true_route(topic)));
        self.nodes.iter().try_for_each(|node| {
            let app = node.app.as_ref().ok_or("is down".to_string());
            app.and_then(|app| app.check(&routes, &self.disks))
                .map_err(|wrong| format!("{} {wrong}", node.name))
        })
    }

    fn true_route(&self, topic: &str) -> TopicRouteData {
        let mut route = TopicRouteData::default();
        for group in 0..GROUPS {
            let Some(config) = self.disks.groups[group].topics.table().get(topic) else { continue };
            let name = Role::Master(group).broker_name();
            let mut broker = BrokerData::new("C", &name);
            let mut queues = QueueData::new(&name);
            for (id, address) in
                [(0, self.disks.groups[group].master_address(group)), (1, Role::Slave(group).address())]
            {
                broker.addresses.insert(BrokerId(id), address.to_string().into());
            }
            (queues.perm, queues.read_queues, queues.write_queues) =
                (config.perm, config.read_queues, config.write_queues);
            route.brokers.push(broker);
            route.queues.push(queues);
        }
        route
    }
}
