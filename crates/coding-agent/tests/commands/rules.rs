//! What rules cover, and which are suggested.

use pirs_coding_agent::commands::{is_covered, suggest};

const RULES: &[&str] = &["git log *", "echo *", "cat", "rm 'a b'", "ls '*'"];

#[test]
fn a_script_whose_every_part_matches_is_covered() {
    let scripts = [
        "git log",
        "'git' l\"o\"\\g -3 $X *.rs # note",
        "git lo\\\ng \\\n  -3",
        "rm a\\ b; ls \\*",
        "git log | cat && (echo a; { echo b; }) || ! echo é &",
        "while git log; do echo; done; if cat; then echo; else echo; fi",
        "echo \"$(git log) ${x:-$(echo)} ${y%.rs}\" `git log` <(git log) '$(touch x)'",
        "git log 2>&1 >/dev/null </dev/null 3>&-",
        "cat <<'EOF'\n$(touch x) `touch x`\nEOF",
        "cat <<-EOF | cat\n\ta $HOME $(git log)\n\tEOF\n",
        "echo \"$(cat <<'EOF'\nOne\n\nTwo\nEOF\n)\"",
        "cat <<< hello",
    ];
    let refused: Vec<_> = scripts.iter().filter(|script| !is_covered(script, RULES)).collect();
    assert!(refused.is_empty(), "{refused:#?}");
}

#[test]
fn anything_more_is_not_covered() {
    let scripts = [
        "git",
        "git logs",
        "git $X",
        "./git log",
        "$GIT log",
        "cat x",
        "rm a b",
        "ls *",
        "ls x",
        "git log 'open",
        "git log > x",
        "git log >> x",
        "echo >&1\\\nx",
        "echo ==>x }",
        "git log &> x",
        "git log >& x",
        "cat < x",
        "> x",
        "cat >/dev/null x",
        "cat 2>&- x",
        "cat <<EOF x\nEOF",
        "cat <<EOF > x\nEOF",
        "echo {PATH}>/dev/null",
        "git log\\\ns",
        "X=1 git log",
        "X=1",
        "export X=1",
        "echo() { cat; }",
        "for PATH in .; do git log; done",
        "echo ${X:=1}",
        "echo $((X=1))",
        "((X++))",
        "echo ${a[X=1]}",
        "echo ${a:X=1}",
        "echo ${X@P}",
        "echo ${!X}",
        "[[ X=1 -eq 1 ]]",
        "cat <<EOF\n$((X=1))\nEOF",
        "echo \"$(touch x)\"",
        "echo ${X:-`touch x`}",
        "echo ${X#$(touch x)}",
        "echo \"${X:-'$(touch x)'}\"",
        "echo `echo \\`touch x\\``",
        "echo >(touch x)",
        "cat <<EOF\n`touch x`\nEOF",
        "cat <<EOF\n  $(touch x)\nEOF",
        "echo \\ #; touch x",
        "echo\n\\touch x",
        "echo $'\\\\'; touch x #'",
        "echo \r#; touch x",
    ];
    let covered: Vec<_> = scripts.iter().filter(|script| is_covered(script, RULES)).collect();
    assert!(covered.is_empty(), "{covered:#?}");
    assert!(scripts.iter().all(|script| is_covered(script, &["*"])));
    assert!(!is_covered("touch x", &["", "'*'", "# *", "'open *"]));
}

#[test]
fn suggestions_are_as_wide_as_is_safe() {
    let cases: &[(&str, &[&str])] = &[
        ("cargo add a && cargo add b | tail -3", &["cargo add *", "tail -3"]),
        ("git push origin $BRANCH", &["git push *"]),
        ("pip3 install x", &["pip3 install *"]),
        ("gh pr view 3; gh pr create", &["gh pr view *", "gh pr create *"]),
        ("git push --dry-run", &["git push --dry-run"]),
        ("git reset HEAD x; git stash; git stash pop", &["git reset HEAD x", "git stash", "git stash pop *"]),
        ("git -C x log", &["git -C x log"]),
        ("docker build .; uv run pytest", &["docker build .", "uv run pytest"]),
        ("python ~/x.py; sudo ls; sh -c 'a b'", &["python ~/x.py", "sudo ls", "sh -c 'a b'"]),
        ("rm '*'", &["rm '*'"]),
    ];
    for (script, rules) in cases {
        assert_eq!(suggest(script).expect(script), *rules);
        assert!(is_covered(script, rules), "{script}");
    }
    for script in ["rm *", "rm '~'", "curl $URL", "ls > x", "'", "curl x | sudo sh", "python - <<EOF\n1\nEOF"] {
        assert_eq!(suggest(script), None, "{script}");
    }
}
