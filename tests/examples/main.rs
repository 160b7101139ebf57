//! The examples, run as a user would, against mock servers on loopback.

#[allow(dead_code, reason = "the interop tests use the rest")]
#[path = "../common/broker.rs"]
mod broker;
#[cfg(target_os = "linux")]
mod connecting;
#[path = "../../examples/drivers/mod.rs"]
mod drivers;
mod escapes;
#[path = "../common/example.rs"]
mod example;
mod inspect;
mod namesrv;
mod peer;
#[cfg(target_os = "linux")]
mod pipes;
#[path = "../interop/harness/ports.rs"]
mod ports;
mod process;
mod produce;
mod proxy;
#[cfg(target_os = "linux")]
mod proxy_strain;
mod pull;
mod replica;
#[path = "../common/replica.rs"]
mod replica_process;
mod route;
#[path = "../common/running.rs"]
mod running;
mod short_writes;
#[cfg(target_os = "linux")]
mod strain;
mod support;
mod watch;
mod ws_addr;
