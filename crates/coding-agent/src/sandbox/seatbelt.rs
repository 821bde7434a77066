//! The sandbox on macOS: a Seatbelt profile, in which the last rule that matches wins.

use std::path::Path;

use crate::grant::Access;
use crate::sandbox::confinement::{Confinement, pinned_folders};

/// `file-write*` covers neither preferences, which a daemon writes, nor the two `fcntl`s that change a file which is
/// open for reading. Another process's environment is given out if either `process-info*` or the sysctl is allowed.
const BASE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(deny user-preference-write)
(deny system-fcntl (fcntl-command 80 110))
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|u?random|tty|ttys[0-9]+|ptmx|fd/[0-9]+|dtracehelper)$"))
(deny signal process-info*)
(allow signal process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-regex #"procargs"))
(deny lsopen appleevent-send job-creation)
"#;

const CLOSED_NETWORK: &str = r#"(deny network*)
(allow network-bind (local ip "*:*"))
(allow network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
(deny network-outbound (remote ip "localhost:53"))
(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.dnssd.service"))
"#;

fn profile(confinement: &Confinement) -> String {
    let places = &confinement.places;
    let quoted = |path: &Path| format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""));
    let subpath = |path: &Path| format!("(subpath {})", quoted(path));
    let mut profile = String::from(BASE);
    for (path, access) in places.iter().filter(|(path, access)| path.parent().is_some() || *access == Access::Write) {
        let path = subpath(path);
        profile += &match access {
            Access::None => format!("(deny file-read-data file-write* {path})\n"),
            Access::Read => format!("(allow file-read-data {path})\n(deny file-write* {path})\n"),
            Access::Write => format!("(allow file-read-data file-write* {path})\n"),
        };
    }
    for way in pinned_folders(places) {
        profile += &format!("(deny file-write-unlink (literal {}))\n", quoted(way));
    }
    if !confinement.network {
        profile += CLOSED_NETWORK;
        for path in places.with(Access::Write).map(subpath) {
            profile += &format!("(allow network* (local unix-socket {path}) (remote unix-socket {path}))\n");
        }
        profile +=
            "(deny network-outbound (remote unix-socket (path-regex #\"/(ssh-|tmux-|com\\.apple\\.launchd\\.)\")))\n";
    }
    profile
}

#[cfg(target_os = "macos")]
#[expect(unsafe_code, reason = "Seatbelt has only a C interface")]
pub(super) fn enter(confinement: &Confinement) -> Result<super::Enforcement, super::confinement::Refusal> {
    use std::ffi::{CStr, CString, c_char, c_int};

    use super::confinement::Refusal::Unenforceable;

    unsafe extern "C" {
        fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
    }
    let profile = CString::new(profile(confinement)).map_err(|error| Unenforceable(error.to_string()))?;
    let mut error = std::ptr::null_mut();
    // SAFETY: the profile is a C string, and on failure `error` is left null or set to another.
    unsafe {
        if sandbox_init(profile.as_ptr(), 0, &mut error) != 0 {
            let reason = if error.is_null() { c"no reason given" } else { CStr::from_ptr(error) };
            return Err(Unenforceable(format!("Seatbelt: {}", reason.to_string_lossy())));
        }
    }
    let gaps = vec!["A blocked connection fails without being named to the model.".into()];
    Ok(super::Enforcement { mechanisms: vec!["Seatbelt".into()], gaps, ..Default::default() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grant::Places;

    #[test]
    fn deeper_places_come_later_and_paths_stay_text() {
        let mut places = Places::default();
        places.add(Path::new("/w\")/.pi"), Access::Read);
        places.add(Path::new("/w\")"), Access::Write);
        let profile = profile(&Confinement { places, network: true, mounts: false });
        let expected = [
            r#"(allow file-read-data file-write* (subpath "/w\")"))"#,
            r#"(allow file-read-data (subpath "/w\")/.pi"))"#,
            r#"(deny file-write* (subpath "/w\")/.pi"))"#,
        ];
        assert_eq!(profile.strip_prefix(BASE).unwrap().lines().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn the_folders_above_a_hidden_place_cannot_be_renamed() {
        let mut places = Places::default();
        places.add(Path::new("/"), Access::Write);
        places.add(Path::new("/w/keys/one"), Access::None);
        let profile = profile(&Confinement { places, network: true, mounts: false });
        let expected = [
            r#"(allow file-read-data file-write* (subpath "/"))"#,
            r#"(deny file-read-data file-write* (subpath "/w/keys/one"))"#,
            r#"(deny file-write-unlink (literal "/w"))"#,
            r#"(deny file-write-unlink (literal "/w/keys"))"#,
        ];
        assert_eq!(profile.strip_prefix(BASE).unwrap().lines().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn the_ways_around_the_rules_for_files_and_processes_are_denied() {
        let profile = profile(&Confinement { places: Places::default(), network: true, mounts: false });
        for operation in ["user-preference-write", "system-fcntl", "sysctl-read"] {
            assert!(profile.contains(&format!("(deny {operation}")), "{operation}");
        }
    }
}
