//! Servers that drop part of a prompt without saying so.

use testkit::Reply;

use crate::stage::{assert_holds, rig};

const WARNING: &str = "took only";

fn done(input: u64, cached: u64) -> Reply {
    Reply::text("done").usage(input, cached, 5)
}

#[test]
fn a_cut_is_told_once_and_becomes_the_window() {
    for (taken, words) in [(4096, 8000), (2050, 20_000), (3000, 20_000)] {
        let (rig, long) = (rig(), "word ".repeat(words));
        rig.server.script(move |_| done(taken, 0));
        let run = rig.run(&["-p", &long, "and now?", &long]).ok();
        assert_holds(&run.err, &[&format!("{WARNING} {taken} tokens"), "OLLAMA_CONTEXT_LENGTH"]);
        assert_eq!(run.err.matches(WARNING).count(), 1);
        assert!(rig.server.requests().len() > 3, "nothing was summarised to fit the window");
    }
}

#[test]
fn counts_that_are_absent_partial_or_thrifty_raise_no_alarm() {
    let (long, some, padded) = ("word ".repeat(20_000), "word ".repeat(4000), format!("a{}", " ".repeat(100_000)));
    for (prompts, replies) in [
        (vec![long.as_str()], vec![done(0, 0)]),
        (vec![&long], vec![done(10, 0)]),
        (vec![&long], vec![done(4096, 17_000)]),
        (vec![&padded], vec![done(2048, 0)]),
        (vec![&long, "more", &some], vec![done(21_000, 0), done(12, 0), done(4096, 0)]),
        (vec![&long, "more"], vec![done(21_000, 0), done(1500, 0)]),
    ] {
        let rig = rig();
        rig.server.says(replies);
        let run = rig.run(&[&["-p"], &prompts[..]].concat()).ok();
        assert!(!run.err.contains(WARNING), "{}", run.err);
    }
}

#[test]
fn a_cut_outlasts_the_process_until_the_model_is_chosen_again_or_listed_otherwise() {
    const KEPT: &str = "keeps within 4096";
    for is_chosen_again in [true, false] {
        let (rig, long) = (rig(), "word ".repeat(8000));
        rig.server.says([done(4096, 0), done(10, 0)]);
        rig.run(&["-p", &long]).ok();
        assert_holds(&rig.run(&["-c", "-p", "and now?"]).ok().err, &[KEPT, "/model test/m"]);
        assert!(rig.server.last().raw.len() < long.len());
        match is_chosen_again {
            true => drop(rig.run(&["-c", "-p", "/model test/m"]).ok()),
            false => rig.configure(testkit::Wire::Completions, serde_json::json!({"contextWindow": 64_000})),
        }
        assert!(!rig.run(&["-c", "-p", "more"]).ok().err.contains(KEPT));
    }
}
