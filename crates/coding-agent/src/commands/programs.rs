//! All that is known about particular programs.

use super::word::{Word, lists};

/// Names, options and subcommands are separated by spaces; [`super::arguments`] explains the patterns.
pub(super) struct Program {
    pub names: &'static str,
    pub kind: Kind,
    /// The options that take the next word as their value.
    pub valued: &'static str,
    /// The leading operands after which the rest is another command. `_` is any one word.
    pub wraps: &'static [&'static str],
    pub publishes: &'static [&'static str],
    pub destroys_history: &'static [&'static str],
    /// Subcommands that do whatever their arguments say, and so get no wildcard.
    pub open_ended: &'static str,
}

#[derive(PartialEq, Clone, Copy)]
pub(super) enum Kind {
    Plain,
    HasSubcommands,
    Shell,
    /// Runs code, other than a shell's, from its input.
    Interpreter,
    /// Joins its arguments into a script.
    Eval,
}

const PLAIN: Program = Program {
    names: "",
    kind: Kind::Plain,
    valued: "",
    wraps: &[],
    publishes: &[],
    destroys_history: &[],
    open_ended: "",
};
const TOOL: Program = Program { kind: Kind::HasSubcommands, ..PLAIN };
const WRAPPER: Program = Program { wraps: &[""], ..PLAIN };

#[rustfmt::skip]
pub(super) const PROGRAMS: &[Program] = &[
    Program {
        names: "git",
        valued: "-C -c -m -o --git-dir --work-tree --namespace --config-env --push-option",
        wraps: &["bisect run", "submodule foreach"],
        publishes: &["push !--dry-run|-n", "push --no-dry-run", "send-email !--dry-run", "subtree push"],
        destroys_history: &[
            "reset --hard", "branch -D", "branch -d|--delete -f|--force", "reflog expire|delete|drop !--dry-run|-n",
            "gc --prune !--prune=never", "prune !--dry-run|-n", "filter-branch", "filter-repo !--analyze|--dry-run",
            "update-ref -d", "stash drop|clear",
        ],
        open_ended: "config rebase difftool",
        ..TOOL
    },
    Program {
        names: "rm",
        destroys_history: &["... .git|*/.git|*.git/objects|*.git/refs|*.git/logs"],
        ..PLAIN
    },
    Program {
        names: "npm pnpm yarn bun",
        valued: "-C -F -w --prefix --dir --cwd --filter --workspace --registry --userconfig --loglevel --tag --otp",
        wraps: &["exec", "dlx", "x"],
        publishes: &[
            "publish|unpublish !--dry-run", "npm publish !--dry-run", "workspace ... publish !--dry-run",
        ],
        ..TOOL
    },
    Program { names: "cargo", valued: "-C -Z --config --color", publishes: &["publish !--dry-run|-n", "yank"], ..TOOL },
    Program { names: "twine", publishes: &["upload"], ..TOOL },
    Program {
        names: "uv poetry",
        valued: "-C -P -p --directory --project --python --with --extra --group",
        wraps: &["run", "tool run"],
        publishes: &["publish !--dry-run"],
        ..TOOL
    },
    Program { names: "gem", publishes: &["push|yank"], ..TOOL },
    Program {
        names: "docker podman",
        valued: "-H -c -f -l -p --host --context --config --file --log-level --connection --builder",
        publishes: &["push", "image|manifest|compose push", "build|buildx|builder|image|compose --push"],
        open_ended: "run exec container",
        ..TOOL
    },
    Program {
        names: "gh",
        valued: "-R --repo",
        publishes: &["release|gist create|new", "pr create|new|merge !--dry-run", "repo create|new|delete"],
        open_ended: "api alias",
        ..TOOL
    },
    Program { names: "mvn mvnw", valued: "-f -pl -P", publishes: &["... deploy|deploy:*|release:perform"], ..PLAIN },
    Program {
        names: "gradle gradlew",
        valued: "-p -x --exclude-task --task --tests",
        publishes: &["... publish|*:publish|publishPlugins|publishAll*|publishToSonatype !--dry-run|-m"],
        ..PLAIN
    },
    Program { names: "helm", valued: "-n --namespace --kube-context", publishes: &["push"], ..TOOL },
    Program { names: "dotnet", publishes: &["nuget push"], ..TOOL },
    Program { names: "bundle", wraps: &["exec"], ..TOOL },
    Program { names: "pipx conda rustup", open_ended: "run", ..TOOL },
    Program { names: "pip go apt apt-get brew dnf composer terraform", ..TOOL },

    Program { names: "sh bash zsh dash ksh ash", kind: Kind::Shell, valued: "-o -O +o +O --rcfile", ..PLAIN },
    Program { names: "eval", kind: Kind::Eval, ..PLAIN },
    Program { names: "python", kind: Kind::Interpreter, valued: "-W -X", ..PLAIN },
    Program { names: "node ruby perl php", kind: Kind::Interpreter, ..PLAIN },

    Program { names: "nohup command builtin setsid coproc", ..WRAPPER },
    Program { names: "env", valued: "-u -C --unset --chdir", ..WRAPPER },
    Program { names: "sudo doas", valued: "-u -g -h -p -C -D -R -T -U --user --group --chdir", ..WRAPPER },
    Program { names: "timeout", valued: "-k -s --kill-after --signal", wraps: &["_"], ..PLAIN },
    Program { names: "xargs", valued: "-a -d -E -I -L -n -P -s --max-args --max-procs --delimiter", ..WRAPPER },
    Program { names: "exec", valued: "-a", ..WRAPPER },
    Program { names: "time", valued: "-f -o --format --output", ..WRAPPER },
    Program { names: "nice", valued: "-n --adjustment", ..WRAPPER },
    Program { names: "stdbuf", valued: "-i -o -e", ..WRAPPER },
    Program { names: "npx bunx uvx", valued: "-p --package --from --with", ..WRAPPER },
];

impl Program {
    pub(super) fn named(word: &Word) -> Option<&'static Self> {
        let name = word.program();
        PROGRAMS.iter().find(|program| lists(program.names, name))
    }

    pub(super) fn hazards(&self) -> impl Iterator<Item = &'static str> {
        self.publishes.iter().chain(self.destroys_history).copied()
    }
}
