//! `edit`: what changes, what is refused, and what is reported.

use agent::tool::Call;
use serde_json::json;

use crate::project::{Project, assert_refused, edits, numbered, utf16};

#[track_caller]
fn assert_edit(before: impl AsRef<[u8]>, old: &str, new: &str, after: impl AsRef<[u8]>) -> String {
    let project = Project::with("f", before);
    let report = project.edit("f", &[(old, new)]).unwrap();
    assert_eq!(project.bytes("f").escape_ascii().to_string(), after.as_ref().escape_ascii().to_string());
    report
}

#[track_caller]
fn refusal(before: impl AsRef<[u8]>, pairs: &[(&str, &str)]) -> Result<String, String> {
    let project = Project::with("f", &before);
    let result = project.edit("f", pairs);
    assert!(project.bytes("f") == before.as_ref());
    result
}

#[test]
fn new_lines_end_like_the_place_they_land() {
    assert_eq!(assert_edit("a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"), "Edited f.");
    assert_edit("a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r");
    assert_edit("a\r\nb", "b", "b\nc", "a\r\nb\r\nc");
    assert_edit("a\r\nb\n", "a\n", "a\nx\n", "a\r\nx\r\nb\n");
    assert_edit("a\r\nb\nc\r\n", "a\nb\nc\n", "A\nB\nC\n", "A\r\nB\nC\r\n");
    assert_edit("a\nb\n", "a\r\nb", "a\r\nx\r\nb", "a\nx\nb\n");
    assert_edit("a\r\nb\r\n", "\nb", "", "a\r\n");
}

#[test]
fn a_byte_order_mark_and_its_encoding_are_kept() {
    let project = Project::with("f", "\u{feff}one\n");
    project.edit("f", &[("one", "two")]).unwrap();
    project.edit("f", &[("two", "three")]).unwrap();
    assert_eq!(project.bytes("f"), "\u{feff}three\n".as_bytes());
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_edit(utf16("x=1\r\n🎉", order), "x=1", "x=2\né", utf16("x=2\r\né\r\n🎉", order));
    }
    assert_refused(refusal(b"\xff\xfea\0\x3d\xd8", &[("a", "b")]), "broken UTF-16");
}

#[test]
fn legacy_bytes_are_spliced_around_or_the_edit_is_refused() {
    assert_edit(b"x=1\ncaf\xe9\n", "x=1", "x=2", b"x=2\ncaf\xe9\n");
    assert_edit(b"caf\xe9=1\nb\xe8=1\n", "caf�=1\nb�=1", "caf�=2\nb�=2", b"caf\xe9=2\nb\xe8=2\n");
    assert_edit(b"a\ncaf\xe9\n", "caf�\n", "", "a\n");
    assert_refused(refusal(b"a\xe9b\n", &[("a�b", "x�y")]), "not UTF-8");
    assert_refused(refusal(b"x=1\ncaf\xe9\n", &[("x=1", "x=é")]), "only ASCII");
    assert_refused(refusal(b"x=1\n\xd2\xbb\xb8\xf6\n", &[("x=1", "x=中")]), "only ASCII");
    assert_edit("a�b\n", "a�b", "x�y", "x�y\n");
}

#[test]
fn a_loose_match_changes_only_what_differs_and_says_so() {
    let report = assert_edit("“keep”  \nit’s old\n", "it's old", "new", "“keep”  \nnew\n");
    assert!(report.contains("loose"), "{report}");
    assert_edit(
        "“a”\u{a0}– b \t\r\nit’s old\r\n",
        "\"a\" - b\nit's old",
        "\"a\" - b\nit's new",
        "“a”\u{a0}– b \t\r\nit’s new\r\n",
    );
    assert_edit("foo\n", "foo \n", "foo bar\n", "foo bar\n");
    assert_edit("foo\nfoobar\n", "foo  ", "baz", "baz\nfoobar\n");
}

#[test]
fn an_exact_match_wins_over_a_loose_one() {
    assert_eq!(assert_edit("it’s\nit's\n", "it's", "x", "it’s\nx\n"), "Edited f.");
}

#[test]
fn edits_match_the_original_and_land_together_or_not_at_all() {
    let project = Project::with("f", "ab\n");
    project.edit("f", &[("b", "a"), ("a", "b")]).unwrap();
    assert_eq!(project.bytes("f"), b"ba\n");
    assert_refused(refusal("a\n", &[("a", "b"), ("b", "c")]), "edits[1].oldText was not found");
    assert_refused(refusal("abc\n", &[("ab", "x"), ("bc", "y")]), "edits[0] and edits[1] overlap");
}

#[test]
fn edits_that_say_nothing_are_refused() {
    assert_refused(refusal("a\n", &[]), "edits is empty");
    assert_refused(refusal("a\n", &[("", "b")]), "oldText is empty");
    assert_refused(refusal("a\n", &[("a", "a")]), "the same");
    assert_refused(refusal("it’s\n", &[("it's", "it’s")]), "the same");
}

#[test]
fn an_ambiguous_match_shows_each_place() {
    assert_eq!(
        refusal("a\nsame\nb\nc\nsame\n", &[("same", "x")]).unwrap_err(),
        "f was not changed. oldText occurs 2 times. Add nearby text that makes it unique.\n\n\
         At line 2. Lines 1-3:\n```\na\nsame\nb\n```\n\nAt line 5. Lines 4-5:\n```\nc\nsame\n```"
    );
    assert_refused(refusal("aaa", &[("aa", "b")]), "occurs 2 times");
    let flood = refusal("é".repeat(100_000), &[("é", "e")]).unwrap_err();
    assert!(flood.contains("more than 5 times") && flood.len() < 4000, "{flood}");
}

