//! Learning the name servers over HTTP.

use rocketmq_wire::address::AddressList;
use rocketmq_wire::client::{Action, Client, Config, Event};
use rocketmq_wire::discovery::{AddressServer, AddressServerConfig, FetchError, MAX_ANSWER_LEN};
use rocketmq_wire::machine::{Machine, Time};

use super::cluster::*;

fn settings() -> AddressServerConfig {
    AddressServerConfig::default().domain("ws.test", None, None)
}

fn read(body: &[u8]) -> Result<AddressList, FetchError> {
    let mut server = AddressServer::new(settings(), Time::ZERO).unwrap();
    let id = drain(&mut server).0[0].id;
    server.handle_fetched(Time::ZERO, id, Ok((200, body)));
    only(drain(&mut server).1.into_iter())
}

fn discovering() -> Rig<Client> {
    let mut rig = cluster_with(Config::default().address_server(Some(settings())), route(&["b1"], 2));
    rig.settle();
    rig
}

impl Rig<Client> {
    /// Ends the `n`th fetch.
    fn fetched(&mut self, n: usize, answer: Result<(u16, &str), &str>) {
        let Action::Fetch(fetch) = self.actions[n].1.clone();
        let answer = answer.map(|(status, body)| (status, body.as_bytes()));
        self.input(|client, now| client.handle_fetched(now, fetch.id, answer));
    }

    /// Who joined and who left with each fetch, or why nobody did.
    fn updates(&self) -> Vec<(u64, Result<String, FetchError>)> {
        Vec::from_iter(self.noted(|event| {
            let Event::NameServers(update) = event else { return None };
            Some(update.clone().map(|change| {
                let [added, removed] = [change.added, change.removed].map(AddressList::from_iter);
                format!("+{added} -{removed}")
            }))
        }))
    }
}

#[test]
fn the_url_is_built_as_in_java() {
    for (domain, subgroup, unit, url) in [
        ("ws.test", None, None, "http://ws.test:8080/rocketmq/nsaddr"),
        ("ws.test:81", Some("g"), None, "http://ws.test:81/rocketmq/g"),
        ("ws.test", None, Some("u1"), "http://ws.test:8080/rocketmq/nsaddr-u1?nofix=1"),
        ("ws.test", None, Some(" "), "http://ws.test:8080/rocketmq/nsaddr"),
    ] {
        let config = AddressServerConfig::default().domain(domain, subgroup, unit);
        assert_eq!(drain(&mut AddressServer::new(config, Time::ZERO).unwrap()).0[0].url, url);
    }
}

#[test]
fn there_is_no_default_host() {
    for config in [AddressServerConfig::default(), settings().domain("", None, None)] {
        assert_eq!(AddressServer::new(config, Time::ZERO).unwrap_err().setting, "url");
    }
}

#[test]
fn nothing_is_fetched_without_an_address_server_or_with_a_list() {
    for config in [Config::default(), config().address_server(Some(settings()))] {
        let mut rig = cluster_with(config, route(&[], 0));
        rig.run_to(300_000);
        assert_eq!(rig.actions, []);
    }
}

#[test]
fn fetches_come_at_the_start_after_ten_seconds_and_then_every_two_minutes() {
    let mut rig = discovering();
    rig.run_to(40);
    rig.fetched(0, Ok((200, "ns:9876")));
    rig.run_to(250_000);
    assert_eq!(Vec::from_iter(rig.actions.iter().map(|(at, _)| *at)), [0, 10_000, 130_000, 250_000]);
}

#[test]
fn a_long_pause_gives_one_fetch() {
    let mut server = AddressServer::new(settings(), Time::ZERO).unwrap();
    drain(&mut server);
    server.handle_timeout(Time::from_millis(3_600_000));
    let (fetches, events, wake) = drain(&mut server);
    assert_eq!((fetches.len(), events, wake), (1, vec![Err(FetchError::TimedOut)], Some(3_606_000)));
}

