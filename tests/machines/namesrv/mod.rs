//! The name server, asked with hand-made frames.

mod admin;
mod caps;
mod connections;
mod kv;
mod liveness;
mod peers;
mod registration;
mod routes;
