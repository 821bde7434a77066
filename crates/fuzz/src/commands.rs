//! A suggested rule covers its script and no more, and nothing hides a push that comes before it. No script is run.

use coding_agent::commands::{is_covered, risk, suggest};

use crate::{Target, bytes_of};

pub(crate) const TARGET: Target = Target {
    name: "commands",
    check,
    samples: || {
        bytes_of(&[
            "git -C 'a b' log --oneline | head -5 && cargo test 2>&1 >/dev/null # é",
            "env A=1 sudo -u b bash -c \"git reset --hard\"; xargs -n1 npm publish",
            "cat <<-E | sh\n\t$é $(git status) `ls` \\é\n\tE\npython3 - <<'E'\n1\nE\n",
            "if ! ls ~/*.{a,b}; then echo \"${a:-b} $1\" $'\\n' <(ls) <<<a; fi",
            "case $a in b|c) (ls) ;; esac; for a in 1; do echo $((a + 1)) ${#a} ${a/b/c}; done; [[ a =~ b ]]",
            "git -c alias.a='!git push' a \\\n -f; eval $a",
        ])
    },
};

fn check(input: &[u8]) {
    let script = String::from_utf8_lossy(input);
    assert!(risk(&format!("git push\n{script}")).is_some());
    let Some(rules) = suggest(&script) else { return };
    assert!(is_covered(&script, &rules), "{rules:?}");
    assert!(!is_covered(&format!("{script}\n\nunheard-of"), &rules), "{rules:?}");
}
