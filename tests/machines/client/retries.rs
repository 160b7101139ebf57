//! When a send is tried again, where, and what its outcome then says.

use std::rc::Rc;

use rocketmq_wire::client::send::{self, Cause};
use rocketmq_wire::client::{Client, Config};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::Envelope;
use rocketmq_wire::machine::Time;
use rocketmq_wire::protocol::routes::TopicRouteData;
use rocketmq_wire::protocol::{BrokerId, Perm};

use super::cluster::*;

const BROKERS: [&str; 3] = ["b1", "b2", "b3"];

/// Brokers that behave like `hosts`, and a client whose first send goes to the first queue of "b1".
pub fn brokers_with(config: Config, data: TopicRouteData, hosts: &[Host]) -> Rig<Client> {
    let rig = |seed| {
        let mut rig = Rig::new(Client::new(config.clone(), Time::ZERO, seed).unwrap());
        rig.set_route(data.clone());
        rig
    };
    let starts_first = |seed: &u64| {
        let mut rig = rig(*seed);
        rig.send();
        rig.asked(SEND)[0].1 == "b1" && rig.frames(SEND)[0].field("e").unwrap() == "0"
    };
    let mut rig = rig((0..).find(starts_first).unwrap());
    BROKERS.iter().zip(hosts).for_each(|(name, host)| rig.script(name, host.clone()));
    rig
}

pub fn brokers(hosts: &[Host]) -> Rig<Client> {
    brokers_with(config(), route(&BROKERS[..hosts.len()], 2), hosts)
}

fn busy(after: u64) -> Host {
    Host::says(ResponseCode::SYSTEM_BUSY, after)
}

fn remarking(code: ResponseCode, remark: &'static str) -> Host {
    Host::Serves(
        0,
        Rc::new(move |request| Envelope::reply(request, code).remark(remark).to_frame(&(), b"").unwrap()),
    )
}

#[test]
fn the_third_try_goes_to_the_third_broker_with_the_same_id() {
    let mut rig = brokers(&[busy(10), busy(20), broker(OK, 5)]);
    let id = rig.send();
    rig.run_to(100);
    assert_eq!(rig.asked(SEND), [(0, "b1"), (10, "b2"), (30, "b3")]);
    let receipt = rig.receipt(id);
    assert_eq!((&*receipt.queue.broker_name, receipt.tries, receipt.may_be_duplicated), ("b3", 3, false));
    assert!(
        rig.frames(SEND).iter().all(|frame| frame.field("i").unwrap().contains(&*receipt.unique_ids()[0]))
    );
    let stats = rig.machine.stats().sends;
    assert_eq!((stats.accepted, stats.sent, stats.failed, stats.retries), (1, 1, 0, 2));
}

#[test]
fn a_retry_has_the_queue_and_name_of_its_own_broker() {
    let mut data = route(&["b1", "b2"], 4);
    data.queues[1].write_queues = 1;
    let mut rig = brokers_with(config(), data, &[broker(OK, 0), broker(OK, 0)]);
    rig.send();
    rig.script("b1", busy(0));
    rig.send();
    let place = |n: usize| ["n", "e"].map(|key| rig.frames(SEND)[n].field(key).unwrap());
    assert_eq!([place(1), place(2)], [["b1", "1"], ["b2", "0"]]);
}

#[test]
fn each_try_has_a_second_and_all_have_three() {
    let mut rig = brokers(&[Host::Silent, Host::Silent, Host::Silent]);
    let id = rig.send();
    rig.run_to(10_000);
    assert_eq!(rig.asked(SEND), [(0, "b1"), (1000, "b2"), (2000, "b3")]);
    let (at, error) = rig.error(id);
    assert_eq!((at, error.tries, error.may_be_stored), (3000, 3, true));
    assert_eq!(error.to_string(), "b3:9876: no answer in time (the message may have been stored)");
}

#[test]
fn a_try_with_no_other_broker_after_it_has_all_the_time_that_is_left() {
    let (mut read_only, mut masterless) = (route(&["b1", "b2"], 2), route(&["b1", "b2"], 2));
    read_only.queues[1].perm = Perm::READ;
    masterless.brokers[1].addresses = [(BrokerId(1), "s1:9876".into())].into();
    for data in [route(&["b1"], 2), read_only, masterless] {
        let mut rig = brokers_with(config(), data, &[broker(OK, 2999)]);
        let id = rig.send();
        rig.run_to(10_000);
        assert_eq!((rig.outcome(id).0, rig.receipt(id).tries), (2999, 1));
    }
}

#[test]
fn a_send_that_no_name_server_answers_says_so() {
    let mut rig = cluster(&[]);
    rig.script("ns", Host::Silent);
    let id = rig.send();
    rig.run_to(10_000);
    let (at, error) = rig.error(id);
    assert_eq!((at, &*error.to_string()), (3000, "no name server is reachable (ns:9876: no answer in time)"));
}

