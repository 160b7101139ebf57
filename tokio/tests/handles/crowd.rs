//! 20,000 tasks send at once, and half of them give up.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use support::bench::allocations::{Holding, held_bytes};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::JoinSet;

use super::*;

#[global_allocator]
static ALLOCATOR: Holding = Holding;

const TASKS: usize = 20_000;

/// Drops a future after so many steps. Each poll is one, and so is each wake-up.
async fn cancel_after<T>(mut steps: u32, future: impl Future<Output = T>) -> Option<T> {
    let mut future = pin!(future);
    poll_fn(|cx| {
        if steps == 0 {
            return Poll::Ready(None);
        }
        let outcome = future.as_mut().poll(cx);
        let is_last = steps == 1;
        steps = steps.saturating_sub(2);
        if is_last && outcome.is_pending() { Poll::Ready(None) } else { outcome.map(Some) }
    })
    .await
}

/// Gives the bodies that were accepted.
async fn rush(client: &Client, round: u64) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(round);
    let mut is_doomed = Vec::from_iter((0..TASKS).map(|task| task < TASKS / 2));
    random.shuffle(&mut is_doomed);
    let accepted = Arc::new(Mutex::new(Vec::new()));
    let mut tasks = JoinSet::new();
    for (task, is_doomed) in is_doomed.into_iter().enumerate() {
        let producer = client.producer();
        let accepted = accepted.clone();
        let work = async move {
            let body = format!("{round}-{task}");
            let sending =
                producer.enqueue(Outgoing::message(TOPIC, &Message::from_text(&body))).await.unwrap();
            accepted.lock().unwrap().push(body);
            sending.await.unwrap();
        };
        tasks.spawn(cancel_after(if is_doomed { random.u32(1..=3) } else { u32::MAX }, work));
    }
    let finished = timeout(PATIENCE, tasks.join_all()).await.unwrap().into_iter().flatten().count();
    until("the sends to end", || client.stats().open_sends == 0).await;

    let accepted = std::mem::take(&mut *accepted.lock().unwrap());
    assert!(finished >= TASKS / 2);
    assert!(finished < accepted.len(), "none is cancelled after it is accepted");
    assert!(accepted.len() < TASKS, "none is cancelled while it waits for room");
    accepted
}

fn crowded_client(cluster: &TestCluster) -> Client {
    let mut options = patient(cluster);
    options.client.send.max_sends = 256;
    Client::start(options).unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn exactly_the_accepted_sends_are_stored_and_no_task_is_left() {
    let cluster = TestCluster::start(&[TOPIC]).await.unwrap();
    let alive = || Handle::current().metrics().num_alive_tasks();
    let before = alive();
    let client = crowded_client(&cluster);
    let mut accepted = rush(&client, 0).await;
    let mut stored = stored(&cluster, TOPIC);
    accepted.sort();
    stored.sort();
    assert!(stored == accepted, "{} are stored of {}", stored.len(), accepted.len());
    drop(client);
    until("the tasks to end", || alive() <= before).await;
}

#[test]
fn no_memory_is_left() {
    // Only this thread's memory is counted, so the cluster has others.
    let servers = Runtime::new().unwrap();
    let cluster = servers.block_on(TestCluster::start(&[TOPIC])).unwrap();
    Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let client = crowded_client(&cluster);
        // The first round makes the buffers.
        drop(rush(&client, 1).await);
        let before = held_bytes();
        drop(rush(&client, 2).await);
        drop(rush(&client, 3).await);
        // That is 16 bytes for each cancelled task, and less than three buffers for reading.
        let grown = held_bytes() - before;
        assert!(grown < 320_000, "{grown} bytes more are held");
    });
}
