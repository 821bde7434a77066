//! Describes an edit for front ends, looking only at the lines around its splices.

use std::ops::Range;
use std::time::{Duration, Instant};

use memchr::{memchr_iter, memrchr_iter};
use serde_json::{Value, json};
use similar::{Algorithm, ChangeTag, DiffOp, capture_diff_slices_deadline};

use super::splice::{self, Splice};
use crate::tools::files::{MAX_OUTPUT_BYTES, excerpt};

const CONTEXT_LINES: usize = 4;

/// Past the deadline the diff is coarser, but still right.
pub(super) fn lines(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + Duration::from_millis(500)))
}

/// `diff` is for display and may be cut. `patch` is a unified diff, left out when it is too long to keep whole.
pub(super) fn details(name: &str, text: &[u8], splices: &[Splice]) -> Value {
    let count_lines = |range: Range<usize>| memchr_iter(b'\n', &text[range]).count();
    let width = (count_lines(0..text.len()) + 1).to_string().len();
    let gap = format!(" {:width$} ...", "");
    let (mut diff, mut diff_bytes, mut patch) = (Vec::new(), 0, format!("--- {name}\n+++ {name}\n"));
    let (mut done, mut old_line, mut new_line, mut first_changed) = (0, 1, 1, None);

    let touch = |a: &Splice, b: &Splice| count_lines(a.range.end..b.range.start) <= 2 * CONTEXT_LINES;
    for hunk in splices.chunk_by(touch) {
        let changed = hunk[0].range.start..hunk[hunk.len() - 1].range.end;
        let (core, region) = (whole_lines(text, &changed, 0), whole_lines(text, &changed, CONTEXT_LINES));
        let skipped = count_lines(done..region.start);
        (done, old_line, new_line) = (region.end, old_line + skipped, new_line + skipped);

        let spliced = splice::apply(text, core.clone(), hunk);
        let parts = [&text[region.start..core.start], &text[core.clone()], &spliced, &text[core.end..region.end]];
        let parts = parts.map(String::from_utf8_lossy);
        let [above, old, new, below] = parts.each_ref().map(|part| part.split_inclusive('\n').collect::<Vec<_>>());
        let ops = lines(&old, &new);
        let changes =
            ops.iter().flat_map(|op| op.iter_changes(&old, &new)).map(|change| (change.tag(), change.value()));
        let unchanged = |&line| (ChangeTag::Equal, line);

        let span = |start: usize, len| match above.len() + len + below.len() {
            0 => format!("{},0", start - 1),
            len => format!("{start},{len}"),
        };
        patch += &format!("@@ -{} +{} @@\n", span(old_line, old.len()), span(new_line, new.len()));
        if skipped > 0 {
            diff.push(gap.clone());
        }
        for (tag, line) in above.iter().map(unchanged).chain(changes).chain(below.iter().map(unchanged)) {
            if tag != ChangeTag::Equal {
                first_changed.get_or_insert(new_line);
            }
            let number = if tag == ChangeTag::Insert { new_line } else { old_line };
            let row = format!("{tag}{number:width$} {}", excerpt::around(line.trim_end_matches(['\r', '\n']), 0));
            diff_bytes += row.len() + 1;
            if diff_bytes > MAX_OUTPUT_BYTES {
                diff.push(gap);
                return json!({ "diff": diff.join("\n"), "firstChangedLine": first_changed });
            }
            diff.push(row);
            patch +=
                &format!("{tag}{line}{}", if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" });
            old_line += usize::from(tag != ChangeTag::Insert);
            new_line += usize::from(tag != ChangeTag::Delete);
        }
    }
    if done < text.len() {
        diff.push(gap);
    }
    let mut details = json!({ "diff": diff.join("\n"), "firstChangedLine": first_changed });
    if patch.len() <= MAX_OUTPUT_BYTES {
        details["patch"] = patch.into();
    }
    details
}

/// Widens `range` to the lines it touches, and by `extra` lines each way.
fn whole_lines(text: &[u8], range: &Range<usize>, extra: usize) -> Range<usize> {
    let start = memrchr_iter(b'\n', &text[..range.start]).nth(extra).map_or(0, |at| at + 1);
    let end = memchr_iter(b'\n', &text[range.end..]).nth(extra).map_or(text.len(), |at| range.end + at + 1);
    start..end
}
