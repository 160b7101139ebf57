//! A waker for each socket, so that a task with many polls only those that have news.

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Wake, Waker};

use rocketmq_wire::machine::ConnId;

#[derive(Clone, Default)]
pub(super) struct Wakers(Arc<Mutex<Woken>>);

#[derive(Default)]
struct Woken {
    conns: Vec<ConnId>,
    task: Option<Waker>,
}

struct SocketWaker(ConnId, Wakers);

impl Wakers {
    pub fn waker(&self, conn: ConnId) -> Waker {
        Arc::new(SocketWaker(conn, self.clone())).into()
    }

    /// The next socket to have news wakes this task.
    pub fn take_woken(&self, task: &Waker) -> Vec<ConnId> {
        let mut woken = self.lock();
        if !woken.task.as_ref().is_some_and(|known| known.will_wake(task)) {
            woken.task = Some(task.clone());
        }
        mem::take(&mut woken.conns)
    }

    fn lock(&self) -> MutexGuard<'_, Woken> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Wake for SocketWaker {
    fn wake(self: Arc<Self>) {
        let mut woken = self.1.lock();
        woken.conns.push(self.0);
        let task = woken.task.take();
        drop(woken);
        if let Some(task) = task {
            task.wake();
        }
    }
}
