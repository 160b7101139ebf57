use rocketmq_wire::acl::{self, Credentials};
use rocketmq_wire::code::{RequestCode, Version};
use rocketmq_wire::frame::{Format, Frame};
use serde_json::{Value, json};

use super::frames::with_fields;
use super::{Result, bytes, get};

pub fn sign(input: &Value) -> Result {
    let mut credentials =
        Credentials::new(get::<&str>(input, "accessKey")?, get::<&str>(input, "secretKey")?);
    if let Some(token) = get::<Option<&str>>(input, "securityToken")? {
        credentials = credentials.security_token(token);
    }
    Ok(json!({ "fields": credentials.sign(&request(input, Format::default())?)?.fields() }))
}

pub fn verify(input: &Value) -> Result {
    let request = request(input, Format::default().version(Version(get(input, "version")?)))?;
    Ok(json!({ "valid": acl::verify(&request, get(input, "secretKey")?).is_ok() }))
}

fn request(input: &Value, format: Format) -> Result<Frame> {
    Ok(with_fields(input, RequestCode(0), format)?.to_frame(&(), &bytes(input, "body")?)?)
}
