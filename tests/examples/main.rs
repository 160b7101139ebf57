//! The examples, run as a user would, against mock servers on loopback.

#[path = "../../examples/drivers/mod.rs"]
mod drivers;
#[path = "../common/example.rs"]
mod example;
mod namesrv;
mod produce;
mod pull;
mod route;
#[path = "../common/running.rs"]
mod running;
mod short_writes;
mod support;
mod watch;
mod ws_addr;
