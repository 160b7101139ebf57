//! DLedger's frames, and the replication streams.

use serde_json::json;
use support::judge::{self, verdict::bytes};

use super::captures::{PLAIN, Segment};
use super::{frames, inspect};

fn recorded(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/spec/vectors/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn dledgers_frames_have_their_own_names_results_and_messages() {
    let vectors = judge::vectors_in("spec/vectors/dledger");
    let sides = vectors
        .iter()
        .flat_map(|vector| ["request", "response"].map(|side| bytes(&vector["in"], side).unwrap()));
    let input = Vec::from_iter(sides.flatten());
    let (shown, errors) = frames(&input);
    assert_eq!((shown.len(), &*errors), (234, ""));
    assert!(
        shown
            .iter()
            .all(|it| it["request"].as_str().unwrap().starts_with("DLEDGER_") && it["error"].is_null())
    );
    for reply in shown.iter().filter(|it| it["response"] == true) {
        assert_eq!(reply["failed"], reply["body"]["code"] != 200);
    }
    assert!(shown.iter().any(|it| it["body"]["entry"]["body"]["body"] == "term one 0"));
    let (_, text, _) = inspect(&[], &input);
    assert!(
        text.contains("reply INCONSISTENT_STATE (406) to DLEDGER_PUSH (51004)")
            && !text.contains("TRANSACTION")
    );
}

#[test]
fn each_direction_of_each_stream_is_known_by_itself() {
    let (shown, errors) = frames(&recorded("switch-rejoin-master.bin"));
    assert_eq!((&shown[0]["epochs"], &*errors), (&json!([[1, 0], [2, 693]]), ""));
    assert_eq!(shown.iter().filter_map(|it| it["len"].as_u64()).sum::<u64>(), 1390 - 693);
    let (shown, _) = frames(&recorded("switch-learner-slave.bin"));
    assert_eq!((&shown[0]["learner"], &shown.last().unwrap()["log_end"]), (&json!(true), &json!(1390)));

    for (file, kind, count) in [("ha-master.bin", "chunk", 6), ("ha-slave.bin", "ack", 121)] {
        let (status, text, errors) = inspect(&[], &recorded(file));
        let lines = text.lines().filter(|line| line.starts_with(&format!("classic stream: {kind} "))).count();
        assert_eq!((status, lines, &*errors), (0, count, ""));
    }
}

#[test]
fn a_capture_that_starts_in_the_middle_of_a_stream_shows_each_message_at_its_time() {
    let pieces = [b"a chunk's end".to_vec(), ack(700), ack(900), ack(900)];
    let mut sequence = 0;
    let segments = Vec::from_iter(pieces.into_iter().zip(1..).map(|(bytes, second)| {
        let segment = Segment {
            ports: (40_000, 10_912),
            micros: second * 1_000_000,
            sequence,
            bytes,
            ..Segment::default()
        };
        sequence += segment.bytes.len() as u32;
        segment
    }));
    let (shown, errors) = frames(&PLAIN.write(&segments));
    let seen = Vec::from_iter(
        shown.iter().map(|it| (it["time"].as_f64().unwrap(), it["log_end"].as_u64().unwrap())),
    );
    assert_eq!(seen, [(2.0, 700), (3.0, 900), (4.0, 900)]);
    assert!(errors.contains("skipped 13 bytes"), "{errors}");
}

fn ack(log_end: u64) -> Vec<u8> {
    [&2_u32.to_be_bytes()[..], &log_end.to_be_bytes()].concat()
}
