//! The `namesrv` example, in place of Apache's name server.

use super::example;
use super::running::Running;

/// Dropping it ends the process.
pub struct OurNameServer {
    pub address: String,
    pub process: Running,
}

impl OurNameServer {
    pub fn start(options: &[&str]) -> Self {
        let process = Running::start(example("namesrv").args(["--listen", "127.0.0.1:0"]).args(options));
        let address = process.out.next().strip_prefix("listening on ").expect("no address").to_owned();
        Self { address, process }
    }
}
