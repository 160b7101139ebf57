//! The examples, run as a user would, against mock servers on loopback.

#[allow(dead_code, reason = "the interop tests use the rest")]
#[path = "../common/broker.rs"]
mod broker;
#[path = "../../examples/drivers/mod.rs"]
mod drivers;
#[path = "../common/example.rs"]
mod example;
mod inspect;
mod namesrv;
#[path = "../interop/harness/ports.rs"]
mod ports;
mod produce;
mod proxy;
mod pull;
mod replica;
#[path = "../common/replica.rs"]
mod replica_process;
mod route;
#[path = "../common/running.rs"]
mod running;
mod short_writes;
mod support;
mod watch;
mod ws_addr;
