//! The examples, run as a user would, against the crate's own servers and scripted ones, on loopback.

#[cfg(target_os = "linux")]
mod connecting;
#[cfg(all(unix, feature = "consumer", feature = "testing"))]
mod consume;
mod escapes;
mod inspect;
mod learner;
mod mocks;
mod namesrv;
mod pair;
mod peer;
#[cfg(target_os = "linux")]
mod pipes;
mod process;
#[cfg(feature = "testing")]
mod produce;
mod proxy;
#[cfg(target_os = "linux")]
mod proxy_strain;
mod pull;
mod replica;
mod route;
#[cfg(feature = "testing")]
mod servers;
mod short_writes;
#[cfg(target_os = "linux")]
mod strain;
mod watch;
mod ws_addr;
