//! Address lists as people type them.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};

use proptest::prelude::*;
use rocketmq_wire::address::{Address, AddressList};

use crate::support::*;

fn list(text: &str) -> AddressList {
    text.parse().unwrap()
}

#[test]
fn typed_text_is_tidied() {
    for (typed, tidy) in [
        (" a:1 ; b:2;\r\n", "a:1;b:2"),
        (";;b:1;a:1;b:1", "b:1;a:1"),
        ("http://ns-1.my_zone.example:9876", "ns-1.my_zone.example:9876"),
        ("::1:9876;[::1]:9876;http://[0:0:0:0:0:0:0:1]:9876", "[::1]:9876"),
        ("2001:DB8:0:0:0:0:0:1:65535", "[2001:db8::1]:65535"),
    ] {
        assert_eq!(list(typed).to_string(), tidy);
    }
}

#[test]
fn an_error_names_the_entry_and_the_cause() {
    for (entry, cause) in [
        ("a:1,b:2", "';'"),
        ("a,b", "';'"),
        ("a:1 b:2", "';'"),
        ("localhost", "port"),
        ("a:0", "port"),
        ("a:65536", "port"),
        ("a:+1", "port"),
        ("[::1]", "port"),
        (":1", "host of"),
        ("[a]:1", "host of"),
        ("https://a:1", "host of"),
    ] {
        assert_fails_with(format!("ok:1; {entry}").parse::<AddressList>(), &[&format!("{entry:?}"), cause]);
    }
    assert_fails_with(" ; ".parse::<AddressList>(), &["empty"]);
}

#[test]
fn a_change_ignores_order_and_an_empty_list() {
    let old = list("a:1;b:1;c:1");
    let change = old.change_to(&list("e:1;c:1;d:1;a:1"));
    assert!(change.is_change());
    assert_eq!(
        [change.added, change.removed, change.unchanged],
        ["e:1;d:1", "b:1", "a:1;c:1"].map(|text| list(text).to_vec())
    );
    for new in [list("c:1;b:1;a:1"), AddressList::default()] {
        assert!(!old.change_to(&new).is_change());
        assert_eq!(old.change_to(&new).unchanged, *old);
    }
}

#[test]
fn the_seed_decides_the_shuffle() {
    let order = |seed| list("a:1;b:1;c:1").shuffled(seed).to_string();
    assert!((0..100).all(|seed| order(seed) == order(seed)));
    assert_eq!((0..100).map(order).collect::<BTreeSet<_>>().len(), 6);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn socket_addresses_survive_with_or_without_brackets(ip: IpAddr, port in 1..=u16::MAX) {
        let socket = SocketAddr::new(ip, port);
        for text in [socket.to_string(), format!("{ip}:{port}")] {
            let address: Address = text.parse()?;
            prop_assert_eq!(address.socket_addr(), Some(socket));
            prop_assert_eq!(address, socket.into());
        }
    }
}

#[test]
fn only_a_link_local_address_keeps_its_zone() {
    for (advertised, host, socket) in [
        ("[0:0:0:0:0:0:0:1%lo]:10911", "::1", Some("[::1]:10911")),
        ("2001:db8:0:0:0:0:0:5%eth0.100:10911", "2001:db8::5", Some("[2001:db8::5]:10911")),
        ("[fd00::5%12]:10911", "fd00::5", Some("[fd00::5]:10911")),
        ("[fe80:0:0:0:0:0:0:5%br-lan]:10911", "fe80::5%br-lan", None),
        ("fe80::5%3:10911", "fe80::5%3", Some("[fe80::5%3]:10911")),
        ("[fe80::5%0]:10911", "fe80::5", Some("[fe80::5]:10911")),
    ] {
        let address: Address = advertised.parse().unwrap();
        assert_eq!((address.host(), address.port()), (host, 10911));
        assert_eq!(address.to_string().parse().as_ref(), Ok(&address));

        let socket: Option<SocketAddr> = socket.map(|text| text.parse().unwrap());
        assert_eq!(address.socket_addr(), socket);
        assert!(socket.is_none_or(|socket| Address::from(socket) == address));
    }
    for bad in ["[::1%]:1", "[::1%a%b]:1", "[::1%a b]:1", "192.0.2.1%lo:1", "host%lo:1"] {
        assert_fails_with(bad.parse::<Address>(), &["host of", bad]);
    }
    assert_fails_with("fe80::1%eth0".parse::<Address>(), &["port"]);
}
