//! The choice of a name server, without a transport.

use std::collections::BTreeSet;

use rocketmq_wire::address::Address;
use rocketmq_wire::discovery::NameServers;

use crate::fixtures::list;
use crate::rig::address;

/// Three servers, and their shuffled order.
fn three() -> (NameServers, [Address; 3]) {
    let servers = NameServers::new(list(&["a", "b", "c"]), 7);
    let order = servers.list().to_vec().try_into().unwrap();
    (servers, order)
}

#[test]
fn the_seed_decides_the_order_of_every_list() {
    let orders = |seed| {
        let mut servers = NameServers::new(list(&["a", "b", "c"]), seed);
        let first = servers.list().to_string();
        servers.update(list(&["d", "e", "f"]));
        (first, servers.list().to_string())
    };
    assert_eq!(orders(7), orders(7));
    assert_eq!(BTreeSet::from_iter((0..1000).map(orders)).len(), 6 * 6);
}

#[test]
fn the_choice_is_sticky_and_then_goes_round() {
    let (mut servers, order) = three();
    assert_eq!(servers.chosen(), None);
    for expected in order.iter().cycle().take(7) {
        assert_eq!([servers.choose(), servers.choose()], [Some(expected.clone()), Some(expected.clone())]);
        servers.note_unreachable(expected);
        assert_eq!(servers.chosen(), None);
    }
}

#[test]
fn connected_servers_come_first_and_failed_ones_last() {
    let (mut servers, [failed, unknown, connected]) = three();
    servers.note_unreachable(&failed);
    servers.note_connected(&connected);
    let mut tried = Vec::new();
    while let Some(next) = servers.choose_other(|server| tried.contains(server)) {
        tried.push(next);
    }
    assert_eq!(tried, [connected, unknown, failed]);
}

#[test]
fn a_new_connection_does_not_clear_a_silent_server() {
    let (mut servers, [frozen, next, _]) = three();
    servers.note_unhelpful(&frozen);
    servers.note_connected(&frozen);
    assert_eq!(servers.choose(), Some(next));
}

#[test]
fn an_answer_takes_the_choice_only_from_a_server_in_doubt() {
    let (mut servers, [first, second, third]) = three();
    servers.choose();
    for server in [&second, &third] {
        servers.note_connected(server);
        servers.note_answer(server);
    }
    servers.note_connected(&first);
    assert_eq!(servers.chosen(), Some(&second));
}

#[test]
fn an_empty_or_reordered_list_changes_nothing() {
    let (mut servers, order) = three();
    let chosen = servers.choose();
    for hosts in [&[][..], &["c", "a", "b"], &["a", "a", "b", "c"]] {
        assert!(!servers.update(list(hosts)).is_change());
        assert_eq!((&servers.list()[..], servers.chosen()), (&order[..], chosen.as_ref()));
    }
}

#[test]
fn the_choice_outlasts_a_change_of_the_others() {
    let (mut servers, [chosen, ..]) = three();
    servers.choose();
    servers.update(list(&["d", "e", chosen.host()]));
    assert_eq!(servers.choose(), Some(chosen));
}

#[test]
fn a_server_that_has_left_is_neither_available_nor_chosen_whatever_it_does() {
    let (mut servers, gone) = (NameServers::new(list(&["a", "b"]), 7), address("b"));
    for left in [false, true] {
        servers.note_connected(&gone);
        servers.note_answer(&gone);
        assert_eq!((servers.choose() != Some(gone.clone()), servers.available().count() == 0), (left, left));
        // Duplicates must not hide the removal.
        servers.update(list(&["a", "a"]));
    }
}
