//! The recorded epoch streams, and the two files of a broker under a controller.

use rocketmq_wire::bytes::BytesMut;
use rocketmq_wire::controlled::stream::{MasterMessage, SlaveMessage};
use rocketmq_wire::controlled::{EpochList, EpochStart, SavedId};
use rocketmq_wire::protocol::BrokerId;

fn recorded(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/spec/vectors/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn both_directions_are_read_a_byte_at_a_time_and_written_again() {
    for run in ["first", "rejoin", "learner"] {
        macro_rules! check {
            ($side:literal, $message:ty) => {
                let bytes = recorded(&format!("switch-{run}-{}.bin", $side));
                let mut input = BytesMut::new();
                let mut written = Vec::new();
                for &byte in &bytes {
                    input.extend([byte]);
                    written.extend(<$message>::decode(&mut input).unwrap().iter().flat_map(|it| it.encode()));
                }
                assert!(written == bytes, "{run} {}", $side);
            };
        }
        check!("master", MasterMessage);
        check!("slave", SlaveMessage);
    }
    let first = SlaveMessage::decode(&mut recorded("switch-learner-slave.bin")[..].into()).unwrap();
    assert!(matches!(first, Some(SlaveMessage::Handshake { is_learner: true, from_last_file: false, .. })));
}

#[test]
fn the_epoch_file_is_javas_however_it_was_saved_and_damage_is_named() {
    let text = String::from_utf8(recorded("epochFileCheckpoint")).unwrap();
    let list: EpochList = text.parse().unwrap();
    assert_eq!(list.entries(), [EpochStart { epoch: 1, offset: 0 }, EpochStart { epoch: 2, offset: 693 }]);
    assert_eq!(list.to_string(), text);
    for same in [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}\n"),
        text.trim().into(),
        "2\n0\n1-0\n2-693".into(),
    ] {
        assert_eq!(same.parse(), Ok(list.clone()));
    }
    assert_eq!(EpochList::default().to_string().parse(), Ok(EpochList::default()));
    for (bad, rule) in [
        (text.replace("693", "694"), "checksum"),
        (text.replace("2-693\n", ""), "as many"),
        (text.replace("2-693", "2:693"), "number-offset"),
        ("2\n0\n2-0\n1-5\n".into(), "rising"),
        (String::new(), "count"),
    ] {
        assert!(bad.parse::<EpochList>().unwrap_err().rule.contains(rule), "{bad}");
    }
}

#[test]
fn the_identity_files_are_javas() {
    let text = String::from_utf8(recorded("brokerIdentity")).unwrap();
    let id: SavedId = text.parse().unwrap();
    assert_eq!((&*id.cluster, &*id.broker_name, id.id), ("DefaultCluster", "broker-a", BrokerId(2)));
    assert_eq!((id.to_string(), id.file_name()), (text.clone(), "brokerIdentity"));
    assert_eq!(format!("\u{feff}{text}\r\n").parse(), Ok(id));
    let claim: SavedId = "C#b#3#127.0.0.1:10911;17".parse().unwrap();
    assert_eq!(
        (claim.check_code.as_deref(), claim.file_name()),
        (Some("127.0.0.1:10911;17"), "brokerIdentity-temp")
    );
    for bad in ["", "C#b", "C#b#0", "C#b#two"] {
        assert!(bad.parse::<SavedId>().is_err(), "{bad}");
    }
}
