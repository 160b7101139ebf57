//! How the examples that send and read messages reach a cluster: its name servers, a namespace and credentials.

use std::env::{self, VarError};

use rocketmq_wire::address::AddressList;
use rocketmq_wire::client::Config;

use crate::drivers::Result;

const ACCESS_KEY: &str = "ROCKETMQ_ACCESS_KEY";
const SECRET_KEY: &str = "ROCKETMQ_SECRET_KEY";

#[derive(clap::Args)]
#[command(about = None, long_about = None, after_help = "\
Built with the feature acl, this signs its requests with ROCKETMQ_ACCESS_KEY, ROCKETMQ_SECRET_KEY and \
ROCKETMQ_SECURITY_TOKEN from the environment.")]
pub struct Access {
    /// The name servers, as in 'host-a:9876;host-b:9876'
    #[arg(long, short, env = "NAMESRV_ADDR", value_name = "LIST")]
    namesrv: AddressList,
    /// A namespace of version 1: brokers know the topic and the group as NS%name
    #[arg(long, value_name = "NS")]
    namespace: Option<String>,
}

impl Access {
    pub fn config(&self) -> Result<Config> {
        let namespace = self.namespace.as_deref().unwrap_or_default().trim();
        let config = Config::default().name_servers(self.namesrv.clone()).namespace(namespace);
        match (variable(ACCESS_KEY)?, variable(SECRET_KEY)?) {
            (Some(access_key), Some(secret_key)) => sign(config, &access_key, &secret_key),
            (Some(_), None) if cfg!(feature = "acl") => {
                Err(format!("{ACCESS_KEY} needs {SECRET_KEY}").into())
            }
            (None, Some(_)) if cfg!(feature = "acl") => {
                Err(format!("{SECRET_KEY} needs {ACCESS_KEY}").into())
            }
            _ => Ok(config),
        }
    }
}

#[cfg(feature = "acl")]
fn sign(mut config: Config, access_key: &str, secret_key: &str) -> Result<Config> {
    let mut credentials = rocketmq_wire::acl::Credentials::new(access_key, secret_key);
    if let Some(token) = variable("ROCKETMQ_SECURITY_TOKEN")? {
        credentials = credentials.security_token(token);
    }
    config.transport.credentials = Some(credentials);
    Ok(config)
}

#[cfg(not(feature = "acl"))]
fn sign(config: Config, _: &str, _: &str) -> Result<Config> {
    crate::drivers::log::line(format_args!(
        "{ACCESS_KEY} is ignored: signing needs a build with --features acl"
    ));
    Ok(config)
}

/// Without the line end that a file of secrets leaves on it. An empty one is not set.
fn variable(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Ok(value) => Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty())),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(format!("{name} is not UTF-8").into()),
    }
}
