//! The broker and its parts, against name servers "a" and "b" and a master "m", whose log is at "ha".

mod bodies;
mod cluster;
mod metadata;
mod proof;
mod registering;
mod roles;
mod sync;
mod topics;
