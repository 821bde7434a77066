//! `run_process`, `python`, and the checks that the host runs.

use std::time::Duration;

use coding_agent::grant::{ExecutionPolicy, WorkerGrant};
use coding_agent::tools::process::RunProcess;
use coding_agent::tools::python::Python;
use serde_json::json;

use crate::crew::*;

#[tokio::test]
async fn run_process_starts_only_what_is_listed_with_no_shell_and_few_variables() {
    let crew = Crew::new();
    crew.user("cp /bin/true own");
    let own = crew.rig.repo.join("own").display().to_string();
    let execution = ExecutionPolicy {
        allowed_executables: ["echo", "env", "seq", "touch", "./own", &own].map(Into::into).into(),
        allowed_environment_variables: vec!["CARGO_PKG_NAME".into()],
        max_output_bytes: Some(3000),
    };
    let shell = crew.shell(&crew.worker(&WorkerGrant { execution, read_only: true, ..WorkerGrant::default() }, None));
    let root = crew.shell(&crew.root);
    let tool = RunProcess::new(shell.clone());
    let run = |executable: &str, args: &[&str]| call(&tool, json!({"executable": executable, "args": args}));

    assert_eq!(run("echo", &["$HOME; *", "a  b"]).await.unwrap(), "$HOME; * a  b\n");
    let variables = run("env", &[]).await.unwrap();
    assert!(variables.contains("CARGO_PKG_NAME=") && !variables.contains("CARGO_PKG_VERSION"), "{variables}");
    let long = run("seq", &["100000"]).await.unwrap();
    assert!(long.len() <= 3000 && long.ends_with("\n100000\n"));
    assert!(run("touch", &["new"]).await.unwrap_err().contains("status 1"));
    for (executable, cause) in
        [("sh", "not on the list"), ("/bin/echo", "not on the list"), ("./own", "can write"), (&own, "can write")]
    {
        assert!(run(executable, &[]).await.unwrap_err().contains(cause), "{executable}");
    }
    assert!(call(&RunProcess::new(root), json!({"executable": "echo"})).await.unwrap_err().contains("No program"));
    shell.close().await;
}

#[tokio::test]
async fn python_runs_in_the_sandbox_with_a_time_limit() {
    let crew = Crew::new();
    let shell = crew.shell(&crew.root);
    let tool = Python::new(shell.clone());
    let run = |code: String| call(&tool, json!({ "code": code }));

    assert_eq!(run("print(open('src/b').read() * 2, end='')".into()).await.unwrap(), "b\nb\n");
    assert_eq!(run(format!("print(len('{}'))", "x".repeat(200_000))).await.unwrap(), "200000\n");
    assert!(run("open('../outside', 'w')".into()).await.unwrap_err().contains("Traceback"));
    let late = call(&tool, json!({"code": "import signal; signal.pause()", "timeout": 0.1})).await.unwrap_err();
    assert!(late.contains("timed out") && !late.contains("background"), "{late}");
    shell.close().await;
}

#[tokio::test]
async fn a_check_tells_how_it_ended_and_only_a_models_needs_permission() {
    let crew = Crew::new();
    let shell = crew.shell(&crew.root);
    let own = shell.clone();
    let failed = tokio::spawn(async move { check(&own, "seq 100000; exit 3").await }).await.unwrap();
    assert_eq!((failed.passed, failed.status), (false, Some(3)));
    assert!(failed.output.len() <= 4096 && failed.output.ends_with("100000\n\nThe command exited with status 3."));
    assert!(!check(&shell, "touch ../outside").await.passed);

    let late = shell.check("sleep 600", true, Duration::from_millis(50), &Default::default()).await;
    assert!(late.status.is_none() && late.output.contains("timed out"));
    let models = shell.check("git reset --hard", false, Duration::from_secs(30), &Default::default()).await;
    assert!(!models.passed && models.output.contains("needs approval"), "{models:?}");
    assert!(check(&shell, "git reset --hard").await.passed);
    shell.close().await;
}
