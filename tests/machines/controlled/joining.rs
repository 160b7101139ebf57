//! The id, the controllers and the name servers.

use super::*;

#[test]
fn a_claim_is_saved_before_it_is_made_and_the_id_before_it_is_registered() {
    let mut scene = Scene::new(config(), Disk::default(), 0, None);
    scene.wait(100);
    assert_eq!(scene.rig.asked(CLAIM), []);
    scene.perform();
    assert_eq!(scene.disk.id.as_deref(), Some(&*format!("C#b#2#{};1800000000002", address("self"))));
    scene.wait(100);
    assert_eq!(scene.rig.asked(CLAIM).len(), 1);
    assert_eq!(scene.rig.asked(RequestCode::CONTROLLER_REGISTER_BROKER), []);
    scene.perform();
    assert_eq!(scene.disk.id.as_deref(), Some("C#b#2"));
    scene.run(100);
    assert!(scene.rig.asked(BEAT)[0] <= scene.rig.asked(ELECT)[0]);
    assert_eq!(scene.rig.asked(RequestCode::REGISTER_BROKER), [], "it is fenced");
}

#[test]
fn a_claim_is_repeated_after_a_restart_or_a_timeout_and_given_up_only_if_the_id_is_taken() {
    let disk = Disk { id: Some("C#b#7#old:1;5".into()), ..Disk::default() };
    let mut scene = Scene::new(config(), disk, 0, None);
    scene.script.borrow_mut().special = Some((CLAIM, NEVER, OK));
    scene.run(3500);
    scene.script.borrow_mut().special = Some((CLAIM, 1, ResponseCode::CONTROLLER_BROKER_ID_INVALID));
    scene.run(1000);
    scene.script.borrow_mut().special = None;
    scene.run(1000);
    let claimed =
        Vec::from_iter(scene.rig.frames(CLAIM).iter().map(|it| it.field("appliedBrokerId").unwrap()));
    assert_eq!(claimed, ["7", "7", "2"]);
    assert_eq!(scene.rig.machine.id(), Some(BrokerId(2)));
}

#[test]
fn the_id_of_another_group_blocks_the_start() {
    let disk = Disk { id: Some("C#other#2".into()), ..Disk::default() };
    assert!(broker(config(), &disk).unwrap_err().to_string().contains("saved id"));
    assert_eq!(broker(Config::default(), &Disk::default()).unwrap_err().setting, "controllers");
}

#[test]
fn a_learner_neither_asks_for_an_election_nor_says_that_it_lives() {
    let mut scene = Scene::new(config().learner(true), Disk::default(), 0, None);
    scene.run(5000);
    assert_eq!((scene.rig.asked(ELECT), scene.rig.asked(BEAT)), (vec![], vec![]));
    scene.script.borrow_mut().epoch = 1;
    scene.script.borrow_mut().master = Some(1);
    scene.run(1100);
    assert_eq!(scene.rig.machine.role(), Role::Learner);
}

#[test]
fn heartbeats_go_to_every_controller_and_to_a_leader_that_is_not_listed() {
    let mut scene =
        Scene::new(config().controllers(list(&["silent", "ctl"])), disk(&[(1, 0)], 3), 1, Some(1));
    scene.script.borrow_mut().leader = "unlisted";
    scene.run(500);
    let mut hosts = Vec::from_iter(scene.rig.asked(BEAT).into_iter().map(|(_, host)| host));
    hosts.sort();
    assert_eq!(hosts, ["ctl", "silent", "unlisted"]);
    let fields = ["brokerId", "epoch", "maxOffset", "heartbeatTimeoutMills"]
        .map(|key| scene.rig.frames(BEAT)[0].field(key).unwrap());
    assert_eq!(fields, ["2", "1", "300", "10000"]);
}

/// Apache's controller deposes a master whose connection ends.
#[test]
fn a_controller_that_is_slow_for_a_while_keeps_its_connection_and_the_master_its_role() {
    let mut scene = Scene::new(config(), disk(&[], 0), 1, Some(2));
    scene.run(100);
    scene.script.borrow_mut().special = Some((RequestCode::CONTROLLER_GET_REPLICA_INFO, 4000, OK));
    scene.run(20_000);
    assert_eq!(scene.rig.spans("ctl"), [(0, None)]);
    assert_eq!(scene.rig.machine.role(), Role::Master);
}

#[test]
fn a_master_registers_as_0_with_its_epoch_and_a_slave_under_its_id() {
    let mut scene = Scene::new(config(), disk(&[], 0), 7, Some(2));
    scene.run(100);
    let registration = *scene.rig.frames(RequestCode::REGISTER_BROKER).last().unwrap();
    assert_eq!(registration.field("brokerId").unwrap(), "0");
    assert!(String::from_utf8_lossy(registration.body()).contains(r#""stateVersion":7"#));
    scene.script.borrow_mut().epoch = 8;
    scene.script.borrow_mut().master = Some(1);
    scene.run(5000);
    assert_eq!(
        scene.rig.frames(RequestCode::REGISTER_BROKER).last().unwrap().field("brokerId").unwrap(),
        "2"
    );
}

#[test]
fn a_controller_that_is_behind_the_log_is_not_heeded() {
    let mut scene = Scene::new(config(), disk(&[(5, 0)], 1), 4, Some(2));
    scene.run(5000);
    assert_eq!(scene.rig.machine.role(), Role::Fenced);
    assert!(
        scene.rig.events.iter().any(|(_, event)| matches!(event, Event::ControllerBehind { epoch: 4, .. }))
    );
}
