//! Reads a WWW-Authenticate header (RFC 9110, 11).

/// The first value under this name, in any of the header's challenges.
pub(in crate::mcp) fn parameter(header: &str, name: &str) -> Option<String> {
    let mut rest = header;
    loop {
        let (before, after) = rest.split_once('=')?;
        let found;
        (found, rest) = value(after.trim_start());
        if before.trim_end().rsplit([' ', '\t', ',']).next().is_some_and(|key| key.eq_ignore_ascii_case(name)) {
            return Some(found);
        }
    }
}

/// The token or quoted string at the start, and what follows it.
fn value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (token, rest) = text.split_once([',', ' ', '\t']).unwrap_or((text, ""));
        return (token.into(), rest);
    };
    let (mut value, mut chars) = (String::new(), quoted.chars());
    while let Some(next) = chars.next().filter(|next| *next != '"') {
        value.extend(if next == '\\' { chars.next() } else { Some(next) });
    }
    (value, chars.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_found_in_every_form_and_never_inside_another() {
        for (header, scope) in [
            (r#"Bearer scope="a b""#, Some("a b")),
            (r#"Bearer realm=x,scope=a,error=y"#, Some("a")),
            (r#"Bearer Scope = "a""#, Some("a")),
            (r#"Bearer error_description="say \"no\", scope=b", scope="\a""#, Some("a")),
            (r#"Negotiate YQ==, Bearer scope="a""#, Some("a")),
            (r#"Bearer error_description="it lacks scope=b", old_scope=c"#, None),
        ] {
            assert_eq!(parameter(header, "scope").as_deref(), scope, "{header}");
        }
    }
}
