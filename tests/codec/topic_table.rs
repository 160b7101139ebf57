//! The table of topics, against a `BTreeMap`.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use rocketmq_wire::json;
use rocketmq_wire::protocol::topics::{TopicConfig, TopicTable};

use crate::support::*;

/// So few names that they repeat. Some are too long to be kept inline.
const NAME: &str = "(a-name-of-more-than-23-bytes-)?[abé]{0,2}";

fn config(name: &str, read_queues: i32) -> TopicConfig {
    let mut config = TopicConfig::new(name);
    config.read_queues = read_queues;
    config
}

fn assert_same(table: &TopicTable, model: &BTreeMap<String, TopicConfig>) {
    assert_eq!(
        (table.len(), table.iter().len(), table.is_empty()),
        (model.len(), model.len(), model.is_empty())
    );
    assert_eq!(&BTreeMap::from_iter(table.iter().map(|(key, it)| (key.to_string(), it.clone()))), model);
    assert!(model.iter().all(|(key, config)| table.get(key) == Some(config)));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn it_follows_a_map_from_the_wire_through_changes(
        wire in vec((NAME, prop::option::weighted(0.2, NAME), any::<i32>()), 0..30),
        changes in vec((NAME, any::<Option<i32>>()), 0..30),
    ) {
        let (mut model, mut members) = (BTreeMap::new(), Vec::new());
        for (key, other_name, queues) in wire {
            let name = other_name.as_ref().unwrap_or(&key);
            members.push(format!(r#""{key}":{{"readQueueNums":{queues},"topicName":"{name}"}}"#));
            model.insert(key.clone(), config(name, queues));
        }
        let mut table: TopicTable = json::from_slice(format!("{{{}}}", members.join(",")).as_bytes())?;
        assert_same(&table, &model);

        for (name, queues) in changes {
            let before = (table.clone(), model.clone());
            match queues.map(|queues| config(&name, queues)) {
                Some(config) => prop_assert_eq!(table.insert(config.clone()), model.insert(name.clone(), config)),
                None => prop_assert_eq!(table.remove(&name), model.remove(&name)),
            }
            assert_same(&table, &model);
            prop_assert_eq!(table.get(&name), model.get(&name));
            prop_assert_eq!(table == before.0, model == before.1);
        }
        prop_assert_eq!(&json::from_slice::<BTreeMap<String, TopicConfig>>(&json::to_vec(&table)?)?, &model);
        prop_assert_eq!(json::from_slice::<TopicTable>(&json::to_vec(&model)?)?, table);
    }

    #[test]
    fn collecting_keeps_the_last_of_a_name(topics in vec((NAME, any::<i32>()), 0..60)) {
        let configs = topics.iter().map(|(name, queues)| config(name, *queues));
        assert_same(&configs.clone().collect(), &configs.map(|it| (it.name.to_string(), it)).collect());
    }
}

#[test]
fn names_whose_hashes_collide_are_kept_apart() {
    // Among so many, some pairs share 32 bits of any hash.
    let names = Vec::from_iter((0..200_000u64).map(|n| format!("{:x}", n.pow(3))));
    let table = TopicTable::from_iter(names.iter().map(TopicConfig::new));
    assert_eq!(table.len(), names.len());
    assert!(names.iter().all(|name| table.get(name).is_some_and(|config| config.name == *name)));
}
