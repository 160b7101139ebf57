//! `route --watch`.

use std::thread;
use std::time::{Duration, Instant};

use rocketmq_wire::code::ResponseCode;
use support::programs::{Running, example};

use crate::mocks::{Dial, bare, converse, dead, listen, name_server, route, route_line, run};

#[derive(Clone)]
enum Answer {
    Queues(u32),
    NoSuchTopic,
    HangUp,
}

fn changing(first: Answer) -> (String, Dial<Answer>) {
    let dial = Dial::new(first);
    let answer = dial.clone();
    let address = listen(move |stream| {
        converse(stream.try_clone().unwrap(), |request| match answer.get() {
            Answer::Queues(count) => Some(route(request, "127.0.0.1:10911", count)),
            Answer::NoSuchTopic => Some(bare(request, ResponseCode::TOPIC_NOT_EXIST)),
            Answer::HangUp => {
                _ = stream.shutdown(std::net::Shutdown::Both);
                None
            }
        })
    });
    (address, dial)
}

fn watch(list: &str, interval: &str, topics: &[&str]) -> Running {
    Running::start(
        example("route").args(["--namesrv", list, "--watch", "--json", "--interval", interval]).args(topics),
    )
}

#[test]
fn prints_each_change_once_and_goes_on_through_failures() {
    let (list, dial) = changing(Answer::HangUp);
    let watch = watch(&list, "0.02", &["orders"]);
    let answer_often = |answer| {
        dial.set(answer);
        dial.wait_for_looks(6);
    };
    assert!(watch.errors.next().starts_with("route: orders: no name server is reachable"));
    answer_often(Answer::NoSuchTopic);
    assert_eq!(watch.errors.next(), "route: orders: no such topic");
    answer_often(Answer::Queues(1));
    assert_eq!(watch.out.next(), route_line("orders", 1));

    // The same route after an outage is no change.
    answer_often(Answer::HangUp);
    assert!(watch.errors.next().starts_with("route: orders: no name server is reachable"));
    answer_often(Answer::Queues(1));
    answer_often(Answer::Queues(3));
    assert_eq!(watch.out.next(), route_line("orders", 3));

    // The same route after the topic was gone is one.
    answer_often(Answer::NoSuchTopic);
    assert_eq!(watch.errors.next(), "route: orders: no such topic");
    answer_often(Answer::Queues(3));
    assert_eq!(watch.out.next(), route_line("orders", 3));
    assert_eq!([watch.out.unread(), watch.errors.unread()].concat(), [""; 0]);
}

#[test]
fn a_change_is_not_lost_while_another_topic_has_no_first_result() {
    let list = listen(|stream| {
        let mut asked = 0;
        let mut held = None;
        converse(stream, |request| {
            if request.field("topic").unwrap() == "slow" {
                held = Some(route(request, "127.0.0.1:10911", 1));
                return Vec::new();
            }
            asked += 1;
            let orders = route(request, "127.0.0.1:10911", asked.min(2));
            Vec::from_iter([orders].into_iter().chain(held.take_if(|_| asked > 2)))
        })
    });
    let watch = watch(&list, "0.02", &["orders", "slow"]);
    let expected = [route_line("orders", 1), route_line("slow", 1), route_line("orders", 2)];
    assert_eq!([(); 3].map(|()| watch.out.next()), expected);
}

#[test]
fn the_interval_can_be_a_fraction() {
    let (list, dial) = changing(Answer::Queues(1));
    // Building it must not count.
    drop(example("route"));
    let start = Instant::now();
    let _watch = watch(&list, "0.25", &["orders"]);
    dial.wait_for_looks(5);
    assert!((1000..4000).contains(&start.elapsed().as_millis()), "four intervals took {:?}", start.elapsed());
}

#[test]
fn an_interval_can_be_longer_than_any_clock_counts() {
    let (list, dial) = changing(Answer::Queues(1));
    let watch = watch(&list, "1e18", &["orders"]);
    assert_eq!(watch.out.next(), route_line("orders", 1));
    dial.set(Answer::Queues(2));
    thread::sleep(Duration::from_millis(200));
    assert_eq!([watch.out.unread(), watch.errors.unread()].concat(), [""; 0]);
}

#[test]
fn an_interval_must_be_a_number_above_zero() {
    let list = name_server(&dead(), 1);
    for option in ["--interval", "--ws-interval"] {
        for value in ["0", "-1", "1e-12", "1e30", "NaN", "inf", "5s", ""] {
            let (status, _, errors) =
                run(example("route").args(["-n", &list, &format!("{option}={value}"), "orders"]));
            assert!(
                status == 2 && errors.contains(option) && errors.contains("above 0"),
                "{value}: {errors}"
            );
        }
    }
}
