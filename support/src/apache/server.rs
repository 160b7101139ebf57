//! Name servers, controllers, brokers and the proxy.

use std::fs::{self, File};
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use super::{jvm, release};
use crate::ports::free_port;
use crate::wait::{holds_within, wait_until};

const START_TIMEOUT: Duration = Duration::from_secs(120);
const CONSOLE: &str = "console.log";
/// The proxy's is JSON, and the others' a properties file.
const SETTINGS: &str = "server.conf";
const USER_STORE: &str =
    "org.apache.rocketmq.auth.authentication.provider.LocalAuthenticationMetadataProvider";

/// A busy machine is no reason to turn a message away.
const PATIENT: [(&str, &str); 2] =
    [("brokerFastFailureEnable", "false"), ("osPageCacheBusyTimeOutMills", "30000")];

/// The one account of [`Broker::start_with_acl`]. Up to 5.0, both keys must have more than six characters.
pub const ACCESS_KEY: &str = "interop-user";
pub const SECRET_KEY: &str = "interop-secret";

/// Whether the release has the users of 5.3, in place of the older file of accounts.
pub fn has_users() -> bool {
    !release().starts_with("4.") && !release().starts_with("5.0.")
}

/// A running name server. Its methods are those of [`Server`].
pub struct NameServer(Server);

impl NameServer {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// `settings` are lines of the server's properties file.
    pub fn start_with(settings: &[(&str, &str)]) -> Self {
        Self::start_release(release(), settings)
    }

    /// Starts this release, whichever is under test.
    pub fn start_release(release: &'static str, settings: &[(&str, &str)]) -> Self {
        Self(Server::start(Program::NameServer, release, jvm::new_home(), free_port(), settings))
    }
}

/// A running controller that has no peers. Its methods are those of [`Server`].
pub struct Controller(Server);

impl Controller {
    /// The release under test, or 5.5.0 in the place of one whose controller is missing or of another kind.
    pub fn release() -> &'static str {
        if has_users() { release() } else { "5.5.0" }
    }

    pub fn start() -> Self {
        let home = jvm::new_home();
        let port = free_port();
        let store = home.path().join("store").display().to_string();
        let settings = [
            ("controllerDLegerGroup", "controllers"),
            ("controllerDLegerPeers", &format!("n0-127.0.0.1:{port}")),
            ("controllerDLegerSelfId", "n0"),
            ("controllerStorePath", &store),
            ("mappedFileSize", "16777216"),
        ];
        Self(Server::start(Program::Controller, Self::release(), home, port, &settings))
    }
}

/// A running broker. Its methods are those of [`Server`].
pub struct Broker(Server);

impl Broker {
    /// Starts the master of `broker-a` in `DefaultCluster`, unless `settings` say otherwise.
    ///
    /// The name servers may not know it yet: 5.3 and later can miss their first registration, and the
    /// next one comes 10 s later.
    pub fn start(namesrv_list: &str, settings: &[(&str, &str)]) -> Self {
        Self::start_release(release(), namesrv_list, settings)
    }

    /// Starts this release, whichever is under test.
    pub fn start_release(release: &'static str, namesrv_list: &str, settings: &[(&str, &str)]) -> Self {
        Self::start_in(release, jvm::new_home(), namesrv_list, settings)
    }

    /// Starts a member of `broker-a` under a controller. As a master it waits for the whole sync-state set.
    pub fn start_controlled(namesrv_list: &str, controller: &Controller, settings: &[(&str, &str)]) -> Self {
        let mode = [
            ("enableControllerMode", "true"),
            ("controllerAddr", &controller.address()),
            ("brokerId", "-1"),
            ("brokerRole", "SLAVE"),
            ("allAckInSyncStateSet", "true"),
        ];
        Self::start_release(Controller::release(), namesrv_list, &[&mode, &PATIENT[..], settings].concat())
    }

    /// Starts `n0`, `n1` and `n2` of `broker-a`.
    pub fn start_dledger_group(namesrv_list: &str) -> [Self; 3] {
        let members = ["n0", "n1", "n2"];
        let peers = &members.map(|id| format!("{id}-127.0.0.1:{}", free_port())).join(";");
        let start = |id| {
            let mode = [
                ("enableDLegerCommitLog", "true"),
                ("dLegerGroup", "broker-a"),
                ("dLegerPeers", peers),
                ("dLegerSelfId", id),
            ];
            Self::start(namesrv_list, &[&mode[..], &PATIENT].concat())
        };
        thread::scope(|scope| members.map(|id| scope.spawn(move || start(id))).map(|it| it.join().unwrap()))
    }

