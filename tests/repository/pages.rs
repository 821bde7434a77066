//! The manual's pages, read as GitHub reads them.

use std::fs;
use std::path::PathBuf;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use crate::root;
use crate::stage::files_under;

pub(crate) struct Page {
    pub path: PathBuf,
    text: String,
}

impl Page {
    pub(crate) fn all() -> Vec<Self> {
        let top = fs::read_dir(root()).unwrap().map(|entry| entry.unwrap().path());
        let files = top.chain(files_under(&root().join("docs")));
        files.filter(|path| path.extension().is_some_and(|ending| ending == "md")).map(Self::read).collect()
    }

    pub(crate) fn read(path: PathBuf) -> Self {
        Self { text: fs::read_to_string(&path).unwrap(), path }
    }

    pub(crate) fn name(&self) -> &str {
        self.path.file_name().unwrap().to_str().unwrap()
    }

    pub(crate) fn events(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES)
    }

    /// The text inside each element whose start is wanted.
    pub(crate) fn texts(&self, is_wanted: impl Fn(&Tag) -> bool) -> Vec<String> {
        let (mut texts, mut end) = (Vec::<String>::new(), None);
        for event in self.events() {
            match event {
                Event::Start(tag) if is_wanted(&tag) => {
                    end = Some(tag.to_end());
                    texts.push(String::new());
                }
                Event::End(tag) if end == Some(tag) => end = None,
                Event::Text(text) | Event::Code(text) if end.is_some() => texts.last_mut().unwrap().push_str(&text),
                _ => {}
            }
        }
        texts
    }

    /// Its shell blocks, with each command on one line.
    pub(crate) fn shell_script(&self) -> String {
        self.blocks(&["sh", "bash", "shell"]).concat().replace("\\\n", " ")
    }

    pub(crate) fn blocks(&self, languages: &[&str]) -> Vec<String> {
        self.texts(|tag| matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(label)) if languages.contains(&&**label)))
    }
}
