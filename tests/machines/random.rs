//! Seeded random operations, with small caps and late polls. The rig checks `wake` at every rest.

use std::collections::BTreeMap;

use fastrand::Rng;
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::Flags;
use rocketmq_wire::lookup::{Config, Event, Lookup};
use rocketmq_wire::machine::Networked;
use rocketmq_wire::protocol::Call;
use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
use rocketmq_wire::transport::{self, RequestId};

use crate::fixtures::*;
use crate::rig::{Host, Rig, address};

const HOSTS: [&str; 4] = ["a", "b", "c", "d"];

#[test]
fn every_accepted_request_ends_exactly_once_and_by_its_deadline() {
    for seed in 0..500 {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let transport = transport::Config::default()
            .idle_timeout(ms(random.u64(1..5000)))
            .max_connections(random.usize(1..8))
            .max_requests(random.usize(1..16))
            .max_backlog(random.usize(1..2000))
            .max_inbound(random.usize(1..3));
        let scan = random.bool().then(|| ms(random.u64(500..4000)));
        let config = Config::default().scan_interval(scan).max_lookups(8);
        let mut rig = lookup_over(config, transport, &[Host::Silent, Host::Dead]);

        let mut deadlines = BTreeMap::new();
        for _ in 0..300 {
            match random.u8(..4) {
                0 => wish(&mut rig, &mut random, &mut deadlines),
                1 => rig.run_to(millis(&rig) + random.u64(..300)),
                _ => disturb(&mut rig, &mut random, &deadlines),
            }
        }
        assert!(!deadlines.is_empty());
        if random.bool() {
            rig.run_to(millis(&rig) + 4000);
        } else {
            rig.input(|lookup, now| lookup.shutdown(now));
            assert_eq!(rig.settle(), None);
            assert!(rig.links.values().all(|link| link.ended.is_some()));
        }

        for (at, id) in rig.events.iter().filter_map(|(at, event)| Some((*at, ended(event)?))) {
            let deadline = deadlines.remove(&id).expect("a second outcome, or one of no request");
            assert!(at <= deadline, "{id:?} ended at {at}, after {deadline}");
        }
        assert_eq!(deadlines, BTreeMap::new(), "these never ended");
    }
}

fn millis(rig: &Rig<Lookup>) -> u64 {
    rig.now().as_nanos() / 1_000_000
}

fn ended(event: &Event) -> Option<RequestId> {
    match event {
        Event::Ended { id, .. } => Some(*id),
        Event::Transport(event) => Some(ending(event)?.0),
        _ => None,
    }
}

fn wish(rig: &mut Rig<Lookup>, random: &mut Rng, deadlines: &mut BTreeMap<RequestId, u64>) {
    let timeout = random.choice([0, 1, 100, 700, 4000]).unwrap();
    let (now, within, to) = (rig.now(), ms(timeout), address(random.choice(HOSTS).unwrap()));
    let (lookup, header) = (&mut rig.machine, GetRouteHeader::new("orders"));
    let accepted = match random.u8(..4) {
        0 => lookup.request_within(now, Call::<GetRoute>::new(&header), within).map(|ticket| ticket.id()),
        1 => lookup.request_within(now, change(), within).map(|ticket| ticket.id()),
        2 => lookup.pool_mut().request(now, &to, change(), within).map(|ticket| ticket.id()),
        _ => lookup.pool_mut().oneway(now, &to, change(), within),
    };
    if let Ok(id) = accepted {
        assert_eq!(deadlines.insert(id, millis(rig) + timeout), None, "{id:?} is used again");
    }
}

fn disturb(rig: &mut Rig<Lookup>, random: &mut Rng, requests: &BTreeMap<RequestId, u64>) {
    let (now, host) = (rig.now(), random.choice(HOSTS).unwrap());
    let code = random.choice([OK, ResponseCode::SYSTEM_BUSY, ResponseCode::GO_AWAY]).unwrap();
    let conn = random.choice(Vec::from_iter(rig.links.keys().rev().take(6).copied()));
    match (random.u8(..14), conn) {
        (0, _) => {
            let says = Host::says(code, random.u64(..900));
            let hosts = [Host::Dead, Host::Unreachable, Host::Clogged, Host::Silent, says.clone(), says];
            rig.script(host, random.choice(hosts).unwrap());
        }
        (1, _) => {
            _ = rig
                .machine
                .set_servers(now, list(&Vec::from_iter(HOSTS.into_iter().filter(|_| random.bool()))))
        }
        (2, _) => rig.machine.pool_mut().disconnect(now, &address(host)),
        (3, _) if !requests.is_empty() => {
            rig.machine.pool_mut().cancel(now, *random.choice(requests.keys().rev().take(4)).unwrap());
        }
        (4, _) => {
            if let Ok(conn) = rig.machine.pool_mut().accept(now, address(host)) {
                rig.adopt(conn, host);
            }
        }
        (5, _) if !rig.sent.is_empty() => {
            rig.answer(random.usize(rig.sent.len().saturating_sub(4)..rig.sent.len()), code)
        }
        (6, Some(conn)) => rig.machine.handle_connected(now, conn),
        (7, Some(conn)) => rig.machine.handle_written(now, conn, random.usize(..500)),
        (8, Some(conn)) => rig.machine.pool_mut().close(now, conn),
        (9, Some(conn)) => _ = rig.machine.pool_mut().reply(now, conn, &request(1, Flags::RESPONSE)),
        (10, Some(conn)) => rig.reset(conn),
        (11, Some(conn)) => rig.receive(conn, &request(1, Flags::REQUEST).as_bytes().repeat(3)),
        (12, Some(conn)) => rig.receive(conn, &request(1, Flags::REQUEST).as_bytes()[..random.usize(..20)]),
        _ => {}
    }
}
