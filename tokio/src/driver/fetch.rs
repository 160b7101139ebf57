use std::io::Read;

use rocketmq_wire::discovery::{Fetch, MAX_ANSWER_LEN};

/// Does the HTTP GET that a machine with an address server asks for, and gives the status and the body. A
/// [`Client`](crate::Client) does this by itself.
///
/// # Errors
///
/// The cause, for `handle_fetched`. Only `http://` is spoken, and no proxy is used.
pub async fn fetch(fetch: &Fetch) -> Result<(u16, Vec<u8>), String> {
    let fetch = fetch.clone();
    let get = move || {
        let config = ureq::Agent::config_builder()
            .timeout_global(Some(fetch.timeout))
            .http_status_as_error(false)
            .proxy(None);
        let answer = config.build().new_agent().get(&*fetch.url).call()?;
        let status = answer.status().as_u16();
        let mut body = Vec::new();
        answer.into_body().into_reader().take(MAX_ANSWER_LEN as u64).read_to_end(&mut body)?;
        Ok::<_, ureq::Error>((status, body))
    };
    let answer = tokio::task::spawn_blocking(get).await.map_err(|error| error.to_string())?;
    answer.map_err(|error| error.to_string())
}
