//! pi says what it can enforce, and runs no command where that is nothing.

use testkit::Run;

use crate::setting::*;
use crate::stage::*;

/// Runs its arguments under a seccomp filter that answers Landlock's first system call, 444, with ENOSYS.
const WITHOUT_LANDLOCK: &str = "
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50026), (6, 0, 0, 0x7fff0000)]
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *step) for step in steps))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == prctl(22, 2, struct.pack('HP', len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
";

#[test]
fn doctor_names_the_mechanisms_and_their_limits() {
    in_each_setting(|setting, rig| {
        let report = Run::of(setting.command(rig, &[PI, "doctor"])).ok().out;
        assert_holds(&report, &["Landlock", "seccomp", "loopback only", &format!("writable: {}", rig.repo.display())]);
        assert_eq!(report.contains("enforced by: a mount namespace"), setting.has_mounts(), "{report}");
        assert_eq!(report.contains("sandbox.deny"), !setting.has_mounts(), "{report}");
        assert_holds(&Run::of(setting.command(rig, &[PI, "doctor", "--sandbox", "off"])).ok().out, &["sandbox: off"]);
    });
}

#[test]
fn without_landlock_commands_are_denied_and_file_tools_work() {
    in_each_setting(|setting, rig| {
        let command = |args: &[&str]| setting.command(rig, &[&["python3", "-c", WITHOUT_LANDLOCK, PI], args].concat());
        let report = Run::of(command(&["doctor"]));
        assert!(report.code == 1 && report.out.contains("not enforced on commands: Landlock"), "{report:?}");
        let pi = Session::start(rig, command(&["-p", "go"]));
        assert_holds(&pi.bash("touch made"), &["Denied", "cannot be enforced"]);
        assert_holds(&pi.job("touch made"), &["Denied"]);
        assert_holds(&pi.write("written"), &["Created"]);
        assert_holds(&pi.finish().err, &["--allow-command"]);
        assert!(!rig.has("made"));
    });
}

#[test]
fn a_pi_inside_the_sandbox_knows_that_it_cannot_make_another() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        assert_holds(&pi.fails("$PI doctor --agent-dir $TMPDIR/inner"), &["Each command needs approval"]);
        pi.finish();
    });
}