#[test]
fn the_first_line_counts_whatever_surrounds_it() {
    for body in
        ["a:9876", "\u{feff}a:9876\r\n", "\r\n \n a:9876; \nb:9876", "a:9876\nb:9876\rc:9876", "a:9876\rb"]
    {
        assert_eq!(read(body.as_bytes()), Ok(list(&["a"])), "{body:?}");
    }
    assert_eq!(read(&[b"a:9876;b:9876\n", &[0xff; MAX_ANSWER_LEN][..]].concat()), Ok(list(&["a", "b"])));
}

#[test]
fn a_body_that_is_no_list_is_refused_whole() {
    for body in [&b""[..], b"\r\n\r\n", b";", b"<html>Welcome</html>", b"a:9876;b", b"a\xff:9876"] {
        assert!(matches!(read(body), Err(FetchError::BadList(_))), "{}", body.escape_ascii());
    }
    assert_eq!(read("a:9876;".repeat(MAX_ANSWER_LEN).as_bytes()), Err(FetchError::TooLong));
}

#[test]
fn a_failure_keeps_the_list_and_is_reported() {
    let mut rig = discovering();
    rig.fetched(0, Ok((200, "a:9876")));
    let answers =
        [Ok((502, "<html>Bad Gateway</html>")), Ok((404, "b:9876")), Err("refused"), Ok((200, "\n"))];
    for (n, answer) in answers.into_iter().enumerate() {
        rig.run_to(10_000 + 120_000 * n as u64);
        rig.fetched(n + 1, answer);
        assert_eq!(*rig.machine.name_servers().list(), list(&["a"]));
    }
    let errors = Vec::from_iter(rig.updates().into_iter().filter_map(|(_, update)| update.err()));
    use FetchError::*;
    assert!(matches!(errors[..], [Status(502), Status(404), Failed(_), BadList(_)]), "{errors:?}");
}

#[test]
fn a_fetch_may_take_six_seconds_and_a_later_answer_is_ignored() {
    let mut rig = discovering();
    rig.run_to(10_000);
    rig.fetched(0, Ok((200, "old:9876")));
    rig.fetched(1, Ok((200, "new:9876")));
    rig.fetched(1, Ok((200, "again:9876")));
    assert_eq!(rig.updates(), [(6000, Err(FetchError::TimedOut)), (10_000, Ok("+new:9876 -".into()))]);
}

#[test]
fn only_the_difference_is_applied_and_reported() {
    let mut rig = discovering();
    rig.fetched(0, Ok((200, "a:9876;b:9876")));
    rig.run_to(10_000);
    rig.fetched(1, Ok((200, "b:9876;c:9876")));
    rig.run_to(130_000);
    rig.fetched(2, Ok((200, "c:9876;b:9876")));
    assert_eq!(rig.updates()[1..], [(10_000, Ok("+c:9876 -a:9876".into()))]);
    assert_eq!(rig.spans("a")[0].1, Some(10_000));
    assert!(rig.spans("b")[0].1 > Some(10_000));
}

#[test]
fn a_send_waits_for_the_first_list() {
    let mut rig = discovering();
    let id = rig.send();
    rig.run_to(700);
    rig.fetched(0, Ok((200, "ns:9876")));
    rig.run_to(1000);
    assert!(matches!(rig.outcome(id), (705, Ok(_))));
}

#[test]
fn a_pushed_list_revives_the_topics_that_failed_and_an_empty_one_does_nothing() {
    let mut rig = cluster_with(Config::default(), route(&["b1"], 2));
    rig.watch("orders");
    rig.run_to(5000);
    for (hosts, is_change) in [(&["ns"][..], true), (&[], false)] {
        let change = rig.input(|client, now| client.set_name_servers(now, list(hosts)));
        assert_eq!((change.is_change(), rig.machine.name_servers().list()), (is_change, &list(&["ns"])));
    }
    assert_eq!(rig.news(), ["3000 orders NoAnswer", "5000 master b1", "5000 orders has 2"]);
}
