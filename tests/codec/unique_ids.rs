//! The ids that producers give their messages.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, Ipv6Addr};

use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::UniqueIds;

const DAY: i64 = 86_400_000;
/// 2024-03-01T00:00:00Z.
const MARCH_2024: i64 = 1_709_251_200_000;

fn generator() -> UniqueIds {
    UniqueIds::new(Ipv4Addr::new(192, 0, 2, 1).into(), 70_000, 0xAABB_CCDD)
}

fn millis_in_month(now: i64) -> i64 {
    i64::from_str_radix(&generator().next(UnixMillis(now))[20..28], 16).unwrap()
}

#[test]
fn an_id_has_javas_layout() {
    // 70,000 is 0x11170.
    assert_eq!(generator().next(UnixMillis(MARCH_2024 + 0x1234))[..28], *"C00002011170AABBCCDD00001234");
    let id = UniqueIds::new(Ipv6Addr::LOCALHOST.into(), 2, 3).next(UnixMillis(MARCH_2024 + 4));
    assert_eq!((&id[..52], id.len()), ("0000000000000000000000000000000100020000000300000004", 56));
}

#[test]
fn no_id_repeats_whatever_the_clock_does() {
    let running: fn(i64) -> i64 = |n| n / 10;
    for clock in [running, |_| 0, |n| -n, |n| n % 2 * DAY] {
        let mut ids = generator();
        let ids = BTreeSet::from_iter((0..70_000).map(|n| ids.next(UnixMillis(MARCH_2024 + clock(n)))));
        assert_eq!(ids.len(), 70_000);
        assert!(ids.iter().all(|id| id.len() == 32));
    }
}

#[test]
fn time_counts_from_the_start_of_each_month() {
    let mut start = 0;
    for year in 1970..=2400 {
        let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        for (month, days) in (1..).zip([31, 28 + i64::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) {
            assert_eq!(start == MARCH_2024, (year, month) == (2024, 3));
            for elapsed in [0, days * DAY - 1] {
                assert_eq!(millis_in_month(start + elapsed), elapsed, "{year}-{month}");
            }
            start += days * DAY;
        }
    }
    assert_eq!(millis_in_month(-1), 31 * DAY - 1);
}

#[test]
fn any_time_gives_an_id() {
    for now in [i64::MIN, i64::MAX] {
        let mut ids = generator();
        assert!((0..70_000).all(|_| ids.next(UnixMillis(now)).len() == 32));
    }
}
