//! The examples, run as a user would, against mock servers on loopback.

#[path = "../common/example.rs"]
mod example;
mod route;
