//! The HTTP GET that address discovery asks for.

use std::io::Read;

use rocketmq_wire::discovery::{Fetch, MAX_ANSWER_LEN};

/// Blocks until there is a status and a body, or the cause of a failure.
pub fn get(fetch: &Fetch) -> Result<(u16, Vec<u8>), String> {
    // The machine keeps the limit on the whole; these only end the thread. With a limit on the whole or on
    // resolving, ureq starts another thread, and panics if it cannot.
    let timeout = Some(fetch.timeout);
    let config = ureq::Agent::config_builder()
        .timeout_connect(timeout)
        .timeout_send_request(timeout)
        .timeout_recv_response(timeout)
        .timeout_recv_body(timeout)
        .http_status_as_error(false)
        .proxy(None);
    let answer = config.build().new_agent().get(&*fetch.url).call().map_err(|error| error.to_string())?;
    let status = answer.status().as_u16();
    let mut body = Vec::new();
    answer
        .into_body()
        .into_reader()
        .take(MAX_ANSWER_LEN as u64)
        .read_to_end(&mut body)
        .map_err(|error| error.to_string())?;
    Ok((status, body))
}
