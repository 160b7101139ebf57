//! The recorded exchanges and files of DLedger groups.

use std::collections::BTreeSet;

use rocketmq_wire::bytes::Bytes;
use rocketmq_wire::frame::Frame;
use rocketmq_wire::protocol::dledger::*;
use rocketmq_wire::protocol::{Received, Reply};
use support::judge::{self, verdict::bytes};

const DATA: &[u8] = include_bytes!("../../spec/vectors/dledger/dledger-data.bin");
const INDEX: &[u8] = include_bytes!("../../spec/vectors/dledger/dledger-index.bin");

fn entries(file: &[u8]) -> Vec<Result<Entry, BadEntry>> {
    Entry::read_all(Bytes::copy_from_slice(file)).collect()
}

#[test]
fn every_exchange_is_read_and_written_again() {
    let vectors = judge::vectors_in("spec/vectors/dledger");
    assert_eq!(vectors.len(), 117);
    for vector in &vectors {
        let answer = crate::testee::answer("exchange.roundtrip", &vector["in"]);
        assert_eq!(judge::check(vector, answer), Ok(()), "{}", vector["name"]);
    }
}

#[test]
fn pushes_and_votes_have_known_kinds_and_pushed_entries_hold_messages() {
    let mut kinds = BTreeSet::new();
    let mut results = BTreeSet::new();
    for vector in judge::vectors_in("spec/vectors/dledger") {
        let [request, reply] =
            ["request", "response"].map(|side| Frame::parse(bytes(&vector["in"], side).unwrap()).unwrap());
        if let Ok(push) = Received::<Push>::read(&request) {
            let push = push.body().unwrap();
            kinds.insert(push.kind);
            if let Some(entry) = push.entry {
                assert_eq!(entry.message().unwrap().commit_log_offset, entry.position + 48);
            }
        } else if Received::<Vote>::read(&request).is_ok() {
            results.insert(Reply::<Vote>::read(&reply).unwrap().body().unwrap().result);
        }
    }
    assert_eq!(Vec::from_iter(kinds), PushKind::NAMED);
    assert!(results.contains(&VoteResult::Accept) && results.iter().all(|it| VoteResult::NAMED.contains(it)));
}

#[test]
fn the_files_give_four_messages_in_two_terms_and_are_written_again() {
    let entries = Vec::from_iter(entries(DATA).into_iter().map(Result::unwrap));
    assert_eq!(
        Vec::from_iter(entries.iter().map(|it| (it.index, it.position))),
        [(0, 0), (1, 278), (2, 556), (3, 834)]
    );
    assert_eq!(BTreeSet::from_iter(entries.iter().map(|it| it.term)).len(), 2);
    assert_eq!(*entries[0].message().unwrap().body, *b"term one 0");
    let indexed: Result<Vec<_>, _> = IndexEntry::read_all(Bytes::from_static(INDEX)).collect();
    assert_eq!(indexed.unwrap(), Vec::from_iter(entries.iter().map(Entry::index_entry)));

    let mut data = Vec::new();
    let mut index = Vec::new();
    for entry in &entries {
        entry.encode(&mut data);
        entry.index_entry().encode(&mut index);
    }
    assert!(data == DATA && index == INDEX);
}

#[test]
fn a_file_ends_at_its_mark_or_its_zeros_and_damage_is_named() {
    for end in [&[0; 100][..], &[0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 12, 9, 9, 9, 9]] {
        assert_eq!(entries(&[DATA, end].concat()), entries(DATA));
    }
    let last_of = |file: &[u8]| entries(file).pop().unwrap().unwrap_err().to_string();
    for len in [280, 300, 500] {
        assert_eq!(last_of(&DATA[..len]), "the entry at byte 278 is cut short");
    }
    assert_eq!(last_of(&[&DATA[..278], b"rubbish"].concat()), "the entry at byte 278 has an unknown magic");
    assert_eq!(
        last_of(&[&DATA[..4], &[0x80; 4], &DATA[8..]].concat()),
        "the entry at byte 0 has a size that does not fit its body"
    );
}

#[test]
fn what_a_cut_has_left_in_a_file_is_not_read_as_part_of_the_log() {
    let mut rewritten = entries(DATA).remove(1).unwrap();
    rewritten.term = 9;
    let mut file = DATA[..278].to_vec();
    rewritten.encode(&mut file);
    file.extend(&DATA[556..]);
    let read =
        Vec::from_iter(entries(&file).into_iter().map(|it| it.map(|it| it.index).map_err(|bad| bad.offset)));
    assert_eq!(read, [Ok(0), Ok(1), Err(556)]);
}