    /// Like [`start`](Self::start), but it serves only requests signed with [`ACCESS_KEY`] and [`SECRET_KEY`].
    /// That account may do anything. [`admin`](super::admin()) and the Java peer do not sign.
    pub fn start_with_acl(namesrv_list: &str, settings: &[(&str, &str)]) -> Self {
        let home = jvm::new_home();
        let user = format!(r#"{{"username":"{ACCESS_KEY}","password":"{SECRET_KEY}"}}"#);
        let acl: &[_] = if has_users() {
            &[
                ("authenticationEnabled", "true"),
                ("authenticationMetadataProvider", USER_STORE),
                ("initAuthenticationUser", &user),
            ]
        } else {
            let account = format!("{{accessKey: {ACCESS_KEY}, secretKey: {SECRET_KEY}, admin: true}}");
            fs::write(home.path().join("conf/plain_acl.yml"), format!("accounts: [{account}]\n")).unwrap();
            &[("aclEnable", "true")]
        };
        Self::start_in(release(), home, namesrv_list, &[acl, settings].concat())
    }

    fn start_in(release: &'static str, home: TempDir, namesrv_list: &str, settings: &[(&str, &str)]) -> Self {
        let port = free_port();
        let ha_port = (port + 1).to_string();
        let store = home.path().join("store").display().to_string();
        let commit_log = format!("{store}/commitlog");
        let mut defaults = vec![
            ("brokerClusterName", "DefaultCluster"),
            ("brokerName", "broker-a"),
            ("brokerId", "0"),
            ("brokerIP1", "127.0.0.1"),
            ("brokerIP2", "127.0.0.1"),
            ("haListenPort", &ha_port),
            ("storePathRootDir", &store),
            ("storePathCommitLog", &commit_log),
            ("diskMaxUsedSpaceRatio", "95"),
            // A small store is quicker to create, and to recover after a kill.
            ("mappedFileSizeCommitLog", "16777216"),
            ("mappedFileSizeConsumeQueue", "200000"),
            ("maxHashSlotNum", "10000"),
            ("maxIndexNum", "40000"),
        ];
        // An empty list in the file would count as one malformed address.
        if !namesrv_list.is_empty() {
            defaults.push(("namesrvAddr", namesrv_list));
        }
        Self(Server::start(Program::Broker, release, home, port, &[&defaults, settings].concat()))
    }
}

/// A running proxy of 5.x in cluster mode, whose address is that of its remoting port. Its methods are those of [`Server`].
pub struct Proxy(Server);

impl Proxy {
    /// The release must be 5.1 or later, and a broker of `DefaultCluster` must have registered.
    pub fn start_release(release: &'static str, namesrv_list: &str) -> Self {
        let port = free_port();
        let grpc_port = (port + 1).to_string();
        let settings = [
            ("proxyMode", "cluster"),
            ("proxyName", "proxy"),
            ("rocketMQClusterName", "DefaultCluster"),
            ("namesrvAddr", namesrv_list),
            ("grpcServerPort", &grpc_port),
            ("localServeAddr", "127.0.0.1"),
            ("remotingAccessAddr", "127.0.0.1"),
        ];
        Self(Server::start(Program::Proxy, release, jvm::new_home(), port, &settings))
    }
}

macro_rules! deref_to_server {
    ($($role:ty),*) => {$(
        impl Deref for $role {
            type Target = Server;

            fn deref(&self) -> &Server {
                &self.0
            }
        }

        impl DerefMut for $role {
            fn deref_mut(&mut self) -> &mut Server {
                &mut self.0
            }
        }
    )*};
}
deref_to_server!(NameServer, Controller, Broker, Proxy);

#[derive(Clone, Copy)]
enum Program {
    NameServer,
    Controller,
    Broker,
    Proxy,
}

impl Program {
    fn name(self) -> &'static str {
        match self {
            Self::NameServer => "namesrv",
            Self::Controller => "controller",
            Self::Broker => "broker",
            Self::Proxy => "proxy",
        }
    }

