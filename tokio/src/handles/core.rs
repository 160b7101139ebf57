//! What the handles share: the machine, those who wait for its events, and those who wait for room in it.
//!
//! Every entry of a waiter is made under the same lock as its command, and goes with the one event that ends that. So a
//! future that is dropped leaks nothing. Nothing that is dropped under the lock may take it: channels carry no handles.

use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::{Duration, SystemTime};

use rocketmq_wire::Text;
use rocketmq_wire::client::routes::NoRoute;
use rocketmq_wire::client::send::{NotSent, Receipt, SendError, SendId};
use rocketmq_wire::client::{self, AskError, NotEnded, Prepared, RecallId, RequestError, TransactionToken};
use rocketmq_wire::consumer::{Action, Consumer};
use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::{Refused, Time};
use rocketmq_wire::message::{Message, StoredMessage};
use rocketmq_wire::transport::RequestId;
use tokio::sync::{Notify, oneshot, watch};

use super::lines::{Line, Lines};
use crate::driver::{self, Driver, Output};
use crate::options::SaveOffsets;
use crate::shared::Shared;
use crate::{Error, Result};

/// The caps that work in progress frees again. A command that meets another is refused.
const PASSING_CAPS: [&str; 5] = ["max_sends", "max_send_bytes", "max_requests", "max_backlog", "max_lookups"];
/// The machine counts the wall clock on by itself, which goes wrong if the host sleeps.
const WALL_CLOCK_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Core {
    pub state: Shared<State>,
    /// Told of each new check, and of the end.
    pub checks: Notify,
    pub has_stopped: watch::Sender<bool>,
    save_offsets: Option<SaveOffsets>,
}

pub(super) struct State {
    pub driver: Driver<Consumer>,
    /// Whether its task has ended.
    pub is_over: bool,
    next_wall_clock: Time,
    pub waiters: Waiters,
    lines: Lines,
}

type Waiting<K, T, E> = BTreeMap<K, oneshot::Sender<Result<T, E>>>;

#[derive(Default)]
pub(super) struct Waiters {
    pub sends: Waiting<SendId, Receipt, SendError>,
    pub halves: Waiting<SendId, Prepared, SendError>,
    pub asks: Waiting<SendId, Message<'static>, AskError>,
    pub ends: Waiting<TransactionToken, (), RequestError>,
    pub recalls: Waiting<RecallId, (), RequestError>,
    pub requests: Waiting<RequestId, Frame, RequestError>,
    /// How many transactions with each unique id this process has begun and not decided. Only their owners can know, so
    /// checks of them are dropped. Tokens would not do, since the machine forgets the oldest at its cap.
    pub in_progress: BTreeMap<Text, usize>,
    pub checks: VecDeque<(TransactionToken, Text, Box<StoredMessage<'static>>)>,
    /// By the names that they were joined under.
    pub groups: BTreeMap<Text, Group>,
}

/// One membership, from its joining until it has been left.
pub(super) struct Group {
    /// Tells it from a later one of the same name.
    pub serial: u64,
    /// As brokers know them, each with the reason why it has no route, if that is known.
    pub topics: BTreeMap<Text, Option<NoRoute>>,
    /// Of each clone of its handle that has found nothing to take.
    pub wakers: BTreeMap<u64, Waker>,
    /// Its latest failure since a broker last accepted it.
    pub failure: Option<Error>,
    /// Dropping it tells that the group has been left.
    pub _presence: watch::Sender<()>,
}

impl Drop for Group {
    fn drop(&mut self) {
        self.wakers.values().for_each(Waker::wake_by_ref);
    }
}

impl State {
    pub fn machine(&mut self) -> (&mut Consumer, Time) {
        let now = self.driver.now();
        (self.driver.machine_mut(), now)
    }

    pub fn client(&mut self) -> (&mut client::Client, Time) {
        let (machine, now) = self.machine();
        (machine.client_mut(), now)
    }
}

impl Core {
    pub fn start(driver: Driver<Consumer>, save_offsets: Option<SaveOffsets>) -> Arc<Self> {
        let core = Arc::new(Self {
            state: Shared::new(State {
                driver,
                is_over: false,
                next_wall_clock: Time::ZERO,
                waiters: Waiters::default(),
                lines: Lines::new(),
            }),
            checks: Notify::new(),
            has_stopped: watch::Sender::new(false),
            save_offsets,
        });
        let task = Task(core.clone());
        tokio::spawn(async move {
            let Task(core) = &task;
            core.state.drive(|state, cx| core.poll(state, cx)).await
        });
        core
    }

