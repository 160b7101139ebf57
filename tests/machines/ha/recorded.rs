//! Each end in the place of Java's, in a stream between two 5.3.3 brokers.

use rocketmq_wire::machine::Networked;

use super::stream::*;

const MASTER: &[u8] = include_bytes!("../../../spec/vectors/ha-master.bin");
const SLAVE: &[u8] = include_bytes!("../../../spec/vectors/ha-slave.bin");

fn log() -> Vec<u8> {
    split_chunks(MASTER).into_iter().flat_map(|(_, bytes)| bytes).copied().collect()
}

fn written<M: Networked>(rig: &Rig<M>) -> Vec<u8> {
    rig.links[&rig.conn("ha")].stream.iter().flat_map(|(_, bytes)| bytes).copied().collect()
}

#[test]
fn the_follower_reports_what_javas_slave_did() {
    let mut rig = follower(0);
    for (offset, bytes) in split_chunks(MASTER) {
        rig.hear("ha", &chunk(offset as i64, bytes));
        rig.store(offset + bytes.len() as u64);
    }
    assert_eq!(written(&rig), SLAVE[..7 * 8]);
}

#[test]
fn the_follower_gets_the_same_log_wherever_the_stream_is_cut() {
    let log = log();
    assert_eq!(log.len(), 10_931);
    let halves = (0..MASTER.len()).map(|cut| vec![&MASTER[..cut], &MASTER[cut..]]);
    for pieces in halves.chain([MASTER.chunks(1).collect()]) {
        let mut rig = follower(0);
        pieces.iter().for_each(|piece| rig.hear("ha", piece));
        assert!(rig.appended(0) == log && rig.troubles().is_empty(), "cut at {}", pieces[0].len());
    }
}

#[test]
fn the_follower_goes_on_wherever_the_connection_breaks() {
    let log = log();
    for cut in 0..MASTER.len() {
        let mut rig = follower(0);
        rig.hear("ha", &MASTER[..cut]);
        rig.reset(rig.conn("ha"));
        let end = rig.appended(0).len();
        rig.store(end as u64);
        rig.run_to(5000);
        // All but the first byte is compared, since a report of 0 means an empty log.
        let start = end.min(1);
        assert_eq!(rig.reports("ha"), [(5000, start as u64)]);
        rig.hear("ha", &chunk(start as i64, &log[start..]));
        assert!(rig.appended(0) == log, "cut at {cut}");
    }
}

#[test]
fn the_leader_pushes_what_javas_master_did() {
    let mut rig = leader(0..0);
    rig.join("ha", 0);
    for ((offset, bytes), report) in split_chunks(MASTER).into_iter().zip(SLAVE.chunks(8).skip(1)) {
        rig.input(|leader, now| leader.set_log(now, 0..offset + bytes.len() as u64));
        let (_, read) = only(rig.actions.drain(..));
        assert_eq!((read.offset, read.len), (offset, bytes.len()));
        rig.input(|leader, now| leader.handle_read(now, read, bytes));
        rig.hear("ha", report);
    }
    assert_eq!(written(&rig), MASTER);
    assert_eq!(only(rig.machine.slaves()).1, 10_931);
}

#[test]
fn the_leader_reads_the_same_reports_wherever_they_are_cut() {
    let end = u64::from_be_bytes(*SLAVE.last_chunk().unwrap());
    for cut in 8..SLAVE.len() {
        let mut rig = leader(0..end);
        rig.accept("ha");
        SLAVE[..8].chunks(1 + cut % 8).for_each(|piece| rig.hear("ha", piece));
        rig.serve();
        [&SLAVE[8..cut], &SLAVE[cut..]].iter().for_each(|piece| rig.hear("ha", piece));
        assert_eq!(rig.news(), ["0 ha joins at 0"]);
        assert_eq!(only(rig.machine.slaves()).1, end);
    }
}
