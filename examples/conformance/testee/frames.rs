use std::collections::BTreeMap;

use bytes::BytesMut;
use rocketmq_wire::code::{Language, RequestCode, Version};
use rocketmq_wire::frame::{Decoder, Encoding, Envelope, Flags, Format, Frame};
use serde_json::{Value, json};

use super::{Result, bytes, get};

pub fn decode(input: &Value) -> Result {
    let stream = bytes(input, "stream")?;
    let chunk = get::<Option<usize>>(input, "chunk")?.unwrap_or(stream.len());
    let mut decoder = Decoder::new();
    let mut buffer = BytesMut::new();
    let mut frames = Vec::new();
    for piece in stream.chunks(chunk.max(1)) {
        buffer.extend_from_slice(piece);
        while let Some(frame) = decoder.decode(&mut buffer)? {
            frames.push(describe(&frame));
        }
    }
    Ok(json!({ "frames": frames, "pending": buffer.len() }))
}

fn describe(frame: &Frame) -> Value {
    let language = frame.language();
    json!({
        "encoding": if frame.encoding() == Encoding::Json { "json" } else { "binary" },
        "code": frame.code(),
        "language": language.name().map_or(json!(language.code()), |name| json!(name)),
        "version": frame.version().0,
        "opaque": frame.opaque(),
        "flag": frame.flags().0,
        "remark": frame.remark(),
        "fields": frame.fields(),
        "body": hex::encode(frame.body()),
    })
}

pub fn encode(input: &Value) -> Result {
    let encoding = if input["encoding"] == "json" { Encoding::Json } else { Encoding::Binary };
    let language = match &input["language"] {
        Value::String(name) => Language::from_name(name),
        _ => Language::from_code(get(input, "language")?),
    };
    let format =
        Format::default().encoding(encoding).language(language).version(Version(get(input, "version")?));
    let mut envelope = with_fields(input, RequestCode(get(input, "code")?), format)?;
    envelope.opaque = get(input, "opaque")?;
    envelope.flags = Flags(get(input, "flag")?);
    envelope.remark = get::<Option<&str>>(input, "remark")?.unwrap_or_default().into();
    let mut out = BytesMut::new();
    envelope.encode(&(), &bytes(input, "body")?, &mut out)?;
    Ok(json!({ "frame": hex::encode(out) }))
}

/// An envelope with the input's `fields`.
pub fn with_fields(input: &Value, code: RequestCode, format: Format) -> Result<Envelope<'_>> {
    let fields: BTreeMap<&str, &str> = get(input, "fields")?;
    Ok(fields
        .into_iter()
        .fold(Envelope::request(code, format), |envelope, (key, value)| envelope.field(key, value)))
}
