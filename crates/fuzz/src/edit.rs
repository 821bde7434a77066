//! An edit changes what it matched into its new text and leaves every other byte, or else changes nothing.
//!
//! An input is `before|matched|after|new text`, and the file is the first three.

use std::fs;
use std::sync::Arc;

use agent::tool::{Call, Tool};
use coding_agent::grant::{Approvals, Grant, GrantOptions};
use coding_agent::tools::files::FileTool;
use serde_json::json;

use crate::{Target, block_on, bytes_of, empty_project};

pub(crate) const TARGET: Target = Target {
    name: "edit",
    check,
    samples: || {
        let texts = bytes_of(&[
            "a\r\n|b\r\n\tc\r\nd|\r\ne|b\nnew\n\tc\n",
            "a \u{201c}|b\u{201d} \u{2014} c  \n\u{a0}d |\n|b\" - x\n d",
            "a a\n|a\nb\n\nc\n|a\r|c\nb\n\na\n",
        ]);
        [texts, vec![b"caf\xe9 |a \xff b\n|\xe9|a b \xff\n".into()]].concat()
    },
};

fn check(input: &[u8]) {
    let [before, matched, after, new] = Vec::from_iter(input.splitn(4, |byte| *byte == b'|'))[..] else { return };
    // The dot keeps the file from opening with a byte-order mark.
    let before = &[b".", before].concat()[..];
    let (file, new) = ([before, matched, after].concat(), shown(new));
    let (folder, config) = empty_project();
    let grant = Grant::compile(&config, &GrantOptions::default(), Approvals::default(), &mut Vec::new()).unwrap();
    let (tool, path) = (FileTool::named("edit", grant.into(), Arc::default()).unwrap(), folder.path().join("f"));
    let edited = |old: &str| {
        fs::write(&path, &file).unwrap();
        let call = Call::new(json!({"path": "f", "edits": [{"oldText": old, "newText": new}]}));
        let (is_done, bytes) = (block_on(tool.run(call)).is_ok(), fs::read(&path).unwrap());
        assert_eq!(is_done, bytes != file, "{old:?} left \"{}\"", bytes.escape_ascii());
        is_done.then_some(bytes)
    };
    // Otherwise a character or a line ending straddles an edge of the match.
    let is_clean_cut = [before, matched, after].map(shown).concat() == shown(&file);

    let old = shown(matched);
    if let Some(bytes) = edited(&old).filter(|_| is_clean_cut) {
        let middle = bytes.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
        let middle = middle.unwrap_or_else(|| panic!("\"{}\" differs outside the match", bytes.escape_ascii()));
        // Legacy bytes and lone line endings can join into one once what stood between them is gone.
        if str::from_utf8(&file).is_ok_and(|text| !text.replace("\r\n", "").contains('\r')) {
            assert_eq!(shown(middle), new);
        }
    }
    let typed = old.replace(['\u{201c}', '\u{201d}'], "\"").replace('\u{2014}', "-").replace(" \n", "\n");
    if !shown(&file).contains(&typed)
        && let Some(bytes) = edited(&typed).filter(|_| is_clean_cut)
    {
        // A loose match of a line's end takes its trailing blanks in.
        let (before, after, result) = (shown(before), shown(after), shown(&bytes));
        assert!(result.starts_with(before.trim_end()) && result.ends_with(after.trim_start()), "{result:?}");
    }
    edited(&format!("{new} {old}"));
}

/// As a model would quote it.
fn shown(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n")
}
