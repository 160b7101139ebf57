//! A JVM with the jars of the chosen release, and a home directory of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, fs};

use tempfile::TempDir;

pub const NO_JAVA: &str = "cannot run `java`: the interop tests need JDK 17 or later on the PATH";

/// No optimising compiler, and no bytecode verifier (nor the warning about that).
const QUICK_START: [&str; 4] = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-PrintWarnings",
    "-XX:-BytecodeVerificationRemote",
];

/// The JDK's internals that the store and Netty reach into.
const OPENED: [&str; 5] = ["java.lang", "java.nio", "jdk.internal.misc", "jdk.internal.ref", "sun.nio.ch"];

const LOG_SETTINGS: &str = "conf/logback.xml";

static FOR_THROUGHPUT: AtomicBool = AtomicBool::new(false);

/// The release under test: `ROCKETMQ_VERSION`, or else 5.5.0.
pub fn release() -> &'static str {
    static RELEASE: OnceLock<String> = OnceLock::new();
    RELEASE.get_or_init(|| env::var("ROCKETMQ_VERSION").unwrap_or_else(|_| "5.5.0".to_owned()))
}

/// For benchmarks: every JVM that this process starts from now on starts slower and runs at full speed.
pub fn tune_for_throughput() {
    FOR_THROUGHPUT.store(true, Ordering::Relaxed);
}

/// `jars` are the arguments of `spec/jars`.
fn class_path(jars: &[&'static str]) -> String {
    static RESOLVED: Mutex<BTreeMap<Vec<&str>, String>> = Mutex::new(BTreeMap::new());
    let resolve = || {
        let script = crate::in_repository("spec/jars");
        let output = Command::new(script).args(jars).output().expect("cannot run spec/jars");
        assert!(output.status.success(), "no jars for RocketMQ {jars:?}:\n{}", transcript(&output));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    };
    let mut resolved = RESOLVED.lock().unwrap_or_else(PoisonError::into_inner);
    resolved.entry(jars.to_vec()).or_insert_with(resolve).clone()
}

/// A temporary directory for everything that one JVM writes.
pub fn new_home() -> TempDir {
    let home = TempDir::with_prefix("rocketmq-").expect("cannot make a temporary directory");
    let conf = home.path().join("conf");
    fs::create_dir(&conf).unwrap();
    // 4.9 and 5.0 refuse to start without these files.
    for program in ["namesrv", "broker", "tools"] {
        fs::write(conf.join(format!("logback_{program}.xml")), log_settings(home.path(), "")).unwrap();
    }
    // Later releases carry their own, which take seconds to load, and have moved the logger into their own package.
    fs::write(home.path().join(LOG_SETTINGS), log_settings(home.path(), "org.apache.rocketmq.logging."))
        .unwrap();
    home
}

fn log_settings(home: &Path, package: &str) -> String {
    format!(
        r#"<configuration>
             <appender name="file" class="{package}ch.qos.logback.core.FileAppender">
               <file>{}</file><encoder><pattern>%d %p %m%n</pattern></encoder>
             </appender>
             <root level="INFO"><appender-ref ref="file"/></root>
           </configuration>"#,
        log_file(home).display()
    )
}

/// Where a JVM logs, in every release.
pub fn log_file(home: &Path) -> PathBuf {
    home.join("rocketmq.log")
}

/// Hold this while a client's JVM starts. Its first request gets 3 s, which several cold JVMs at once use up.
pub fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A `java` command that lacks only its main class and arguments.
pub fn java(release: &'static str, home: &Path) -> Command {
    java_with(&[release], home)
}

/// Like [`java`], with the jars of the release's proxy.
pub fn java_for_proxy(release: &'static str, home: &Path) -> Command {
    java_with(&[release, "proxy"], home)
}

fn java_with(jars: &[&'static str], home: &Path) -> Command {
    let mut java = Command::new("java");
    java.current_dir(home).env_remove("NAMESRV_ADDR").stdin(Stdio::null());
    java.args(["-Xmx1g", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", &class_path(jars)]);
    if !FOR_THROUGHPUT.load(Ordering::Relaxed) {
        java.args(QUICK_START);
    }
    java.args(OPENED.map(|package| format!("--add-opens=java.base/{package}=ALL-UNNAMED")));
    let directories = ["user.home", "java.io.tmpdir", "rocketmq.home.dir"];
    java.args(directories.map(|property| format!("-D{property}={}", home.display())));
    java.arg(format!("-Drmq.logback.configurationFile={}", home.join(LOG_SETTINGS).display()));
    java.args([
        "-Dfile.encoding=UTF-8",
        // HTTP discovery of name servers would otherwise ask a host on the internet.
        "-Drocketmq.namesrv.domain=127.0.0.1:1",
        // By default a broker refuses messages once the disk is 90% full.
        "-Drocketmq.broker.diskSpaceWarningLevelRatio=0.99",
        "-Ddledger.disk.ratio.check=0.95",
        "-Ddledger.disk.ratio.clean=0.95",
    ]);
    java
}

/// Runs a main class or a source file to its end.
pub fn run(main: &str, args: &[&str]) -> Output {
    let home = new_home();
    java(release(), home.path()).arg(main).args(args).output().expect(NO_JAVA)
}

/// All that a process printed.
pub fn transcript(output: &Output) -> String {
    format!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr))
}
