//! The arguments of commands.

use super::*;

const MODELS: [&str; 4] = ["far/omni", "far/mini-high", "near/mini", "auto"];

fn typing(text: &str) -> User {
    let mut user = User::new();
    user.editor.set_argument_leads(["model", "mcp", "mcp login"].map(Into::into).into());
    user.editor.set_phrase_leads(vec!["ship".into()]);
    user.types(text);
    user
}

impl User {
    /// `asked` is the lead, and any phrase after a colon.
    fn is_given(&mut self, asked: &str, values: &[&str]) -> &mut Self {
        let request = self.editor.take_argument_request().expect("a request");
        assert_eq!([Some(request.lead), request.phrase].into_iter().flatten().collect::<Vec<_>>().join(":"), asked);
        request.reply.send(values.iter().map(|&value| (value.into(), String::new())).collect()).unwrap();
        self.screen(60, 20);
        self
    }
}

#[test]
fn the_values_are_asked_for_once_and_narrowed_as_the_word_grows() {
    let mut user = typing("/model");
    assert!(user.editor.take_argument_request().is_none());
    user.types(" m").is_given("model", &MODELS).types("ni");
    user.sees(&["> /model mni|", "→ far/omni", "  far/mini-high", "  near/mini"]);
    user.presses("back back").types("ini").sees(&["> /model mini|", "→ near/mini", "  far/mini-high"]);
    assert!(user.editor.take_argument_request().is_none());
    user.presses("down tab").sees(&["> /model far/mini-high |"]);
}

#[test]
fn enter_completes_a_part_and_sends_the_rest_as_typed() {
    for (typed, handled, text) in [
        ("/model om", Handled::Yes, "/model far/omni "),
        ("/model OM", Handled::Yes, "/model far/omni "),
        ("/model ", Handled::Submit, "/model "),
        ("/model mini", Handled::Submit, "/model mini"),
        ("/model MINI", Handled::Submit, "/model MINI"),
        ("/model auto", Handled::Submit, "/model auto"),
        ("/model omni:high", Handled::Submit, "/model omni:high"),
    ] {
        let mut user = typing(typed);
        assert_eq!((user.is_given("model", &MODELS).enter(), user.text()), (handled, text.into()));
    }
    let mut user = typing("/model ");
    user.is_given("model", &MODELS).presses("down enter").sees(&["> /model far/mini-high |"]);
    typing("/model ").is_given("model", &MODELS).presses("down up enter").sees(&["> /model far/omni |"]);
}

#[test]
fn each_finished_word_opens_the_next_list_and_tab_may_come_ahead_of_it() {
    typing("/mo").presses("tab").is_given("model", &["auto"]).sees(&["> /model |", "→ auto"]);
    let mut user = typing("/mcp  li");
    user.presses("tab").is_given("mcp", &["logout", "login"]).is_given("mcp login", &["my notes"]);
    user.presses("tab").sees(&["> /mcp  login my notes |"]);
}

#[test]
fn no_key_waits_for_the_values_and_late_ones_are_not_wanted() {
    let mut user = typing("/model o");
    let request = user.editor.take_argument_request().unwrap();
    assert_eq!(user.types("m").sees(&["> /model om|"]).enter(), Handled::Submit);
    assert!(request.reply.is_closed());
}

#[test]
fn other_words_are_still_paths() {
    for lead in ["/resume ", "/model auto ", "model ", "/ model "] {
        let mut user = typing(&format!("{lead}Cargo.t"));
        assert!(user.presses("tab").editor.take_argument_request().is_none());
        user.sees(&[&format!("> {lead}Cargo.toml |")]);
    }
}

#[test]
fn a_phrase_is_asked_about_at_each_change_and_replaced_as_a_whole() {
    let mut user = typing("/ship t");
    user.is_given("ship:t", &["away", "to "]).sees(&["> /ship t|", "→ away", "  to"]);
    user.presses("down tab").is_given("ship:to ", &["to north", "to south"]).types("s");
    user.is_given("ship:to s", &["to south"]).presses("enter").is_given("ship:to south", &["to southwest", "to south"]);
    assert_eq!((user.enter(), user.text()), (Handled::Submit, "/ship to south".into()));
}

#[test]
fn enter_sends_a_phrase_that_has_no_word_begun_or_is_ahead_of_its_values() {
    assert_eq!(typing("/ship to ").is_given("ship:to ", &["to north"]).enter(), Handled::Submit);
    let mut user = typing("/ship a");
    user.is_given("ship:a", &["away"]).types("ll");
    assert_eq!((user.enter(), user.text()), (Handled::Submit, "/ship all".into()));
}

#[test]
fn in_a_phrase_with_no_values_tab_completes_a_path() {
    let mut user = typing("/ship to Cargo.t");
    user.presses("tab").is_given("ship:to Cargo.t", &[]).sees(&["> /ship to Cargo.toml |"]);
}
