//! Slash commands, from the keys to their effect.

use coding_agent::api::Command;
use coding_agent::config::SandboxMode;
use coding_agent::slash::COMMANDS;
use pirs_tui::commands;
use serde_json::json;
use testkit::Reply;

use crate::screen::{Screen, draw_at_every_small_size};

async fn after_an_edit() -> Screen {
    let screen = Screen::new().await;
    let write = |path| json!({"path": path, "content": "fresh\n"});
    let calls = Reply::call("write", write("a.txt")).and_call("write", write("b.txt"));
    screen.prompt("make two files", [calls, Reply::text("made")]).await;
    screen
}

#[tokio::test]
async fn every_command_runs_fits_any_size_and_cancels_quietly() {
    for command in COMMANDS {
        let mut screen = after_an_edit().await;
        screen.run(command.name, "").await;
        if let Some(dialog) = screen.dialog.as_deref_mut() {
            draw_at_every_small_size(dialog);
            screen.press("\x1b").await;
            assert_eq!(screen.said, "", "/{}", command.name);
        }
        assert_eq!(screen.said.starts_with("error"), command.name == "redo", "/{}: {}", command.name, screen.said);
    }
}

#[tokio::test]
async fn a_model_is_found_by_a_few_letters_and_saved_as_the_default() {
    let mut screen = Screen::new().await;
    screen.run("model", "").await;
    assert!(screen.shown().contains("› ● test/m "));
    screen.press("test/othr\x13").await;
    assert_eq!(screen.status().await.model.id, "other");
    assert_eq!(screen.saved("settings.json")["defaultModel"], "other");
}

#[tokio::test]
async fn cycling_goes_round_the_scoped_models() {
    let mut screen = Screen::new().await;
    screen.run("scoped-models", "test/m,test/*").await;
    for expected in ["other", "m"] {
        commands::cycle_model(screen.desk.clone(), true).await.unwrap();
        assert_eq!(screen.status().await.model.id, expected);
    }
}

#[tokio::test]
async fn the_scope_is_marked_and_ordered_by_keys_and_keeps_its_levels() {
    let mut screen = Screen::new().await;
    for (keys, saved) in [
        ("\x01", json!(["test/other:high", "test/m"])),
        ("\x10↓⇑", json!(["test/m", "test/other:high"])),
        ("\x10\x10", json!([])),
        ("\x01othr\x18", json!(["test/m"])),
    ] {
        screen.run("scoped-models", "test/other:high").await;
        screen.run("scoped-models", "").await;
        screen.press(&format!("{keys}\x13")).await;
        assert_eq!(screen.saved("settings.json")["enabledModels"], saved, "{keys:?}");
    }
}

#[tokio::test]
async fn a_thinking_level_is_saved_as_the_default() {
    let mut screen = Screen::new().await;
    screen.run("model", "test/other").await;
    screen.run("thinking", "").await;
    screen.press("low\x13").await;
    assert_eq!(screen.status().await.thinking.name(), "low");
    assert_eq!(screen.saved("settings.json")["defaultThinkingLevel"], "low");
}

#[tokio::test]
async fn the_tree_copies_all_of_an_entry() {
    let (mut screen, long) = (Screen::new().await, "word ".repeat(200) + "end");
    screen.prompt("one", [Reply::text(&long)]).await;
    screen.run("tree", "").await;
    screen.press("\x18").await;
    assert!(screen.said.starts_with(&long) && screen.shown().contains("Tree"));
}

#[tokio::test]
async fn login_hides_the_key_and_opens_the_first_session() {
    let mut screen = Screen::new().await;
    screen.desk.session = Err(coding_agent::Error::usage("there is no key", ""));
    screen.run("login", "").await;
    screen.press("\n").await;
    screen.press("secret").await;
    assert!(screen.shown().contains("> ••••••\n"));
    screen.press("\n").await;
    assert_eq!(screen.saved("auth.json")["test"]["key"], "secret");
    assert_eq!(screen.status().await.model.provider, "test");
}

