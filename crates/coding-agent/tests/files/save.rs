//! What `write` and `edit` keep of a file besides its bytes, and how they fail.

use std::os::unix::fs::{MetadataExt, chown};

use rustix::fs::{XattrFlags, getxattr, setxattr};
use rustix::process::geteuid;
#[cfg(target_os = "linux")]
use serde_json::json;

use crate::project::{Project, assert_refused};

const NOBODY: u32 = 65534;

#[test]
fn symbolic_links_stay_links() {
    let project = Project::with("deep/real", "old");
    project.shell(
        "mkdir deep/sub; ln -s deep/real link; ln -s ../real deep/sub/up; ln -s deep/sub via; ln -s new dangling",
    );
    for (link, real) in [("link", "deep/real"), ("via/up", "deep/real"), ("dangling", "new")] {
        project.write(link, link).unwrap();
        assert!(project.path(link).is_symlink());
        assert_eq!(project.bytes(real), link.as_bytes());
    }
}

#[test]
fn hard_links_stay_linked() {
    let project = Project::with("f", "old");
    project.shell("ln f twin");
    project.write("f", "much longer").unwrap();
    assert_eq!(project.bytes("twin"), b"much longer");
    project.edit("f", &[("much ", "")]).unwrap();
    assert_eq!(project.bytes("twin"), b"longer");
}

#[test]
fn a_save_by_rename_keeps_mode_owner_and_attributes() {
    let project = Project::with("f", "old");
    let path = project.path("f");
    if geteuid().is_root() {
        chown(&path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
    project.shell("chmod 4751 f");
    setxattr(&path, "user.note", b"kept", XattrFlags::empty()).unwrap();
    let before = path.metadata().unwrap();
    project.edit("f", &[("old", "new")]).unwrap();

    let after = path.metadata().unwrap();
    assert_ne!(after.ino(), before.ino());
    assert_eq!((after.mode(), after.uid(), after.gid()), (before.mode(), before.uid(), before.gid()));
    let mut note = [0; 4];
    getxattr(&path, "user.note", &mut note).unwrap();
    assert_eq!(&note, b"kept");
}

#[test]
fn a_read_only_file_is_refused() {
    let project = Project::with("f", "old");
    project.shell("chmod 444 f");
    assert_refused(project.write("f", "new"), "read-only");
    assert_refused(project.edit("f", &[("old", "new")]), "read-only");
    assert_eq!(project.bytes("f"), b"old");
}

/// Runs `body` in a copy of the calling test: without root's powers, and after the shell commands in `limits`.
#[cfg(target_os = "linux")]
fn confined(limits: &str, body: fn()) {
    use std::os::unix::process::CommandExt;

    if std::env::var_os("PI_TEST_CONFINED").is_some() {
        return body();
    }
    let mut shell = std::process::Command::new("sh");
    // Handed over as an open file, since the other user may have no way to the binary's folder.
    shell.stdin(std::fs::File::open(std::env::current_exe().unwrap()).unwrap());
    shell.args(["-ec", &format!("{limits}\nexec /proc/self/fd/0 --exact $0"), std::thread::current().name().unwrap()]);
    if geteuid().is_root() {
        shell.uid(NOBODY).gid(NOBODY).env_remove("TMPDIR");
    }
    let output = shell.env("PI_TEST_CONFINED", "1").current_dir("/").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_new_file_respects_the_umask() {
    confined("umask 027", || {
        let project = Project::new();
        project.write("f", "x").unwrap();
        assert_eq!(project.path("f").metadata().unwrap().mode() & 0o777, 0o640);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn running_out_of_room_leaves_everything_as_it_was() {
    confined("trap '' XFSZ; ulimit -f 8", || {
        let project = Project::with("plain", "old");
        project.shell("cp plain linked; ln linked twin");
        for name in ["plain", "linked", "new"] {
            assert_refused(project.write(name, &"x".repeat(100_000)), "File too large");
        }
        assert_eq!([project.bytes("plain"), project.bytes("linked")], [b"old"; 2]);
        assert_eq!(project.call("ls", json!({})).unwrap(), "linked\nplain\ntwin");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_in_a_closed_folder_is_saved_in_place() {
    confined("", || {
        let project = Project::with("closed/f", "old");
        project.shell("chmod 555 closed");
        project.write("closed/f", "newer").unwrap();
        assert_eq!(project.bytes("closed/f"), b"newer");

        project.shell("chmod 0 closed");
        let found = project.call("grep", json!({ "pattern": "newer" }));
        project.shell("chmod 755 closed");
        assert_eq!(found.unwrap(), "[Skipped closed: permission denied.]\nNo matches.");
    });
}
