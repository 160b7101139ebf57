//! Which name servers there are, which are up, and which one to ask.
//!
//! [`NameServers`] needs no transport: tell it what you have seen, and it chooses. [`AddressServer`] learns the
//! list over HTTP.
//!
//! ```
//! use rocketmq_wire::discovery::NameServers;
//!
//! let mut servers = NameServers::new("a:9876;b:9876".parse()?, 7);
//! let first = servers.choose().unwrap();
//! assert_eq!(servers.choose(), Some(first.clone()));
//!
//! servers.note_unreachable(&first);
//! assert_ne!(servers.choose(), Some(first));
//! # Ok::<(), rocketmq_wire::address::AddressError>(())
//! ```

mod address_server;
mod answer;
mod name_servers;

pub use address_server::{AddressServer, AddressServerConfig, Fetch, FetchId};
pub use answer::{FetchError, MAX_ANSWER_LEN};
pub use name_servers::NameServers;
