//! Splits a script into its simple commands, and notes what else it does.
//!
//! The grammar was made for editors and reads some text differently from bash. Its tree is therefore checked against
//! the source, and text that it may have misread is set aside.

use std::ops::Range;

use tree_sitter::Node;

use super::grammar;
use super::word::{Word, lists};

const MAX_DEPTH: usize = 256;

/// Syntax that only arranges commands or spells their words.
const INERT: &str = "program list pipeline subshell compound_statement negated_command redirected_statement \
    if_statement elif_clause else_clause while_statement do_group case_statement case_item comment command \
    command_name word number string string_content raw_string ansi_c_string concatenation brace_expression regex \
    extglob_pattern simple_expansion expansion variable_name special_variable_name command_substitution \
    process_substitution file_redirect file_descriptor herestring_redirect heredoc_redirect heredoc_start \
    heredoc_body heredoc_content heredoc_end";
/// The others assign, or evaluate a variable's value as code.
const INERT_IN_EXPANSION: &str = "${ } - :- + :+ ? :? # ## % %% / // /# /% ^ ^^ , ,,";

#[derive(Default)]
pub(super) struct Script<'a> {
    source: &'a str,
    pub parts: Vec<Part>,
    /// It assigns, defines, redirects to or from a file, or uses syntax that is not known to be inert.
    pub has_effects: bool,
    /// Text that may hold commands which are missing from `parts`.
    pub unread: Vec<&'a str>,
}

/// A simple command.
#[derive(Default)]
pub(super) struct Part {
    spans: Vec<Range<usize>>,
    pub words: Vec<Word>,
    /// Its here-document or here-string.
    pub input: Option<String>,
}

impl<'a> Script<'a> {
    pub(super) fn parse(source: &'a str) -> Self {
        let mut script = Self { source, ..Self::default() };
        let tree = grammar::parse(source);
        let is_read = tree.is_some_and(|tree| script.visit(tree.root_node(), None, 0).is_ok());
        if !is_read {
            return Self { unread: vec![source], ..Self::default() };
        }
        for part in &mut script.parts {
            // The grammar ends a word at a line continuation; bash does not.
            let words = part.spans.chunk_by(|a, b| source[a.end..b.start].split("\\\n").all(str::is_empty));
            part.words = words.map(|spans| Word::new(&source[spans[0].start..spans[spans.len() - 1].end])).collect();
        }
        script
    }

    /// `current` is the part that a redirect here belongs to. Returns the same for what follows the node.
    fn visit(&mut self, node: Node, mut current: Option<usize>, depth: usize) -> Result<Option<usize>, Misread> {
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        if depth > MAX_DEPTH || !self.agrees_with_bash(node, &children) {
            return Err(Misread);
        }
        self.has_effects |= !self.is_inert(node, &children);
        match node.kind() {
            "command" => {
                current = Some(self.parts.len());
                self.parts.push(Part::default());
            }
            "heredoc_redirect" => self.read_here_document(&children, current)?,
            "herestring_redirect" => {
                let text = children.last().map(|&last| Word::new(self.text(last)).text);
                if let Some(current) = current {
                    self.parts[current].input = text;
                }
            }
            "word" | "regex" | "extglob_pattern" | "string_content" => self.set_aside(node.byte_range()),
            // Within double quotes, the single quotes of `${x:-'...'}` protect nothing.
            "expansion" if self.text(node).contains('\'') => self.set_aside(node.start_byte() + 2..node.end_byte()),
            _ => {}
        }

        let takes_words = matches!(node.kind(), "command" | "heredoc_redirect" | "file_redirect");
        let (mut last, mut has_target) = (current, false);
        for &child in &children {
            let is_word = takes_words && is_word(child);
            // The grammar counts the `push` of `git >log push` as a second target.
            if is_word && node.kind() == "file_redirect" && !has_target {
                has_target = true;
            } else if is_word {
                self.parts[current.ok_or(Misread)?].spans.push(child.byte_range());
            }
            has_target |= matches!(child.kind(), ">&-" | "<&-");
            if child.kind().ends_with("_redirect") {
                self.visit(child, last, depth + 1)?;
            } else if child.is_named() {
                let inner = self.visit(child, None, depth + 1)?;
                last = if takes_words { current } else { inner };
            }
        }
        Ok(last.filter(|_| {
            matches!(node.kind(), "command" | "list" | "pipeline" | "negated_command" | "redirected_statement")
        }))
    }

    fn is_inert(&self, node: Node, children: &[Node]) -> bool {
        let mut tokens = children.iter().filter(|child| !child.is_named()).map(Node::kind);
        match node.kind() {
            // `{name}>&1` assigns to the name.
            kind if kind.ends_with("_redirect") && self.source[..node.start_byte()].ends_with('}') => false,
            "file_redirect" => {
                // The target may go on after a line continuation.
                let mut targets = children.iter().filter(|&&child| is_word(child));
                if targets.any(|target| self.source[target.end_byte()..].starts_with('\\')) {
                    return false;
                }
                let target = node.child_by_field_name("destination").map(|target| self.text(target));
                let is_descriptor = |target: &str| target == "-" || target.bytes().all(|byte| byte.is_ascii_digit());
                match tokens.next() {
                    Some(">&-" | "<&-") => true,
                    Some(">&" | "<&") if target.is_some_and(is_descriptor) => true,
                    _ => target.is_some_and(|target| Word::new(target).text == "/dev/null"),
                }
            }
            "expansion" => tokens.all(|token| lists(INERT_IN_EXPANSION, token)),
            "compound_statement" => tokens.next() == Some("{"),
            kind => lists(INERT, kind),
        }
    }

