//! `proxy`, between the other examples and mock servers.

use std::io::Write;
use std::net::Shutdown;
use std::process::Command;
use std::thread;

use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{Envelope, Frame};
use rocketmq_wire::json;
use serde_json::{Value, json};
use support::programs::{Running, example};

use crate::mocks::{Dial, accept, name_server, run, server};
use crate::peer::{PROXY_HEADERS, connect, exchange, lookup, receive, request};
use crate::process::start_server;

fn start(name_server: &str) -> (Running, String) {
    start_server(example("proxy").args(["--namesrv", name_server]))
}

fn through(proxy: &str, name: &str, arguments: &[&str]) -> Command {
    let mut command = example(name);
    command.args(["--namesrv", proxy]).args(arguments);
    command
}

#[test]
fn a_route_names_a_port_of_the_proxy_which_leads_to_the_broker() {
    let sends = Dial::new(());
    let broker = server({
        let sends = sends.clone();
        move |request| {
            (request.code() == 310).then(|| sends.get());
            accept(request)
        }
    });
    let (_proxy, address) = start(&name_server(&broker, 4));

    let [first, second] = [(); 2].map(|()| run(&mut through(&address, "route", &["orders"])).1);
    assert!(first.contains("broker-a  127.0.0.1:") && !first.contains(&broker), "{first}");
    assert_eq!(first, second);

    let (status, out, _) = run(&mut through(&address, "produce", &["--topic", "orders", "--count", "50"]));
    assert_eq!((status, &*out), (0, "sent 50 failed 0\n"));
    sends.wait_for_looks(50);
}

#[test]
fn a_failure_passes_as_it_is() {
    let (_proxy, address) = start(&name_server("127.0.0.1:1", 4));
    assert_eq!(run(&mut through(&address, "route", &["other"])).2, "route: other: no such topic\n");
}

#[test]
fn an_ip_that_no_route_could_name_is_refused() {
    let (status, _, errors) = run(&mut through("127.0.0.1:1", "proxy", &["--listen", "0.0.0.0:0"]));
    assert!(status == 1 && errors.contains("an IP that clients can reach"), "{errors}");
}

#[test]
fn an_address_that_does_not_parse_passes_unchanged_beside_the_others() {
    for bad in ["no port", "", "127.0.0.1:0", "127.0.0.1:99999", "a:1,b:2"] {
        let (_proxy, address) = start(&server(move |request| {
            let group = json!({"brokerName": "a", "brokerAddrs": {"0": bad, "1": "127.0.0.2:1"}});
            let body = match request.code() {
                105 => json!({"brokerDatas": [group]}),
                106 => json!({"brokerAddrTable": {"a": group}}),
                _ => json!({"brokerAddr": bad}),
            };
            success(request, body.to_string().as_bytes())
        }));
        let client = connect(&address);
        let ask = |request| json::from_slice::<Value>(exchange(&client, &request).unwrap().body()).unwrap();
        let route = ask(lookup("orders"));
        let cluster = ask(request(106, &[], b""));
        for group in [&route["brokerDatas"][0], &cluster["brokerAddrTable"]["a"]] {
            assert_eq!(group["brokerAddrs"]["0"], bad);
            assert!(group["brokerAddrs"]["1"].as_str().unwrap().starts_with("127.0.0.1:"), "{group}");
        }
        assert_eq!(ask(request(304, &[], b""))["brokerAddr"], bad);
    }
}

#[test]
fn a_body_that_does_not_parse_passes_unchanged() {
    let (proxy, address) = start(&server(|request| success(request, b"{\"brokerDatas\":[")));
    let client = connect(&address);
    for _ in 0..2 {
        assert_eq!(exchange(&client, &lookup("orders")).unwrap().body(), b"{\"brokerDatas\":[");
    }
    assert!(proxy.errors.next().contains("passes unchanged"));
}

#[test]
fn frames_pass_whole_and_in_order_to_a_client_that_has_ended_its_stream() {
    let (_proxy, address) = start(&server(|request| success(request, request.body())));
    let bodies = [0, 1, 70_000, 3_000_000, 5].map(|len| Vec::from_iter((0..len).map(|at| (at % 251) as u8)));
    let client = connect(&address);
    thread::scope(|scope| {
        scope.spawn(|| {
            for body in &bodies {
                (&client).write_all(request(9999, &[], body).as_bytes()).unwrap();
            }
            client.shutdown(Shutdown::Write).unwrap();
        });
        for body in &bodies {
            assert!(receive(&client).unwrap().body() == body);
        }
        assert!(receive(&client).is_none());
    });
}

#[test]
fn a_proxy_header_is_passed_over() {
    let (_proxy, address) = start(&name_server("127.0.0.1:1", 4));
    for header in PROXY_HEADERS {
        let mut client = connect(&address);
        client.write_all(header).unwrap();
        assert_eq!(exchange(&client, &lookup("orders")).unwrap().code(), 0);
    }
}

fn success(request: &Frame, body: &[u8]) -> Frame {
    Envelope::reply(request, ResponseCode::SUCCESS).to_frame(&(), body).unwrap()
}
