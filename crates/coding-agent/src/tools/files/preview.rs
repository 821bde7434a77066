//! A change as the user is shown it before approving it.

use std::path::Path;
use std::time::Duration;

use similar::TextDiff;

use crate::grant::Grant;

/// Past this the diff is still right, only longer than it need be.
const SEARCH_TIME: Duration = Duration::from_millis(200);

/// A unified diff with hunks for each pair of old and new text.
pub(super) fn diff<'a>(grant: &Grant, path: &Path, changes: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let mut diff = format!("--- {0}\n+++ {0}\n", grant.display(path));
    diff.extend(changes.into_iter().map(|(old, new)| hunks(old, new)));
    grant.secrets.mask(&mut diff);
    diff
}

pub(crate) fn hunks(old: &str, new: &str) -> String {
    // `diff_lines` would also split at a carriage return, and show a sign in the middle of the line.
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    TextDiff::configure()
        .timeout(SEARCH_TIME)
        .newline_terminated(true)
        .diff_slices(&old, &new)
        .unified_diff()
        .missing_newline_hint(false)
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_carriage_return_alone_ends_no_line() {
        assert_eq!(hunks("a\n", "a\nb\rc\nd"), "@@ -1 +1,3 @@\n a\n+b\rc\n+d\n");
    }
}
