//! One queue, from when it is assigned until it is revoked.

mod commit;
mod find;
mod lock;
mod messages;
mod place;
mod pop;
mod pull;
mod send_back;
mod settle;
mod state;
mod tenure;
mod unpack;

pub(super) use messages::Verdict;
pub(super) use state::{Mode, Queue, Terms};
pub(super) use tenure::Reason;
