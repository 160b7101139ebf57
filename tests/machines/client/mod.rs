//! The client and its parts, against a name server "ns" and brokers that are named after their hosts.

mod address_server;
mod caps;
mod cluster;
mod for_brokers;
mod heartbeats;
mod memory;
mod messages;
mod outages;
mod requests;
mod retries;
mod routes;
mod sending;
mod sharing;
mod shutdown;
mod slow;
mod transactions;
