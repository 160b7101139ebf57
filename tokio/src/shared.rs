//! A machine that one task drives and others command.
//!
//! Commands take the lock and call the machine itself, so they copy nothing and know at once whether they are taken.
//! The lock is never held across an `await`. After any command, the task is woken or has a timer that will wake it.

use std::future::poll_fn;
use std::mem;
use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::time::{Instant, sleep};

/// How long the task may leave [unhurried](Shared::command_unhurried) commands alone.
const NAP: Duration = Duration::from_millis(1);

pub(crate) struct Shared<T>(Mutex<Inner<T>>);

struct Inner<T> {
    state: T,
    /// The command that wakes the task takes it, so many in a row wake it once.
    task: Option<Waker>,
    has_unhurried: bool,
    is_napping: bool,
}

impl<T> Shared<T> {
    pub fn new(state: T) -> Self {
        Self(Mutex::new(Inner { state, task: None, has_unhurried: false, is_napping: false }))
    }

    /// Works on the state, and then has its task poll the machine.
    pub fn command<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut inner = self.lock();
        let result = work(&mut inner.state);
        wake(inner);
        result
    }

    /// Like [`command`](Self::command), for those that come by the million and can wait a moment. Waking another thread for
    /// each would cost more than they do.
    pub fn command_unhurried<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut inner = self.lock();
        let result = work(&mut inner.state);
        inner.has_unhurried = true;
        if !inner.is_napping {
            wake(inner);
        }
        result
    }

    /// Works on the state without giving the machine anything to say.
    pub fn look<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.lock().state)
    }

    /// The task's own work.
    pub async fn drive(&self, mut poll: impl FnMut(&mut T, &mut Context<'_>) -> Poll<()>) {
        let mut nap = pin!(sleep(NAP));
        let mut has_yielded = false;
        poll_fn(|cx| {
            let mut inner = self.lock();
            // Tokio runs a woken task next. It lets the other senders go first, so that they share one write.
            if inner.task.is_none() && !mem::replace(&mut has_yielded, true) {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            has_yielded = false;
            inner.task = Some(cx.waker().clone());

            if (!inner.is_napping || nap.is_elapsed()) && mem::take(&mut inner.has_unhurried) {
                nap.as_mut().reset(Instant::now() + NAP);
            }
            inner.is_napping = nap.as_mut().poll(cx).is_pending();
            poll(&mut inner.state, cx)
        })
        .await
    }

    /// Only a caller's own closure can panic under the lock, and that leaves the machine whole.
    fn lock(&self) -> MutexGuard<'_, Inner<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn wake<T>(mut inner: MutexGuard<'_, Inner<T>>) {
    let task = inner.task.take();
    drop(inner);
    if let Some(task) = task {
        task.wake();
    }
}