#[tokio::test]
async fn resume_searches_answers_and_deletes_only_after_asking() {
    let mut screen = Screen::new().await;
    for (prompt, answer) in [("first", "walrus"), ("second", "otter"), ("third", "seal")] {
        screen.run("new", "").await;
        screen.prompt(prompt, [Reply::text(answer)]).await;
    }
    screen.run("resume", "").await;
    assert!(screen.shown().contains("›   second") && !screen.shown().contains("third"));
    screen.press("\x04").await;
    screen.press("n").await;
    screen.press("walr").await;
    screen.until_shown("walrus").await;
    screen.press("\n").await;
    assert_eq!(screen.status().await.title, "first");

    screen.run("resume", "otter").await;
    screen.press("\x04").await;
    screen.press("y").await;
    assert!(screen.shown().contains("nothing found"));
}

#[tokio::test]
async fn the_tree_labels_branches_and_gives_a_prompt_back() {
    let mut screen = Screen::new().await;
    screen.prompt("one", [Reply::text("1")]).await;
    screen.prompt("two", [Reply::text("2")]).await;
    screen.run("tree", "").await;
    screen.press("L").await;
    screen.press("good\n").await;
    screen.press("↑\n").await;
    screen.press("g").await;
    assert_eq!(screen.draft, "two");
    screen.prompt("again", [Reply::text("3")]).await;
    assert_eq!(screen.rig.server.last().user_texts(), ["one", "again"]);
    screen.run("tree", "").await;
    let expected = "\
── Tree 6/6 ────────────────────────────
 >
     you: one
     pi: 1
     ├ you: two
     │ pi: 2                       good
     ├ you: again
 › ● │ pi: 3
";
    assert_eq!(screen.shown()[..expected.len()], *expected);
}

#[tokio::test]
async fn a_fork_ends_before_the_chosen_prompt() {
    let mut screen = after_an_edit().await;
    let original = screen.status().await.id;
    screen.run("fork", "").await;
    screen.press("\n").await;
    assert_eq!(screen.draft, "make two files");
    assert_ne!(screen.status().await.id, original);
    assert_eq!(screen.session().subscribe().await.unwrap().0.messages, []);
}

#[tokio::test]
async fn undo_previews_first_and_redo_reverses_it() {
    let mut screen = after_an_edit().await;
    screen.run("undo", "").await;
    assert!(screen.shown().contains("a.txt: put back") && screen.rig.has("a.txt"));
    screen.press("b").await;
    assert!(!screen.rig.has("a.txt") && screen.draft == "make two files");
    screen.run("redo", "").await;
    assert!(screen.rig.has("a.txt"));
}

#[tokio::test]
async fn marking_a_file_as_reviewed_moves_to_the_next() {
    let mut screen = after_an_edit().await;
    screen.run("diff", "").await;
    screen.press("m").await;
    let shown = screen.shown();
    assert!(["1 of 2 reviewed", "✓ a.txt", "›   b.txt", "fresh"].iter().all(|text| shown.contains(text)), "{shown}");
}

#[tokio::test]
async fn a_setting_leaves_its_neighbours_alone() {
    let mut screen = Screen::new().await;
    screen.rig.settings(json!({"compaction": {"reserveTokens": 5000}}));
    screen.run("settings", "").await;
    screen.press("compaction\n").await;
    screen.press("↓\n").await;
    assert_eq!(screen.saved("settings.json")["compaction"], json!({"reserveTokens": 5000, "enabled": false}));
}

#[tokio::test]
async fn the_sandbox_changes_only_between_runs() {
    let mut screen = after_an_edit().await;
    screen.run("sandbox", "read-only").await;
    assert_eq!(screen.status().await.sandbox, SandboxMode::ReadOnly);
    screen.rig.server.says([Reply::text("never").hang()]);
    screen.session().send(Command::Prompt("go".into())).await.unwrap();
    screen.run("sandbox", "off").await;
    assert_eq!(screen.said, "error: the model is still at work");
}

#[tokio::test]
async fn an_export_can_be_imported() {
    let mut screen = after_an_edit().await;
    screen.run("export", "out.jsonl").await;
    screen.run("new", "").await;
    screen.run("import", "out.jsonl").await;
    screen.run("copy", "").await;
    assert_eq!(screen.said, "madeCopied the last answer");
}
