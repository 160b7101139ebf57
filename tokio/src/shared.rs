//! A machine that one task drives and others command.
//!
//! Commands take the lock and call the machine itself, so they copy nothing and know at once whether they are taken.
//! The lock is never held across an `await`.

use std::future::poll_fn;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

pub(crate) struct Shared<T>(Mutex<(T, Option<Waker>)>);

impl<T> Shared<T> {
    pub fn new(state: T) -> Self {
        Self(Mutex::new((state, None)))
    }

    /// Works on the state, and then has its task poll the machine.
    pub fn command<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut guard = self.lock();
        let result = work(&mut guard.0);
        // Many commands in a row wake it once.
        let task = guard.1.take();
        drop(guard);
        if let Some(task) = task {
            task.wake();
        }
        result
    }

    /// Works on the state without giving the machine anything to say.
    pub fn look<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.lock().0)
    }

    /// The task's own work.
    pub async fn drive(&self, mut poll: impl FnMut(&mut T, &mut Context<'_>) -> Poll<()>) {
        poll_fn(|cx| {
            let mut guard = self.lock();
            guard.1 = Some(cx.waker().clone());
            poll(&mut guard.0, cx)
        })
        .await
    }

    /// Only a caller's own closure can panic under the lock, and that leaves the machine whole.
    fn lock(&self) -> MutexGuard<'_, (T, Option<Waker>)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
