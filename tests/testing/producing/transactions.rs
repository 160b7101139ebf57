use rocketmq_wire::client::send::{Cause, Delay, NotSent};
use rocketmq_wire::client::{NotEnded, Target, TransactionToken};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::protocol::transaction::{EndTransaction, EndTransactionHeader, Outcome};
use rocketmq_wire::protocol::{AnyRequest, Call};

use super::*;

const END: RequestCode = RequestCode::END_TRANSACTION;

pub fn config() -> Config {
    Config::default().topics(vec!["orders".into()]).producer_groups(vec!["sellers".into(), "buyers".into()])
}

impl Scene {
    fn begin_with(
        &mut self,
        body: &str,
        shape: impl FnOnce(Outgoing<'_>) -> Outgoing<'_>,
    ) -> Result<SendId, NotSent> {
        let message = Message::from_text(body);
        self.client.begin_transaction(
            self.cluster.now(),
            self.cluster.wall(),
            shape(Outgoing::message("orders", &message)),
        )
    }

    pub fn prepare(&mut self, body: &str) -> TransactionToken {
        self.begin_with(body, |it| it).unwrap();
        let events = self.run(100 * MILLI);
        assert!(picked!(events, Sent { id }).is_empty());
        picked!(events, Prepared { outcome }).remove(0).0.unwrap().token
    }

    fn open_transactions(&self) -> usize {
        self.cluster.broker("broker-a").unwrap().storage().open_transactions()
    }

    /// Commits whatever is asked about, as an application would whose work is done. Gives the count of checks.
    fn commit_checks(&mut self, period: Duration) -> usize {
        let mut count = 0;
        for _ in 0..period.as_secs() {
            for (token,) in picked!(self.run(SECOND), TransactionCheck { token }) {
                self.client.commit(self.cluster.now(), token).unwrap();
                count += 1;
            }
        }
        count
    }
}

#[test]
fn only_a_committed_message_is_delivered_and_a_token_counts_once() {
    let mut scene = Scene::new(1, config());
    let [committed, rolled_back] = ["committed", "rolled back"].map(|body| scene.prepare(body));
    assert!(scene.stored().is_empty());
    let now = scene.cluster.now();
    scene.client.commit(now, committed).unwrap();
    assert_eq!(scene.client.commit(now, committed), Err(NotEnded::Stale));
    scene.client.roll_back(now, rolled_back).unwrap();
    let ended = picked!(scene.run(SECOND), TransactionEnded { token, outcome });
    assert_eq!(ended, [(committed, Ok(())), (rolled_back, Ok(()))]);
    assert_eq!(scene.client.commit(now, rolled_back), Err(NotEnded::Stale));
    assert_eq!(scene.commit_checks(60 * SECOND), 0);
    assert_eq!(scene.stored(), ["committed"]);
}

#[test]
fn a_successor_gets_the_whole_message_of_each_group_and_silence_is_no_rollback() {
    let mut scene = Scene::new(1, config().namespace("blue"));
    scene.cluster.create_topic("blue%orders", 1).unwrap();
    let large = "x".repeat(10_000);
    scene.prepare(&large);
    scene.begin_with("bought", |it| it.group("buyers")).unwrap();
    scene.run(SECOND);
    scene.restart_client();

    let checks = picked!(scene.run(7 * SECOND), TransactionCheck { message });
    let seen = Vec::from_iter(
        checks.iter().map(|(it,)| (&*it.topic, it.properties.producer_group().unwrap(), &*it.body)),
    );
    assert_eq!(seen, [("orders", "blue%sellers", large.as_bytes()), ("orders", "blue%buyers", b"bought")]);
    assert_eq!((scene.requests(END), scene.open_transactions()), (0, 2));
    assert_eq!(scene.commit_checks(90 * SECOND), 2);
    assert_eq!(scene.stored_in("blue%orders"), [&large, "bought"]);
}

#[test]
fn a_check_during_slow_work_has_the_same_token_and_the_message_comes_once() {
    let mut scene = Scene::new(1, config());
    let token = scene.prepare("slow");
    assert_eq!(picked!(scene.run(40 * SECOND), TransactionCheck { token }), [(token,), (token,)]);
    scene.client.commit(scene.cluster.now(), token).unwrap();
    assert_eq!(scene.commit_checks(90 * SECOND), 0);
    assert_eq!(scene.stored(), ["slow"]);
}

#[test]
fn a_commit_that_crosses_a_check_delivers_once() {
    // The half message is stored some milliseconds after its send, and checked 6 s later.
    let mut crossings = 0;
    for early in 85..100 {
        let mut scene = Scene::new(1, config());
        let token = scene.prepare("crossed");
        scene.run(6 * SECOND - early * MILLI);
        scene.client.commit(scene.cluster.now(), token).unwrap();
        assert_eq!(scene.commit_checks(70 * SECOND), 0);
        assert_eq!((scene.stored(), scene.open_transactions()), (vec!["crossed".into()], 0));
        crossings += usize::from(scene.requests(END) == 2);
    }
    assert!(crossings > 0);
}

#[test]
fn a_commit_that_is_lost_or_left_open_is_asked_about_also_by_a_restarted_broker() {
    let mut scene = Scene::new(1, config());
    let [lost, left] = ["lost", "left"].map(|body| scene.prepare(body));
    scene.inject(Fault::drop_request().on(END).times(1));
    scene.client.commit(scene.cluster.now(), lost).unwrap();
    scene.client.leave_open(left);
    assert_eq!(scene.client.commit(scene.cluster.now(), left), Err(NotEnded::Stale));
    assert!(picked!(scene.run(4 * SECOND), TransactionEnded { outcome })[0].0.is_err());
    scene.cluster.restart_broker("broker-a").unwrap();
    assert_eq!(scene.commit_checks(120 * SECOND), 2);
    assert_eq!(scene.stored(), ["lost", "left"]);
}

#[test]
fn a_half_message_that_may_be_stored_is_not_sent_to_another_broker() {
    let mut scene = Scene::new(2, config());
    scene.run(SECOND);
    scene.cluster.freeze_broker("broker-a").unwrap();
    for body in ["one", "two"] {
        scene.begin_with(body, |it| it).unwrap();
    }
    let outcomes = picked!(scene.run(4 * SECOND), Prepared { outcome });
    assert!(outcomes[0].0.is_ok() && outcomes[1].0.as_ref().is_err_and(|error| error.may_be_stored));
    assert_eq!(scene.cluster.broker("broker-b").unwrap().requests(SEND), 1);
}

#[test]
fn a_half_message_that_is_refused_goes_to_another_broker_and_is_ended_there() {
    let mut scene = Scene::new(2, config());
    scene.inject(Fault::answer(ResponseCode::SYSTEM_BUSY).on(SEND));
    for body in ["one", "two"] {
        let token = scene.prepare(body);
        scene.client.commit(scene.cluster.now(), token).unwrap();
    }
    scene.run(SECOND);
    assert_eq!(scene.cluster.broker("broker-b").unwrap().storage().offsets("orders", 0), 0..2);
}

#[test]
fn a_program_that_answers_checks_by_hand_still_gets_them() {
    let mut scene = Scene::new(1, config());
    let mut message = Message::from_text("by hand");
    message.properties.set_prepared(true);
    scene
        .client
        .send(scene.cluster.now(), scene.cluster.wall(), Outgoing::message("orders", &message))
        .unwrap();
    let events = scene.run(7 * SECOND);
    assert!(picked!(events, Sent { outcome })[0].0.is_ok());
    let inbound =
        events.iter().find_map(|it| if let Event::Request(it) = it { Some(it) } else { None }).unwrap();
    let AnyRequest::CheckTransaction(check) = inbound.request().unwrap() else { panic!("{inbound:?}") };
    let mut end = EndTransactionHeader::new("sellers", "", Outcome::COMMIT);
    end.queue_offset = check.header.queue_offset;
    end.commit_log_offset = check.header.commit_log_offset;
    // The broker in memory is like Apache's in this: each commit delivers.
    for _ in 0..2 {
        let call = Call::<EndTransaction>::new(&end);
        scene.client.oneway(scene.cluster.now(), Target::Connection(inbound.conn), call).unwrap();
    }
    scene.run(SECOND);
    assert_eq!(scene.stored(), ["by hand", "by hand"]);
}

#[test]
fn at_the_cap_the_oldest_token_is_left_to_the_broker() {
    let mut scene = Scene::new(1, config().max_transactions(2));
    let [oldest, second, third] = ["oldest", "second", "third"].map(|body| scene.prepare(body));
    let results = [oldest, second, third].map(|token| scene.client.commit(scene.cluster.now(), token));
    assert_eq!(results, [Err(NotEnded::Stale), Ok(()), Ok(())]);
    assert_eq!(scene.commit_checks(10 * SECOND), 1);
    assert_eq!(scene.stored(), ["second", "third", "oldest"]);
}

#[test]
fn what_would_lose_a_message_is_refused() {
    let mut scene = Scene::new(1, config());
    let refusals = [
        scene.begin_with("x", |it| it.oneway()),
        scene.begin_with("x", |it| it.delay(Delay::Level(1))),
        scene.begin_with("x", |it| it.group("DEFAULT_PRODUCER")),
    ];
    for (refusal, cause) in refusals.into_iter().zip(["oneway", "delayed", "DEFAULT_PRODUCER"]) {
        assert!(refusal.unwrap_err().to_string().contains(cause));
    }
    let no_topics = Config::default().producer_groups(vec!["sellers".into()]);
    assert!(Client::new(no_topics, scene.cluster.now(), 1).unwrap_err().to_string().contains("topics"));

    scene.begin_with("x", |it| it.timeout(Duration::ZERO)).unwrap();
    assert_eq!(picked!(scene.run(MILLI), Prepared { outcome }).remove(0).0.unwrap_err().cause, Cause::NoTime);
}

#[test]
fn two_transactions_with_one_id_and_time_are_decided_apart_by_a_successor() {
    let mut scene = Scene::new(1, config());
    for body in ["keep", "drop"] {
        let mut message = Message::from_text(body);
        message.properties.set("UNIQ_KEY", "order-17").unwrap();
        let outgoing = Outgoing::message("orders", &message);
        scene.client.begin_transaction(scene.cluster.now(), scene.cluster.wall(), outgoing).unwrap();
    }
    scene.run(100 * MILLI);
    scene.restart_client();
    let checks = picked!(scene.run(7 * SECOND), TransactionCheck { token, group, message });
    assert_eq!(checks.len(), 2);
    for (token, group, message) in checks {
        assert_eq!(group, "sellers");
        let end = if *message.body == *b"keep" { Client::commit } else { Client::roll_back };
        end(&mut scene.client, scene.cluster.now(), token).unwrap();
    }
    scene.run(SECOND);
    assert_eq!(scene.stored(), ["keep"]);
    assert_eq!(scene.open_transactions(), 0);
}

#[test]
fn the_token_of_another_client_ends_nothing() {
    let mut scene = Scene::new(1, config());
    let old = scene.prepare("old");
    scene.restart_client();
    scene.prepare("new");
    assert_eq!(scene.client.commit(scene.cluster.now(), old), Err(NotEnded::Stale));
}

#[test]
fn half_messages_on_their_way_push_out_no_token() {
    let mut scene = Scene::new(1, config().max_transactions(1));
    let token = scene.prepare("first");
    scene.begin_with("second", |it| it).unwrap();
    assert_eq!(scene.client.commit(scene.cluster.now(), token), Ok(()));
}