#[test]
fn spaces_for_tabs_are_a_miss_that_names_the_difference() {
    assert_eq!(
        refusal("\tif x {\n\t\ty()\n\t}\n", &[("    if x {\n        y()\n    }", "z")]).unwrap_err(),
        "f was not changed. oldText differs from the file in whitespace: line 1 is indented with 1 tab, \
         but you gave 4 spaces. Copy it exactly.\n\nLines 1-3:\n```\n\tif x {\n\t\ty()\n\t}\n```"
    );
    assert_refused(refusal("a = b\n", &[("a  = b", "c")]), "inside a line");
}

#[test]
fn a_miss_shows_the_nearest_lines() {
    let file = numbered(50) + "fn total(items: &[u8]) {\n    sum(items)\n}\n" + &numbered(50);
    let quoted = "Lines 50-53:\n```\nline 50\nfn total(items: &[u8]) {\n    sum(items)\n}\n```";
    assert_refused(refusal(&file, &[("fn totals(items: &[u32]) {\n    add(items)", "x")]), quoted);
    assert_refused(refusal(&file, &[("zebra crossing", "x")]), "nor anything like it");
    assert_refused(refusal("", &[("a", "x")]), "nor anything like it");
}

#[test]
fn a_miss_in_repetitive_text_finishes() {
    let file = " ".repeat(300_000) + &"aaaa\n".repeat(100_000);
    assert_refused(refusal(file, &[(&("aaaa\n".repeat(10_000) + "b"), "x")]), "was not found");
}

#[test]
fn a_file_over_the_limit_is_refused() {
    let project = Project::with("f", "a");
    project.extend("f", 1 << 30);
    assert_refused(project.edit("f", &[("a", "b")]), "limit of 32 MB");
}

#[test]
fn details_hold_a_diff_and_a_patch_of_the_changed_regions() {
    let project = Project::with("f", numbered(30).trim_end());
    let details = project.output("edit", edits("f", &[("line 30", "end"), ("line 7\n", "x\ny\n")])).details.unwrap();
    assert_eq!(details["firstChangedLine"], 7);
    let diff = details["diff"].as_str().unwrap();
    assert!(
        diff.starts_with("    ...\n  3 line 3\n") && diff.contains("\n- 7 line 7\n+ 7 x\n+ 8 y\n  8 line 8\n"),
        "{diff}"
    );
    let last_hunk = "@@ -26,5 +27,5 @@\n line 26\n line 27\n line 28\n line 29\n\
                     -line 30\n\\ No newline at end of file\n+end\n\\ No newline at end of file\n";
    let patch = details["patch"].as_str().unwrap();
    assert!(patch.starts_with("--- f\n+++ f\n@@ -3,10 +3,11 @@\n") && patch.ends_with(last_hunk), "{patch}");
}

#[test]
fn details_of_a_huge_edit_are_bounded() {
    let details = Project::with("f", "a\n").output("edit", edits("f", &[("a", &numbered(20_000))])).details.unwrap();
    assert!(details["diff"].as_str().unwrap().len() < 51 * 1024);
    assert_eq!((&details["patch"], &details["firstChangedLine"]), (&json!(null), &json!(1)));
}

#[tokio::test]
async fn parallel_edits_through_a_link_all_land() {
    let project = Project::with("f", numbered(20));
    project.shell("ln -s f link");
    let tool = project.tool("edit");
    let calls = (1..=20).map(|number| {
        let (old, new) = (format!("line {number}\n"), format!("LINE {number}\n"));
        tool.run(Call::new(edits(["f", "link"][number % 2], &[(&old, &new)])))
    });
    futures_util::future::try_join_all(calls).await.unwrap();
    assert_eq!(project.bytes("f"), numbered(20).to_uppercase().as_bytes());
}

#[test]
fn an_edit_leaves_every_other_byte_unchanged() {
    /// Real bytes, and how a model might quote them.
    const PIECES: [(&[u8], &str); 10] = [
        (b"a", "a"),
        (b"b c", "b c"),
        (b"\td", "\td"),
        (b"e\n", "e\n"),
        (b"\r\n", "\n"),
        (b"\rf", "\nf"),
        (b"g \t\r\n", "g\n"),
        (b"\xe9", "�"),
        ("’".as_bytes(), "'"),
        ("🎉".as_bytes(), "🎉"),
    ];
    let project = Project::new();
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let [above, before, after, below] = [(); 4].map(|()| {
            let pieces: Vec<_> = (0..random.usize(..8)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            let real: Vec<u8> = pieces.iter().flat_map(|piece| piece.0).copied().collect();
            (real, pieces.iter().map(|piece| piece.1).collect::<String>())
        });
        let file = |word: &str| [&above.0, &before.0, word.as_bytes(), &after.0, &below.0].concat();
        let quoted = |word: &str| format!("{}{word}{}", before.1, after.1);
        project.put("f", file("OLD"));
        let result = project.edit("f", &[(&quoted("OLD"), &quoted("NEWER"))]);
        assert_eq!(project.bytes("f"), file("NEWER"), "seed {seed}: {result:?}");
    }
}
