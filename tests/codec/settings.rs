//! Settings and counters through serde_json.

use std::time::Duration;

use proptest::prelude::*;
use rocketmq_wire::discovery::AddressServerConfig;
use rocketmq_wire::frame::{Encoding, Format};
use rocketmq_wire::{broker, client, lookup, namesrv, transport};
use serde_json::{Value, from_value, json};

use crate::serde_json_forms::trip;
use crate::support::*;

const SECRET: &str = "8675309";

fn timeout(value: Value) -> serde_json::Result<lookup::Config> {
    from_value(json!({ "timeout": value }))
}

#[test]
fn defaults_come_back_equal_and_an_empty_file_gives_them() {
    trip(&broker::Config::default());
    trip(&namesrv::Config::default());
    trip(&client::Config::default());
    assert_eq!(from_value::<client::Config>(json!({})).unwrap(), client::Config::default());
}

#[test]
fn a_file_sets_what_it_names() {
    let file = json!({
        "name_servers": "a:1;b:2",
        "client_id": "me",
        "address_server": { "url": "http://127.0.0.1/nsaddr" },
        "lookup": { "scan_interval": null },
        "transport": { "format": { "encoding": "binary" } },
    });
    let config = client::Config::default()
        .name_servers("a:1;b:2".parse().unwrap())
        .client_id("me")
        .address_server(Some(AddressServerConfig::default().url("http://127.0.0.1/nsaddr")))
        .lookup(lookup::Config::default().scan_interval(None))
        .transport(transport::Config::default().format(Format::default().encoding(Encoding::Binary)));
    assert_eq!(from_value::<client::Config>(file).unwrap(), config);
    assert_ne!(config, client::Config::default());
    trip(&config);
}

#[test]
fn nested_settings_keep_their_owners_defaults() {
    let config: namesrv::Config = from_value(json!({ "transport": { "max_inbound": 5 } })).unwrap();
    let transport = &trip(&config)["transport"];
    assert_eq!([&transport["max_inbound"], &transport["max_backlog"]], [5, 1 << 20]);
}

#[test]
fn a_misspelt_key_or_a_bad_value_is_named() {
    let load = |text| serde_json::from_str::<client::Config>(text);
    assert_fails_with(load(r#"{"send":{"retrys":1}}"#), &["send", "retrys", "retries", "line 1"]);
    assert_fails_with(load(r#"{"send":{"retries":-1}}"#), &["send: retries", "-1"]);
    assert_fails_with(load(r#"{"send":{"compression":"gzip"}}"#), &["compression", "gzip", "zlib"]);
    assert_fails_with(load(r#"{"name_servers":["a"]}"#), &["name_servers", "port"]);
}

#[test]
fn a_period_has_a_unit() {
    for (typed, millis, written) in [
        ("500ms", 500, "500ms"),
        ("1.5s", 1500, "1500ms"),
        (" 1m 30 s ", 90_000, "90s"),
        ("120s", 120_000, "2m"),
        ("1d2h", 93_600_000, "26h"),
        ("2000us", 2, "2ms"),
        ("0ns", 0, "0s"),
    ] {
        let config = timeout(json!(typed)).unwrap();
        assert_eq!(config, lookup::Config::default().timeout(Duration::from_millis(millis)));
        assert_eq!(trip(&config)["timeout"], written);
    }
    for bad in json!([3, "3", "", "s", "-1s", "1.2.3s", "3 weeks", "1s!", "999999999999999999999s"])
        .as_array()
        .unwrap()
    {
        assert_fails_with(timeout(bad.clone()), &["timeout", r#"such as "500ms""#]);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_period_comes_back_equal(period in prop_oneof![any::<Duration>(), Just(Duration::MAX)]) {
        trip(&lookup::Config::default().timeout(period));
    }
}

#[track_caller]
fn assert_read_but_kept_secret(file: Value, want: transport::Config) {
    let config: client::Config = from_value(json!({ "transport": file })).unwrap();
    assert_eq!(config, client::Config::default().transport(want));
    let written = serde_json::to_string(&config).unwrap();
    assert!(!format!("{config:?} {config:#?} {written}").contains(SECRET));
    assert_eq!(serde_json::from_str::<client::Config>(&written).unwrap(), client::Config::default());
}

#[track_caller]
fn assert_refused_in_secret(file: Value, words: &[&str]) {
    let read = from_value::<transport::Config>(file);
    assert!(!format!("{read:?}").contains(SECRET), "{read:?}");
    assert_fails_with(read, words);
}

#[test]
fn extra_fields_are_secret() {
    let want = transport::Config::default().extra_fields(vec![("token".into(), SECRET.into())]);
    assert!(format!("{want:?}").contains("token"));
    assert_read_but_kept_secret(json!({ "extra_fields": { "token": SECRET } }), want);
    assert_refused_in_secret(json!({ "extra_fields": { "token": 8675309 } }), &["extra_fields", "strings"]);
}

#[test]
#[cfg(feature = "acl")]
fn credentials_are_secret() {
    use rocketmq_wire::acl::Credentials;

    let file =
        json!({ "credentials": { "access_key": "alice", "secret_key": SECRET, "security_token": SECRET } });
    let credentials = Credentials::new("alice", SECRET).security_token(SECRET);
    assert_read_but_kept_secret(file, transport::Config::default().credentials(Some(credentials)));
    assert_refused_in_secret(json!({ "credentials": SECRET }), &["credentials", "object"]);
    assert_refused_in_secret(json!({ "credentials": { "secret": SECRET } }), &["`secret`", "secret_key"]);
    assert_refused_in_secret(json!({ "credentials": { "secret_key": SECRET } }), &["missing", "access_key"]);
}

#[test]
fn counters_have_their_rust_names() {
    let mut stats = client::Stats::default();
    stats.transport.bytes_read = u64::MAX;
    stats.sends.retries = 2;
    let form = trip(&stats);
    assert_eq!([&form["transport"]["bytes_read"], &form["sends"]["retries"]], [u64::MAX, 2]);
}
