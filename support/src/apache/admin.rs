//! Apache's `mqadmin`.

use super::{Broker, jvm};

/// mqadmin exits with 0 after a stack trace, a bad option or an unknown command, so its output must tell.
const SIGNS_OF_FAILURE: [&str; 3] = ["\n\tat ", "usage: mqadmin", "The sub command "];

/// Runs `mqadmin ARGS -n NAMESRV_LIST` and returns its standard output. Panics if it fails.
#[track_caller]
pub fn admin(namesrv_list: &str, args: &[&str]) -> String {
    let main = "org.apache.rocketmq.tools.command.MQAdminStartup";
    let _turn = jvm::take_turn();
    let output = jvm::run(main, &[args, &["-n", namesrv_list]].concat());
    let transcript = jvm::transcript(&output);
    let failed = !output.status.success() || SIGNS_OF_FAILURE.iter().any(|sign| transcript.contains(sign));
    assert!(!failed, "mqadmin {} failed:\n{transcript}", args.join(" "));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Creates or updates a topic on one broker. The name servers may hear of it only after this returns.
#[track_caller]
pub fn create_topic(namesrv_list: &str, broker: &Broker, topic: &str, read_queues: u32, write_queues: u32) {
    let address = broker.address();
    let read = read_queues.to_string();
    let write = write_queues.to_string();
    let said = admin(namesrv_list, &["updateTopic", "-b", &address, "-t", topic, "-r", &read, "-w", &write]);
    assert!(said.contains("success"), "{address} did not accept the topic {topic}:\n{said}");
}
