//! What the benchmarks run and measure with. `tests/hot_paths.rs` checks the same code.
//!
//! `benches/peers/rust` compiles `allocations` and `workloads` by path, to keep this crate's dependencies out of its
//! build. So those two use only `bytes` and the library.

pub mod allocations;
pub mod contest;
pub mod corpus;
pub mod process;
pub mod scaling;
pub mod sending;
pub mod workloads;