    /// What it prints once it listens.
    fn ready_line(self) -> &'static str {
        match self {
            Self::NameServer | Self::Controller | Self::Broker => "boot success",
            Self::Proxy => "startup successfully",
        }
    }

    fn settings_file(self, port: u16, settings: &[(&str, &str)]) -> String {
        if let Self::Proxy = self {
            // It reads numbers and booleans from strings too.
            let mut members = Value::from_iter(settings.iter().copied());
            members["remotingListenPort"] = port.into();
            return members.to_string();
        }
        let mut properties = format!("listenPort={port}\nbindAddress=127.0.0.1\n");
        properties.extend(settings.iter().map(|(key, value)| format!("{key}={value}\n")));
        properties
    }

    fn spawn(self, release: &'static str, home: &Path) -> Child {
        let (mut java, main, option) = match self {
            Self::NameServer => {
                (jvm::java(release, home), "org.apache.rocketmq.namesrv.NamesrvStartup", "-c")
            }
            Self::Controller => {
                (jvm::java(release, home), "org.apache.rocketmq.controller.ControllerStartup", "-c")
            }
            Self::Broker => (jvm::java(release, home), "org.apache.rocketmq.broker.BrokerStartup", "-c"),
            Self::Proxy => {
                (jvm::java_for_proxy(release, home), "org.apache.rocketmq.proxy.ProxyStartup", "-pc")
            }
        };
        // Servers take these only as properties of the JVM.
        let settings = read(&home.join(SETTINGS));
        java.args(settings.lines().filter(|line| line.starts_with("tls.")).map(|line| format!("-D{line}")));
        let console = File::create(home.join(CONSOLE)).unwrap();
        java.args([main, option, SETTINGS]).stderr(console.try_clone().unwrap()).stdout(console);
        java.spawn().expect(jvm::NO_JAVA)
    }
}

/// A server process and its directory. Dropping it ends the one and removes the other.
pub struct Server {
    program: Program,
    release: &'static str,
    port: u16,
    home: TempDir,
    child: Child,
}

impl Server {
    /// Of two settings with one key, the later wins.
    fn start(
        program: Program,
        release: &'static str,
        home: TempDir,
        port: u16,
        settings: &[(&str, &str)],
    ) -> Self {
        fs::write(home.path().join(SETTINGS), program.settings_file(port, settings)).unwrap();
        let child = program.spawn(release, home.path());
        let mut server = Self { program, release, port, home, child };
        server.wait_until_ready();
        server
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Holds `console.log`, `rocketmq.log` and a broker's `store/`.
    pub fn dir(&self) -> &Path {
        self.home.path()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Ends the process with SIGKILL, which works on a frozen one too. Its ports are closed on return.
    pub fn kill(&mut self) {
        // No panic here: this also runs while a failed test unwinds.
        _ = self.child.kill();
        _ = self.child.wait();
    }

    /// Stops the process. The kernel still accepts connections for it, but nothing answers.
    pub fn freeze(&mut self) {
        self.signal("STOP");
        // The signal takes effect only when the process is next scheduled.
        wait_until("the server to freeze", Duration::from_secs(10), || {
            let state = Command::new("ps").args(["-o", "state=", "-p", &self.pid().to_string()]).output();
            state.expect("cannot run `ps`").stdout.trim_ascii().starts_with(b"T")
        });
    }

    pub fn thaw(&mut self) {
        self.signal("CONT");
    }

    /// Kills the process if it still runs, and starts another with the same port, settings and data.
    pub fn restart(&mut self) {
        self.kill();
        self.child = self.program.spawn(self.release, self.dir());
        self.wait_until_ready();
    }

    /// Like [`restart`](Self::restart), with more settings.
    pub fn restart_with(&mut self, settings: &[(&str, &str)]) {
        let path = self.dir().join(SETTINGS);
        let mut properties = read(&path);
        properties.extend(settings.iter().map(|(key, value)| format!("{key}={value}\n")));
        fs::write(path, properties).unwrap();
        self.restart();
    }

    fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    fn signal(&mut self, signal: &str) {
        // The id of a process that has ended may be another's by now.
        assert!(!self.has_exited(), "no SIG{signal} for a {} that has ended", self.program.name());
        let status = Command::new("kill").args(["-s", signal, &self.pid().to_string()]).status();
        assert!(status.expect("cannot run `kill`").success(), "cannot send SIG{signal}");
    }

    fn wait_until_ready(&mut self) {
        let console = self.dir().join(CONSOLE);
        let ready_line = self.program.ready_line();
        let log = jvm::log_file(self.dir());
        // The proxy says it only through its logger.
        let output = if let Program::Proxy = self.program { &log } else { &console };
        let ready = || read(output).contains(ready_line);
        holds_within(START_TIMEOUT, || ready() || self.has_exited());
        let name = self.program.name();
        assert!(ready(), "{name} {} did not start\n{}\n{}", self.release, tail(&log), tail(&console));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

fn read(log: &Path) -> String {
    String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned()
}

fn tail(log: &Path) -> String {
    let text = read(log);
    let lines: Vec<_> = text.lines().collect();
    format!("--- end of {}\n{}", log.display(), lines[lines.len().saturating_sub(30)..].join("\n"))
}