    /// Gives a command as soon as the machine has room for it. Until this returns, nothing has been done.
    pub async fn submit<T, E>(
        &self,
        line: Line,
        mut command: impl FnMut(&mut State) -> Result<T, E>,
    ) -> Result<T>
    where
        Error: From<E>,
    {
        let mut waiter = InLine { core: self, line, place: None };
        poll_fn(|cx| {
            self.state.command(|state| {
                if state.is_over {
                    return Poll::Ready(Err(Refused::ShutDown.into()));
                }
                if state.lines.is_turn_of(line, waiter.place) {
                    let result = command(state).map_err(Error::from);
                    if !result.as_ref().is_err_and(is_full) {
                        return Poll::Ready(result);
                    }
                }
                waiter.place = Some(state.lines.enter(line, waiter.place, cx.waker()));
                Poll::Pending
            })
        })
        .await
    }

    fn poll(self: &Arc<Self>, state: &mut State, cx: &mut Context<'_>) -> Poll<()> {
        let (machine, now) = state.machine();
        let written = machine.client().stats().transport.bytes_written;
        if now >= state.next_wall_clock {
            state.driver.machine_mut().set_wall_clock(now, SystemTime::now().into());
            state.next_wall_clock = now + WALL_CLOCK_INTERVAL;
        }
        let mut has_worked = false;
        let mut poll = || {
            while !state.is_over {
                match ready!(state.driver.poll_next(cx)) {
                    Output::Action(action) => self.act(action),
                    Output::Event(event) => self.on_event(state, event),
                }
                has_worked = true;
            }
            Poll::Ready(())
        };
        let result = poll();
        has_worked |= state.driver.machine().client().stats().transport.bytes_written > written;
        state.lines.advance(cx, has_worked);
        result
    }

    fn act(self: &Arc<Self>, action: Action) {
        let core = self.clone();
        match action {
            Action::Fetch(fetch) => {
                _ = tokio::spawn(async move {
                    let answer = driver::fetch(&fetch).await;
                    let answer =
                        answer.as_ref().map(|(status, body)| (*status, &body[..])).map_err(String::as_str);
                    core.state.command(|state| {
                        let (client, now) = state.client();
                        client.handle_fetched(now, fetch.id, answer);
                    });
                })
            }
            Action::SaveOffsets { group, offsets, .. } => {
                _ = tokio::spawn(async move {
                    let save = core.save_offsets.clone();
                    let name = group.clone();
                    let saved = tokio::task::spawn_blocking(move || {
                        save.map_or(Ok(()), |save| save(&name, &offsets))
                    })
                    .await;
                    let cause =
                        saved.unwrap_or_else(|panic| Err(panic.into())).err().map(|error| error.to_string());
                    core.state.command(|state| {
                        let (machine, now) = state.machine();
                        machine.handle_saved(now, &group, cause.as_deref().map_or(Ok(()), Err));
                    });
                })
            }
        }
    }
}

/// A command's place in its line, once it has had to wait.
struct InLine<'a> {
    core: &'a Core,
    line: Line,
    place: Option<u64>,
}

impl Drop for InLine<'_> {
    fn drop(&mut self) {
        if let Some(place) = self.place {
            self.core.state.look(|state| state.lines.leave(self.line, place));
        }
    }
}

/// Ends every wait when the task ends, also if its runtime drops it.
struct Task(Arc<Core>);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.state.look(|state| {
            state.is_over = true;
            state.waiters = Waiters::default();
            state.lines.wake_all();
            state.driver.close_all();
        });
        self.0.has_stopped.send_replace(true);
        self.0.checks.notify_waiters();
    }
}

/// Enters a waiter for the command that has this key.
pub(super) fn enter<K: Ord, T, E>(waiting: &mut Waiting<K, T, E>, key: K) -> oneshot::Receiver<Result<T, E>> {
    let (sender, receiver) = oneshot::channel();
    waiting.insert(key, sender);
    receiver
}

pub(super) async fn outcome<T, E>(
    receiver: impl Future<Output = Result<Result<T, E>, oneshot::error::RecvError>>,
) -> Result<T>
where
    Error: From<E>,
{
    Ok(receiver.await.map_err(|_| Error::Stopped)??)
}

fn is_full(error: &Error) -> bool {
    use Error as E;
    let (E::NotSent(NotSent::Refused(refused))
    | E::NotEnded(NotEnded::Refused(refused))
    | E::Request(RequestError::Refused(refused))) = error
    else {
        return false;
    };
    matches!(refused, Refused::Full { setting, .. } if PASSING_CAPS.contains(setting))
}
