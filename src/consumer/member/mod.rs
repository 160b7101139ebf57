//! This consumer as a member of one group.

mod retry_route;
mod state;
mod subscription;

pub(super) use state::Member;
