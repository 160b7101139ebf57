//! The codec as its users see it: frames, typed headers and bodies, the dialect, messages, routes and addresses.

mod addresses;
mod compression;
mod dialect;
mod dispatch;
mod forwarding;
mod frames;
mod headers;
mod inner_batches;
mod json_headers;
mod member_order;
mod messages;
mod plain_bodies;
mod pop;
mod properties;
mod references;
mod registration;
mod routes;
mod secrets;
mod subscriptions;
mod support;
mod topic_table;
mod unique_ids;
mod values;
