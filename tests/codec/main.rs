//! The codec as its users see it: frames, typed headers, the dialect, routes, addresses and properties.

mod addresses;
mod dialect;
mod dispatch;
mod forwarding;
mod frames;
mod headers;
mod json_headers;
mod plain_bodies;
mod pop;
mod properties;
mod references;
mod routes;
mod support;
mod values;
