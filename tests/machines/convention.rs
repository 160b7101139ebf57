//! What all machines promise: time, settings and the size of what they give out.

use std::convert::Infallible;
use std::fmt::Debug;
use std::time::Duration;

use rocketmq_wire::frame::Frame;
use rocketmq_wire::lookup::{self, Lookup};
use rocketmq_wire::machine::{Io, Machine, Step, Time};
use rocketmq_wire::transport::{self, Pool};

use crate::fixtures::*;
use crate::rig::{Host, address};

#[test]
fn machines_are_plain_values_and_their_steps_are_little_more_than_a_frame() {
    fn step_size<M: Machine<Action = Infallible> + Send + Debug + 'static>() -> usize {
        size_of::<Step<M::Action, M::Event>>()
    }
    assert!(size_of::<Io>() <= 48);
    assert!(size_of::<Frame>() <= 224);
    for size in [step_size::<Pool>(), step_size::<Lookup>()] {
        assert!(size <= size_of::<Frame>() + 24, "a step has {size} bytes");
    }
}

#[test]
fn time_does_not_go_back() {
    let mut rig = pool();
    rig.machine.handle_timeout(Time::from_millis(5000));
    rig.ask("a", 100);
    assert_eq!(rig.settle(), Some(5100));
}

#[test]
fn any_input_runs_the_timers_that_are_due() {
    let mut rig = pool();
    let id = rig.ask("a", 100);
    rig.machine.accept(Time::from_millis(100), address("b")).unwrap();
    rig.settle();
    assert_eq!(rig.end_of(id).1, timed_out(true));
}

#[test]
fn a_long_pause_gives_one_catch_up_run() {
    let mut rig = lookup_with(lookup::Config::default(), &[Host::Dead]);
    rig.settle();
    rig.machine.handle_timeout(Time::from_millis(3_600_000));
    assert_eq!(rig.settle(), Some(3_603_000));
    assert_eq!(rig.links.len(), 2);
}

#[test]
fn a_setting_of_zero_is_refused_by_name() {
    let (zero, lookup, pool) = (Duration::ZERO, lookup::Config::default, transport::Config::default);
    let refused =
        |config, transport| Lookup::new(config, transport, list(&["a"]), Time::ZERO, 0).unwrap_err().setting;
    for (config, setting) in [
        (lookup().timeout(zero), "timeout"),
        (lookup().patience(zero), "patience"),
        (lookup().scan_interval(Some(zero)), "scan_interval"),
        (lookup().max_lookups(0), "max_lookups"),
    ] {
        assert_eq!(refused(config, pool()), setting);
    }
    for (transport, setting) in [
        (pool().connect_timeout(zero), "connect_timeout"),
        (pool().idle_timeout(zero), "idle_timeout"),
        (pool().silence_limit(zero), "silence_limit"),
        (pool().max_connections(0), "max_connections"),
        (pool().max_requests(0), "max_requests"),
        (pool().max_backlog(0), "max_backlog"),
        (pool().max_inbound(0), "max_inbound"),
    ] {
        assert_eq!(refused(lookup(), transport), setting);
    }
}