    fn agrees_with_bash(&self, node: Node, children: &[Node]) -> bool {
        let text = self.text(node);
        let before = &self.source[..node.start_byte()];
        let only_skips = |blanks: &[char], span: Range<usize>| {
            gaps(span, children)
                .all(|gap| self.source[gap].split("\\\n").all(|gap| gap.trim_matches(blanks).is_empty()))
        };
        match node.kind() {
            "program" => !text.contains("$\\\n") && only_skips(&[' ', '\t', '\n'], 0..self.source.len()),
            "comment" => before.is_empty() || before.ends_with([' ', '\t', '\n', ';']) && !before.ends_with("\\\n"),
            "word" => !text.contains('\n'),
            // After `==` the grammar expects a pattern, even among a command's arguments.
            "regex" => !text.contains([' ', '\t', '\n', ';', '&', '|', '<', '>', '(', ')', '}', '\'', '"']),
            "ansi_c_string" => !text.contains("\\\\'"),
            "simple_expansion" => !text.trim_start().contains([' ', '\t', '\n']),
            // Bash finds the closing backquote, and removes backslashes, before it parses what is between.
            "command_substitution" if text.ends_with('`') && (text.matches('`').count() > 2 || text.contains('\\')) => {
                false
            }
            // Arithmetic, which within a here-document passes for a subshell.
            "command_substitution" if text.trim_start().starts_with("$((") => false,
            "command" | "concatenation" | "file_redirect" | "herestring_redirect" | "redirected_statement" => {
                only_skips(&[' ', '\t'], node.byte_range())
            }
            "heredoc_body" => true,
            _ => children.is_empty() || only_skips(&[' ', '\t', '\n'], node.byte_range()),
        }
    }

    fn read_here_document(&mut self, children: &[Node], current: Option<usize>) -> Result<(), Misread> {
        let [head @ .., body, end] = children else { return Err(Misread) };
        let start = head.iter().find(|child| child.kind() == "heredoc_start").ok_or(Misread)?;
        let (delimiter, is_quoted) = (Word::new(self.text(*start)).text, self.text(*start).contains(['\'', '"', '\\']));
        let strips_tabs = head.iter().any(|child| child.kind() == "<<-");
        let line_end = |from: usize| self.source[from..].find('\n').map_or(self.source.len(), |length| from + length);
        let first = line_end(start.end_byte()) + 1;

        // The grammar lets a delimiter swallow an operator, and ends the body at any line that starts with it.
        let lines = self.source.get(first..line_end(end.end_byte())).ok_or(Misread)?;
        let joined = if is_quoted { lines.into() } else { lines.replace("\\\n", "") };
        let mut rest = joined.split('\n').map(|line| if strips_tabs { line.trim_start_matches('\t') } else { line });
        let ends_there = rest.any(|line| line == delimiter) && rest.next().is_none();
        if !ends_there || delimiter.contains([';', '&', '|', '<', '>', '(', ')', '`']) || first > body.start_byte() {
            return Err(Misread);
        }
        if !is_quoted {
            let expansions: Vec<_> =
                body.children(&mut body.walk()).filter(|c| c.kind() != "heredoc_content").collect();
            gaps(first..end.start_byte(), &expansions).for_each(|gap| self.set_aside(gap));
        }
        if let Some(current) = current {
            self.parts[current].input = Some(self.source[first..end.start_byte()].into());
        }
        Ok(())
    }

    /// Keeps any substitution in what the grammar took for plain text.
    fn set_aside(&mut self, span: Range<usize>) {
        let text = &self.source[span];
        let mut chars = text.char_indices();
        while let Some((at, char)) = chars.next() {
            let rest = &text[at..];
            if char == '\\' {
                chars.next();
            } else if char == '`' {
                let close = chars.find(|&(_, char)| char == '`').map_or(text.len(), |(close, _)| close);
                self.unread.push(&text[at..close]);
            } else if ["$(", "${", "$["].iter().any(|opening| rest.starts_with(opening)) {
                return self.unread.push(rest);
            } else if rest.starts_with("<(") || rest.starts_with(">(") {
                self.has_effects = true;
            }
        }
    }

    fn text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }
}

/// Bash may not read the script as the grammar did.
struct Misread;

fn is_word(node: Node) -> bool {
    const WORDS: &str = "command_name word number string raw_string ansi_c_string translated_string concatenation \
        simple_expansion expansion arithmetic_expansion brace_expression command_substitution process_substitution \
        regex $ == =~";
    lists(WORDS, node.kind())
}

/// The stretches of `span` that no node covers.
fn gaps(span: Range<usize>, nodes: &[Node]) -> impl Iterator<Item = Range<usize>> {
    let starts = [span.start].into_iter().chain(nodes.iter().map(Node::end_byte));
    let ends = nodes.iter().map(Node::start_byte).chain([span.end]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty())
}
