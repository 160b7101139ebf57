//! Slow is not dead: a broker keeps its try for as long as it shows life.

use rocketmq_wire::client::send;
use rocketmq_wire::code::{RequestCode, ResponseCode};

use super::cluster::*;
use super::retries::brokers;

const PROBE: RequestCode = RequestCode::GET_MAX_OFFSET;

#[test]
fn slow_brokers_fail_no_send_and_store_none_twice() {
    for (count, after) in [(2, 1200), (2, 2500), (3, 1200), (3, 2500), (3, 2999)] {
        let mut rig = brokers(&vec![slow_to_store(after); count]);
        let mut ids = Vec::new();
        for n in 0..50 {
            rig.run_to(n * 37);
            ids.push(rig.send());
        }
        rig.run_to(10_000);
        for id in ids {
            assert_eq!((rig.receipt(id).tries, rig.receipt(id).may_be_duplicated), (1, false));
        }
        assert_eq!(rig.asked(SEND).len(), 50);
        // One for each broker and quarter of a second, in the five seconds for which sends are open.
        assert!(rig.asked(PROBE).len() <= count * 20, "{:?}", rig.asked(PROBE));
    }
}

#[test]
fn quick_brokers_are_not_probed() {
    let mut rig = brokers(&[slow_to_store(249), slow_to_store(249)]);
    let id = rig.send();
    rig.run_to(10_000);
    assert_eq!((rig.outcome(id).0, rig.asked(PROBE)), (249, vec![]));
}

#[test]
fn a_probe_names_its_broker_for_a_proxy_and_a_refusal_of_it_is_life() {
    let slow = |request: &rocketmq_wire::frame::Frame| match request.request_code() {
        Some(SEND) => (2000, crate::rig::reply(request, ResponseCode::MESSAGE_ILLEGAL)),
        _ => (0, crate::rig::reply(request, ResponseCode::NO_PERMISSION)),
    };
    let mut rig = brokers(&[Host::Varies(std::rc::Rc::new(slow)), broker(OK, 5)]);
    rig.send();
    rig.run_to(10_000);
    assert_eq!(rig.asked(SEND), [(0, "b1")]);
    assert_eq!(rig.frames(PROBE)[0].field("bname").as_deref(), Some("b1"));
}

#[test]
fn a_late_success_of_the_first_try_counts() {
    // "b1" answers nothing for 1.5 s, and so seems frozen.
    for second in [Host::Silent, Host::Dead, Host::says(ResponseCode::MESSAGE_ILLEGAL, 5)] {
        let mut rig = brokers(&[broker(OK, 1500), second]);
        let id = rig.send();
        rig.run_to(10_000);
        assert_eq!((rig.outcome(id).0, &*rig.receipt(id).queue.broker_name), (1500, "b1"));
        assert_eq!(rig.asked(SEND).iter().filter(|(_, host)| *host == "b1").count(), 1);
    }
}

#[test]
fn a_success_beside_an_open_try_may_be_duplicated() {
    let mut rig = brokers(&[Host::Silent, slow_to_store(1500)]);
    let id = rig.send();
    rig.run_to(10_000);
    assert_eq!(rig.asked(SEND), [(0, "b1"), (1000, "b2")]);
    assert_eq!((rig.outcome(id).0, rig.receipt(id).may_be_duplicated), (2500, true));
}

#[test]
fn a_broker_that_freezes_after_a_sign_of_life_is_left_all_the_same() {
    let mut rig = brokers(&[slow_to_store(60_000), broker(OK, 5)]);
    let id = rig.send();
    rig.run_to(600);
    rig.script("b1", Host::Silent);
    rig.run_to(10_000);
    assert_eq!((rig.asked(SEND), rig.outcome(id).0), (vec![(0, "b1"), (1750, "b2")], 1755));
}

#[test]
fn a_try_that_still_waits_for_its_connection_is_withdrawn() {
    let mut rig = brokers(&[Host::Unreachable, broker(OK, 5)]);
    let id = rig.send();
    rig.run_to(1002);
    let conn = rig.conn("b1");
    rig.input(|client, now| rocketmq_wire::machine::Networked::handle_connected(client, now, conn));
    rig.run_to(10_000);
    assert_eq!((rig.asked(SEND), rig.receipt(id).may_be_duplicated), (vec![(1000, "b2")], false));
}

#[test]
fn a_pause_of_the_client_itself_is_no_silence_of_the_broker() {
    let config = config().send(send::Config::default().timeout(ms(10_000)));
    let mut rig = cluster_with(config, route(&["b1", "b2"], 1));
    rig.script("b1", slow_to_store(4000));
    rig.script("b2", slow_to_store(4000));
    let id = rig.send();
    rig.jump_to(3000);
    rig.run_to(10_000);
    assert_eq!(rig.receipt(id).tries, 1);
}

#[test]
fn a_broker_that_is_slow_with_probes_too_keeps_its_try() {
    let delays = |request: &rocketmq_wire::frame::Frame| {
        (if request.request_code() == Some(SEND) { 2500 } else { 700 }, stored(request, OK))
    };
    let mut rig = brokers(&[Host::Varies(std::rc::Rc::new(delays)), broker(OK, 5)]);
    let id = rig.send();
    rig.run_to(10_000);
    assert_eq!((rig.outcome(id).0, rig.asked(SEND)), (2500, vec![(0, "b1")]));
}

#[test]
fn a_broker_that_is_still_reading_a_large_message_keeps_its_try() {
    let mut rig = brokers(&[Host::Clogged, broker(OK, 5)]);
    rig.send();
    let conn = rig.conn("b1");
    for at in (100..=1500).step_by(100) {
        rig.run_to(at);
        rig.input(|client, now| rocketmq_wire::machine::Networked::handle_written(client, now, conn, 1));
    }
    // It is left once it has read nothing for a whole second.
    rig.run_to(10_000);
    assert_eq!(rig.asked(SEND), [(0, "b1"), (2750, "b2")]);
}

#[test]
fn no_second_copy_goes_to_a_broker_whose_try_is_open() {
    let mut rig = brokers(&[broker(OK, 1800), Host::Silent]);
    let id = rig.send();
    rig.run_to(1100);
    rig.set_route(route(&["b1"], 1));
    rig.refresh("orders");
    rig.script("b2", Host::Dead);
    rig.reset(rig.conn("b2"));
    rig.run_to(10_000);
    assert_eq!((rig.outcome(id).0, rig.asked(SEND)), (1800, vec![(0, "b1"), (1000, "b2")]));
}
