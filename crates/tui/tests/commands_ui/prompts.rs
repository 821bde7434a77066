//! The dialogs that the model's work brings up.

use coding_agent::api::{self, Answer, ApprovalRequest, Reach, Rule};
use pirs_tui::dialogs::{ApprovalDialog, ChoiceDialog, Dialog, QuestionDialog};
use tokio::sync::oneshot::{self, Receiver};

use crate::screen::{draw, draw_at_every_small_size, press};

fn approval(command: &str, patterns: &[&str]) -> (ApprovalDialog, Receiver<Answer>) {
    let request = ApprovalRequest {
        action: "use the network".into(),
        detail: command.into(),
        reason: "It is closed.".into(),
        rules: patterns.iter().map(|&rule| Rule::Command { pattern: rule.into(), reach: Reach::Network }).collect(),
        flag: String::new(),
    };
    let (reply, answer) = oneshot::channel();
    (ApprovalDialog::new(request, None, reply), answer)
}

#[test]
fn an_approval_shows_the_command_the_reason_and_the_rule() {
    let (mut dialog, mut answer) = approval("pip install x\x1b[2J", &["pip *"]);
    draw_at_every_small_size(&mut dialog);
    let expected = "\
── Allow this? ─────────────────────────
 The model asks to use the network
 pip install x␛[2J
 Why: It is closed.
 s and a allow: `pip *` with the
 network
 y once   s this session
 a always here   n no, say why   esc no
";
    assert_eq!(draw(&mut dialog, 40, 20), expected);
    press(&mut dialog, "a");
    assert_eq!(answer.try_recv(), Ok(Answer::Always));
}

#[test]
fn no_part_of_what_is_asked_hides_behind_a_control_character() {
    let (sly, whole) = ("rm x #\rls \x1b[1;2m", "rm x #␍ls ␛[1;2m");
    let question = api::Question { question: "Which?".into(), options: vec![sly.into()] };
    let dialogs: [&mut dyn Dialog; 3] = [
        &mut approval(sly, &[]).0,
        &mut ChoiceDialog::between("Accept?", sly, [("y yes", true)], oneshot::channel().0),
        &mut QuestionDialog::new(question, oneshot::channel().0),
    ];
    for dialog in dialogs {
        assert!(draw(dialog, 40, 20).contains(whole));
    }
}

#[test]
fn nothing_is_approved_unseen() {
    let (mut dialog, mut answer) = approval(&("true\n".repeat(30) + "the-last-line"), &[]);
    let mut seen = String::new();
    while !dialog.is_closed() {
        seen += &draw(&mut dialog, 40, 8);
        press(&mut dialog, "y");
    }
    assert!(seen.contains("the-last-line"));
    assert_eq!(answer.try_recv(), Ok(Answer::Once));
}

#[test]
fn without_rules_no_answer_lasts_and_a_refusal_takes_a_reason() {
    let (mut dialog, mut answer) = approval("curl x", &[]);
    draw(&mut dialog, 40, 20);
    press(&mut dialog, "sa\x19nuse yarn please\x17\n");
    assert_eq!(answer.try_recv(), Ok(Answer::No { reason: "use yarn".into() }));
}

#[test]
fn a_question_takes_a_digit_arrows_or_words() {
    for (keys, expected) in [("2", "blue"), ("↓↓↑\n", "red"), ("all 2\n", "all 2")] {
        let (reply, mut answer) = oneshot::channel();
        let question = api::Question { question: "Which?".into(), options: vec!["red".into(), "blue".into()] };
        let mut dialog = QuestionDialog::new(question, reply);
        draw_at_every_small_size(&mut dialog);
        press(&mut dialog, keys);
        assert_eq!(answer.try_recv().unwrap(), expected);
    }
}

#[test]
fn only_y_accepts_a_plan() {
    for (keys, expected) in [("y", true), ("\nn", false), ("\x1b", false)] {
        let (reply, mut answer) = oneshot::channel();
        press(&mut ChoiceDialog::about_plan(reply), keys);
        assert_eq!(answer.try_recv(), Ok(expected));
    }
}