#[test]
fn the_lookup_counts_against_a_sends_own_timeout() {
    let mut rig = brokers(&[Host::Silent, Host::Silent]);
    let Host::Serves(_, serve) = name_server(&[("orders", route(&["b1", "b2"], 2))]) else { unreachable!() };
    rig.script("ns", Host::Serves(300, serve));
    let [short, long] = [200, 800].map(|timeout| rig.send_as(|outgoing| outgoing.timeout(ms(timeout))));
    rig.run_to(10_000);
    assert!(matches!(rig.error(short), (200, error) if error.cause == Cause::TimedOut && error.tries == 0));
    assert!(matches!(rig.error(long), (800, error) if error.tries == 1));
}

#[test]
fn the_outcome_says_when_an_earlier_try_may_have_been_stored() {
    for (first, at, may_be_duplicated) in
        [(Host::Dead, 5, false), (Host::Unreachable, 1005, false), (Host::Silent, 1005, true)]
    {
        let mut rig = brokers(&[first, broker(OK, 5)]);
        let id = rig.send();
        rig.run_to(10_000);
        assert_eq!((rig.outcome(id).0, rig.receipt(id).may_be_duplicated), (at, may_be_duplicated));
    }
}

#[test]
fn a_broker_that_dies_fails_no_send() {
    let mut rig = cluster(&["b1", "b2"]);
    let before = [(); 8].map(|()| rig.send());
    rig.script("b1", Host::Dead);
    rig.reset(rig.conn("b1"));
    let after = [(); 8].map(|()| rig.send());
    rig.run_to(5);
    let duplicated = |ids: &[_]| ids.iter().filter(|id| rig.receipt(**id).may_be_duplicated).count();
    assert_eq!((duplicated(&before), duplicated(&after)), (4, 0));
}

#[test]
fn only_the_codes_that_java_retries_are_retried() {
    for (codes, tries) in [(&[1, 2, 14, 17, 204, 205][..], 3), (&[3, 13, 29, 9999], 1)] {
        for &code in codes {
            let mut rig = brokers(&[Host::says(ResponseCode(code), 0)]);
            let id = rig.send();
            rig.run_to(3000);
            let error = rig.error(id).1;
            assert!(matches!(error.cause, Cause::Failed(error) if error.code() == Some(ResponseCode(code))));
            assert_eq!(error.tries, tries, "{code}");
        }
    }
}

#[test]
fn the_number_of_retries_is_a_setting() {
    for retries in [0, 5] {
        let config = config().send(send::Config::default().retries(retries));
        let mut rig = brokers_with(config, route(&["b1", "b2"], 2), &[busy(0), busy(0)]);
        rig.send();
        let expected = [(0, "b1"), (0, "b2")].repeat(3);
        assert_eq!(rig.asked(SEND), expected[..=retries as usize]);
    }
}

#[test]
fn a_refused_signature_is_not_retried_and_the_error_says_so() {
    for (code, remark) in [
        (ResponseCode::SYSTEM_ERROR, "org.apache.rocketmq.acl.common.AclException: Check signature failed"),
        (ResponseCode::NO_PERMISSION, "check signature failed."),
    ] {
        let mut rig = brokers(&[remarking(code, remark), broker(OK, 0)]);
        let id = rig.send();
        let error = rig.error(id).1;
        assert!(error.to_string().starts_with("the broker refuses the credentials"), "{error}");
        assert_eq!((error.tries, error.may_be_stored, error.code()), (1, false, Some(code)));
    }
}

#[test]
fn a_broker_that_forbids_sending_is_passed_over() {
    for remark in [
        "the broker[192.0.2.1] sending message is forbidden",
        "the broker[192.0.2.1] sending transaction message is forbidden",
        "Sending message to topic[orders] is forbidden.",
    ] {
        let mut rig = brokers(&[remarking(ResponseCode::NO_PERMISSION, remark), broker(OK, 0)]);
        let id = rig.send();
        assert_eq!(rig.receipt(id).queue.broker_name, "b2");
    }
}

#[test]
fn a_pinned_send_never_moves_and_has_all_the_time() {
    for (host, end) in [(Host::Dead, 3000), (busy(7), 7), (Host::Silent, 3000)] {
        let mut rig = brokers(&[host, broker(OK, 5)]);
        let ids = [rig.send_to(&queue("b1", 1)), rig.send_as(|outgoing| outgoing.by_key("a"))];
        rig.run_to(10_000);
        assert_eq!(ids.map(|id| rig.error(id)).map(|(at, error)| (at, error.tries)), [(end, 1); 2]);
        assert!(rig.asked(SEND).iter().all(|(_, host)| *host == "b1"));
    }
}

#[test]
fn a_send_whose_master_has_gone_goes_neither_to_a_slave_nor_to_a_name_server() {
    let mut rig = brokers_with(config(), with_slave(), &[busy(10)]);
    let id = rig.send();
    let mut data = with_slave();
    data.brokers[0].addresses.pop_first();
    rig.set_route(data);
    rig.refresh("orders");
    let pinned = rig.send_to(&queue("b1", 0));
    rig.run_to(10_000);
    assert!(rig.outcome(id).1.is_err() && rig.outcome(pinned).1.is_err());
    assert_eq!(rig.asked(SEND), [(0, "b1")]);
}
