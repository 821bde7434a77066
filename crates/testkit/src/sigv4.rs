//! Verifies AWS Signature Version 4 from its specification, with no code of the signer's.

use aws_lc_rs::{digest, hmac};

use crate::Posted;

/// Panics unless `secret` signed this very request. Returns `key id/region/service`.
pub fn verify(request: &Posted, secret: &str) -> String {
    let header = |name: &str| request.header(name).unwrap_or_else(|| panic!("no header {name}"));
    let parts = header("authorization").strip_prefix("AWS4-HMAC-SHA256 ").expect("a SigV4 authorization");
    let part = |name: &str| parts.split(',').find_map(|part| part.trim().strip_prefix(name)).expect(name);
    let (id, scope) = part("Credential=").split_once('/').expect("a scope");
    let (names, time) = (part("SignedHeaders="), header("x-amz-date"));
    assert!(names.split(';').is_sorted());
    for name in ["host", "content-type", "x-amz-date", "x-amz-security-token"] {
        assert!(
            request.header(name).is_none() || names.split(';').any(|signed| signed == name),
            "{name} is not signed"
        );
    }
    let headers: String = names.split(';').map(|name| format!("{name}:{}\n", header(name).trim())).collect();
    // Every service but S3 encodes the path a second time.
    let encode = |byte: u8| match byte {
        b'/' | b'-' | b'_' | b'.' | b'~' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let path: String = request.target().bytes().map(encode).collect();
    let canonical = format!("POST\n{path}\n\n{headers}\n{names}\n{}", hash(&request.body));
    assert_eq!(part("Signature="), signature(secret, scope, time, &canonical), "{canonical}");
    let [date, region, service, "aws4_request"] = scope.split('/').collect::<Vec<_>>()[..] else { panic!("{scope}") };
    assert!(time.starts_with(date));
    format!("{id}/{region}/{service}")
}

fn signature(secret: &str, scope: &str, time: &str, canonical: &str) -> String {
    let to_sign = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hash(canonical.as_bytes()));
    let step = |key: Vec<u8>, text: &str| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().into()
    };
    hex(&scope.split('/').chain([to_sign.as_str()]).fold(format!("AWS4{secret}").into(), step))
}

fn hash(bytes: &[u8]) -> String {
    hex(digest::digest(&digest::SHA256, bytes).as_ref())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
