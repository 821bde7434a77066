//! The completions in a real fish.

use testkit::Run;

use crate::installed;
use crate::stage;

#[test]
fn fish_completes_subcommands_flags_and_values() {
    let rig = stage::rig();
    rig.put("pi.fish", rig.run(&["completions", "fish"]).ok().out);
    for (typed, offered) in [
        ("pi doc", "doctor"),
        ("pi --sandbox r", "read-only"),
        ("pi --model x auth logo", "logout"),
        ("pi -p hello --no-sk", "--no-skills"),
        ("pi mcp add --exposure de", "deferred"),
        ("pi completions z", "zsh"),
    ] {
        let line = format!("source pi.fish; complete -C '{typed}'");
        let run = Run::of(&mut rig.program(&installed("conda/bin/fish"), &["--no-config", "-c", &line])).ok();
        assert_eq!(run.out.split_whitespace().next(), Some(offered), "{typed}");
    }
}
