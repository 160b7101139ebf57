//! The codec as its users see it: frames, typed headers, the dialect, routes, addresses and properties.

mod addresses;
mod dialect;
mod forwarding;
mod frames;
mod headers;
mod json_headers;
mod properties;
mod references;
mod routes;
mod support;
