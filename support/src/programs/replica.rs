//! The `replica` example as a process, and a look at what it and others hold.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::{Envelope, Format, Frame};
use tempfile::TempDir;

/// Slave 1 or a learner of `broker-a`. Dropping it ends the process and removes the copy.
pub struct Replica {
    pub address: String,
    pub child: Child,
    command: Command,
    dir: TempDir,
}

impl Replica {
    pub fn start(command: Command, namesrv_list: &str, port: u16) -> Self {
        Self::start_as(command, ["--id", "1"], namesrv_list, port)
    }

    pub fn start_learner(command: Command, namesrv_list: &str, controllers: &str, port: u16) -> Self {
        Self::start_as(command, ["--controller", controllers], namesrv_list, port)
    }

    fn start_as(mut command: Command, mode: [&str; 2], namesrv_list: &str, port: u16) -> Self {
        let address = format!("127.0.0.1:{port}");
        let dir = TempDir::with_prefix("replica-").unwrap();
        command.args(["--cluster", "DefaultCluster", "--broker-name", "broker-a"]).args(mode);
        command.args(["--namesrv", namesrv_list, "--listen", &address, "--dir"]).arg(dir.path());
        command.stdout(Stdio::null()).stderr(File::create(dir.path().join("stderr")).unwrap());
        Self { address, child: command.spawn().unwrap(), command, dir }
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// What all its runs have written to standard error.
    pub fn said(&self) -> String {
        fs::read_to_string(self.dir().join("stderr")).unwrap_or_default()
    }

    pub fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }

    pub fn restart(&mut self) {
        self.kill();
        self.child = self.command.spawn().unwrap();
    }

    pub fn restart_with_closed_pipes(&mut self) {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        self.command.stdout(writer.try_clone().unwrap()).stderr(writer);
        self.restart();
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.kill();
        // Shown if the test has failed.
        println!("{}", self.said());
    }
}

/// The files of the log in a store, by name.
pub fn log_files(store: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(store.join("commitlog")).into_iter().flatten().flatten();
    entries.filter_map(|it| Some((it.file_name().into_string().ok()?, fs::read(it.path()).ok()?))).collect()
}

/// Sends one request on a connection of its own, and gives the reply.
pub fn ask(address: &str, code: i32, fields: &[(&str, &str)], body: &[u8]) -> io::Result<Frame> {
    let request = Envelope::request(RequestCode(code), Format::default());
    let request = fields.iter().fold(request, |request, &(key, value)| request.field(key, value));
    let mut socket = TcpStream::connect(address)?;
    socket.set_read_timeout(Some(Duration::from_secs(30)))?;
    socket.write_all(request.to_frame(&(), body).unwrap().as_bytes())?;
    let mut reply = vec![0; 4];
    socket.read_exact(&mut reply)?;
    reply.resize(4 + u32::from_be_bytes(reply[..].try_into().unwrap()) as usize, 0);
    socket.read_exact(&mut reply[4..])?;
    Ok(Frame::parse(reply).unwrap())
}
