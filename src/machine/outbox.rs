use alloc::collections::VecDeque;

use super::{ConnId, Io, Step, Time};

/// What a machine has to say, in order. It never holds `Idle`.
#[derive(Debug)]
pub(crate) struct Outbox<A, E>(VecDeque<Step<A, E>>);

impl<A, E> Default for Outbox<A, E> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<A, E> Outbox<A, E> {
    pub fn act(&mut self, action: A) {
        self.0.push_back(Step::Do(action));
    }

    pub fn io(&mut self, io: Io) {
        self.0.push_back(Step::Io(io));
    }

    /// Withdraws what was to be written to a connection that has ended.
    pub fn forget_sends(&mut self, ended: ConnId) {
        self.0.retain(|step| !matches!(step, Step::Io(Io::Send { conn, .. }) if *conn == ended));
    }

    pub fn note(&mut self, event: E) {
        self.0.push_back(Step::Note(event));
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Withdraws the actions that `keep` does not want.
    pub fn retain_actions(&mut self, mut keep: impl FnMut(&A) -> bool) {
        self.0.retain(|step| match step {
            Step::Do(action) => keep(action),
            _ => true,
        });
    }

    pub fn pop(&mut self) -> Option<Step<A, E>> {
        self.0.pop_front()
    }

    /// The next step, or else `Idle`.
    #[inline]
    pub fn poll(&mut self, wake: impl FnOnce() -> Option<Time>) -> Step<A, E> {
        match self.0.pop_front() {
            Some(step) => step,
            None => Step::Idle { wake: wake() },
        }
    }
}
