//! The consumer, in the cluster in memory and against scripted brokers. The group is "billing" and the topic "orders".

mod admin;
mod broadcast;
mod commands;
mod failures;
mod fetching;
mod offsets;
mod ordered;
mod pop;
mod rebalancing;
mod scripted;
mod world;
