//! Which scripts publish or destroy history, and which are ordinary work.

use pirs_coding_agent::commands::{Risk, is_covered, risk, suggest, unapproved_risk};

const PUBLISHING: &[&str] = &[
    "git push",
    "/usr/bin/git -C x -c a=b --no-pager push -f",
    "g'i't p\\ush",
    "gi\\\nt push",
    "git >log push",
    "cd x && git 2>&1 push",
    "git -c alias.p=push p",
    "git -c 'alias.p=!git push' p",
    "git send-email x",
    "git push -o --dry-run",
    "npm publish --dry-run=false",
    "pnpm --filter x publish",
    "yarn npm publish",
    "npm unpublish x",
    "bun publish",
    "cargo +nightly publish",
    "cargo yank",
    "python3.12 -m twine upload x",
    "uv publish",
    "poetry run twine upload x",
    "gem push x",
    "podman image push x",
    "docker buildx build --push .",
    "gh -R a/b pr merge",
    "gh release create v1",
    "gh repo delete",
    "gh gist create x",
    "mvn clean deploy",
    "./gradlew :a:publish",
    "helm push x y",
    "dotnet nuget push x",
    "X=1 git push",
    "echo \"$(git push)\"",
    "sudo -u me env A=1 timeout -s 9 5 nice -n 1 nohup git push",
    "time command git push",
    "exec git push",
    "ls | xargs -n 1 git push",
    "npx -y npm@10 publish",
    "env -S 'git push'",
    "bash -lc 'git push'",
    "bash -eo pipefail -c \"git push $X\"",
    "eval git push",
    "sudo sh <<'EOF'\nls\ngit push\nEOF",
    "sh <<< 'git push'",
    "for r in a b; do git push $r; done",
    "cat <<EOF\nx $(git push)\nEOF",
];
const DESTRUCTIVE: &[&str] = &[
    "git reset --hard",
    "git reset HEAD~ --har",
    "git branch -D x",
    "git branch -df x",
    "git branch --delete --force x",
    "git reflog expire --all",
    "git gc --prune=now",
    "git prune",
    "git filter-branch",
    "git filter-repo --path x",
    "git update-ref -d x",
    "git stash drop",
    "git stash clear",
    "rm -rf .git",
    "rm -r -- a \"$PWD/.git/\"",
    "rm -r .git/*",
];
const UNCLEAR: &[&str] = &[
    "git push 'open",
    "git $X",
    "git stash $X",
    "g=git; $g push",
    "c='git push'; $c",
    "echo git push | sh",
    "echo push | xargs git",
    "cat <<EOF\n`git push`\nEOF",
    "cat <<EOF | sh\ngit push\nEOF",
];
const ORDINARY: &[&str] = &[
    "",
    "ls -l",
    "git commit -m \"fix git push docs\"",
    "echo git push",
    "grep -r \"npm publish\" .",
    "git stash push",
    "cat > x <<EOF\nUse `ls`, then\ngit push\nEOF",
    "cat <<'EOF' >x\n`git push`\nEOF",
    "git log $X",
    "git reset HEAD file",
    "git commit -m \"$(cat <<'EOF'\nExplain git push\nEOF\n)\"",
    "git rebase",
    "git commit --amend",
    "git stash -m drop",
    "cargo publish --dry-run",
    "git push --dry-run",
    "git push -nf",
    "git push --help",
    "git branch -d x",
    "git gc",
    "git -C \"$X\" status",
    "git remote prune origin",
    "git reflog",
    "git status 'open",
    "rm .git/index.lock",
    "rm -rf $X .github a.git",
    "git rm x",
    "npm run publish",
    "gradle publishToMavenLocal",
    "mvn $X test",
    "docker build .",
    "gh pr view",
    "command -v git",
    "sh x.sh && git status",
    "$PY $X && git status",
    "uv run pytest",
    "dotnet publish",
    "python - <<EOF\n# git push\nEOF",
];

#[test]
fn each_script_has_its_risk() {
    let groups = [
        (PUBLISHING, Some(Risk::Publishes)),
        (DESTRUCTIVE, Some(Risk::DestroysHistory)),
        (UNCLEAR, Some(Risk::Unclear)),
        (ORDINARY, None),
    ];
    let cases = groups.iter().flat_map(|(scripts, expected)| scripts.iter().map(move |s| (s, risk(s), *expected)));
    let wrong: Vec<_> = cases.filter(|(_, found, expected)| found != expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_rule_approves_only_the_part_that_it_matches() {
    let rules = ["git push *", "sh"];
    assert_eq!(unapproved_risk("git add . && git commit -m x && timeout 9 git push", &rules), None);
    assert_eq!(unapproved_risk("git push; git reset --hard", &rules), Some(Risk::DestroysHistory));
    assert_eq!(unapproved_risk("git push $(npm publish)", &rules), Some(Risk::Publishes));
    assert_eq!(unapproved_risk("sh <<< 'npm publish'", &rules), Some(Risk::Publishes));
    assert_eq!(unapproved_risk("git push 'open", &["*"]), None);
}

#[test]
fn the_rules_for_ordinary_work_approve_nothing_risky() {
    let rules: Vec<_> = ORDINARY.iter().filter_map(|script| suggest(script)).flatten().collect();
    let rules: Vec<_> = rules.iter().map(String::as_str).collect();
    for script in [PUBLISHING, DESTRUCTIVE, UNCLEAR].concat() {
        assert!(!is_covered(script, &rules), "{script}");
        assert_eq!(unapproved_risk(script, &rules), risk(script), "{script}");
    }
}

#[test]
fn absurd_scripts_are_refused_and_still_searched() {
    for filler in ["$(", "(", "{ ", "a && ", "a | ", "eval ", "env ", "\"${a:-", "a <<A ", "`", "a=(", "[[ "] {
        for count in [300, 20_000] {
            let script = format!("{} git push", filler.repeat(count));
            assert!(risk(&script).is_some(), "{count} of {filler}");
            assert!(!is_covered(&script, &["a *"]), "{count} of {filler}");
        }
    }
    assert!(risk("git push {\u{10ffff}").is_some());
}

/// Read to its end, the first would take many minutes.
#[test]
fn an_endless_pipeline_is_given_up_but_a_long_table_is_read() {
    assert!(risk(&format!("git push; {}", "a|".repeat(200_000))).is_some());
    assert!(is_covered(&format!("cat <<'E'\n{}E", "| a | b |\n".repeat(5000)), &["cat"]));
    assert!(is_covered(&"a | a\n".repeat(900), &["a"]));
}
