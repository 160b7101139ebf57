//! What a send does next depends only on its latest try:
//!
//! | Its latest try | Next |
//! |---|---|
//! | none yet | try, or wait for a route that has a queue |
//! | open | nothing |
//! | open, and the broker is silent | try an untried master as well, or wait for a route that has one |
//! | failed, with a retry left | try again, at an untried master if there is one |
//! | met an outage, and no master is left | wait; try a new master at once, and the old ones after each rest |
//! | failed otherwise | fail, once the earlier tries have ended |

use super::Cause;
use super::sending::{Placement, Sending, TryState, Wait};
use crate::client::routes::Route;

/// Why a send is looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// It is new, a try has ended or gone silent, a route has come, or its deadline.
    News,
    /// It has waited for an `outage_interval`.
    Rested,
}

pub(super) enum Move {
    Nothing,
    Try,
    Wait,
    /// Wait, since every master is out of service.
    Strand,
    Fail(Cause),
}

/// What the table at the top of this file says. A topic that has been dropped has no route.
pub(super) fn next_move(
    send: &Sending,
    route: Option<&Route>,
    has_time: bool,
    occasion: Occasion,
    retries: u32,
) -> Move {
    let Some(latest) = send.tries.last() else {
        return match route {
            None if has_time => Move::Wait,
            None => Move::Fail(Cause::TimedOut),
            Some(route) if has_time && send.has_free_master(route) => Move::Try,
            Some(_) if matches!(send.placement, Placement::Queue(_)) => Move::Fail(Cause::HeldBack),
            // A oneway send waits for one lookup, and no longer.
            Some(_) if has_time && !(send.oneway && send.wait == Wait::Route) => Move::Wait,
            Some(_) => Move::Fail(Cause::NoQueue),
        };
    };
    let give_up = || match send.last_failure() {
        Some(cause) if !send.has_open_try() => Move::Fail(cause.clone()),
        _ => Move::Nothing,
    };
    let Some(route) = route.filter(|_| has_time) else { return give_up() };
    let has_retry_left = send.has_retry_left(retries);
    match &latest.state {
        TryState::Open => Move::Nothing,
        TryState::Silent if !has_retry_left => Move::Nothing,
        TryState::Silent if send.has_untried_master(route) => Move::Try,
        TryState::Silent => Move::Wait,
        TryState::Failed(cause) if !cause.verdict().retry => give_up(),
        TryState::Failed(_) if has_retry_left && send.has_free_master(route) => Move::Try,
        TryState::Failed(_) if send.oneway => give_up(),
        TryState::Failed(_) if has_retry_left => Move::Wait,
        TryState::Failed(_) if !latest.met_outage() => give_up(),
        TryState::Failed(_) if send.has_untried_master(route) => {
            let is_out_of_retries = !send.is_stranded && core::ptr::eq(&*latest.route, route);
            if is_out_of_retries { give_up() } else { Move::Try }
        }
        TryState::Failed(_) if occasion == Occasion::Rested && send.has_free_master(route) => Move::Try,
        TryState::Failed(_) => Move::Strand,
    }
}
