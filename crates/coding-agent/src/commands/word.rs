//! One shell word, after quote removal.

#[derive(Debug, Clone)]
pub(super) struct Word {
    /// Expansions stay as they were written.
    pub text: String,
    /// The program may receive something other than `text`, or several words.
    pub is_computed: bool,
}

impl Word {
    pub(super) fn new(source: &str) -> Self {
        let (mut text, mut is_computed, mut quote) = (String::new(), false, None);
        let may_list = source.contains(',') || source.contains("..");
        let mut chars = source.chars().peekable();
        while let Some(char) = chars.next() {
            match (quote, char) {
                (None, '\'' | '"') => quote = Some(char),
                (Some(open), _) if char == open => quote = None,
                (Some('\''), _) => text.push(char),
                (_, '\\') => match chars.next_if(|next| quote.is_none() || "$`\"\\\n".contains(*next)) {
                    Some('\n') => {}
                    escaped => text.push(escaped.unwrap_or(char)),
                },
                (None, '$') if matches!(chars.peek(), Some('\'' | '"')) => is_computed = true,
                _ => {
                    let is_pattern = "*?[(".contains(char) || char == '{' && may_list;
                    is_computed |= "$`".contains(char) || quote.is_none() && is_pattern;
                    text.push(char);
                }
            }
        }
        // In a rule `~` is the home folder, so a file of that name must not earn the same rule.
        is_computed |= text.starts_with('~') && !source.starts_with('~');
        Self { text, is_computed }
    }

    /// The word as a program's name: without its folder, or a version as in `python3.12` and `npm@10`.
    pub(super) fn program(&self) -> &str {
        let name = self.text.rsplit('/').next().unwrap_or_default();
        name.split('@').next().unwrap_or_default().trim_end_matches(|char: char| char.is_ascii_digit() || char == '.')
    }
}

/// Whether `item` is in a list that is separated by spaces.
pub(super) fn lists(list: &str, item: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == item)
}
