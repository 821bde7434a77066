//! Which keys do what: the defaults, and the changes that `keybindings.json` makes to them.

use std::collections::BTreeMap;
use std::path::Path;

use coding_agent::Error;
use coding_agent::config::jsonc;
use crossterm::event::{KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use serde_json::{Map, Value};

macro_rules! actions {
    ($($name:ident $id:literal $keys:literal $purpose:literal,)*) => {
        /// The ids by which `keybindings.json` names the actions.
        pub mod action {
            $(#[doc = $purpose] pub const $name: &str = $id;)*
        }
        const ACTIONS: &[(&str, &str, &str)] = &[$(($id, $keys, $purpose)),*];
    };
}

actions! {
    SUBMIT "tui.input.submit" "enter" "Send, or steer a running turn",
    FOLLOW_UP "app.message.followUp" "alt+enter" "Queue for after the turn",
    DEQUEUE "app.message.dequeue" "alt+up" "Take queued messages back",
    NEW_LINE "tui.input.newLine" "shift+enter ctrl+j" "Start a new line",
    COMPLETE "tui.input.tab" "tab" "Complete a command, an argument or a path",
    INTERRUPT "app.interrupt" "escape" "Stop the turn",
    BACKGROUND "app.command.background" "alt+j" "Let the running command go on as a job",
    CLEAR "app.clear" "ctrl+c" "Clear the draft; twice to quit",
    EXIT "app.exit" "ctrl+d" "Quit, if the draft is empty",
    SUSPEND "app.suspend" "ctrl+z" "Suspend to the shell",
    ANSWER "app.approval.answer" "alt+a" "Answer a waiting approval",
    WORKERS "app.workers.open" "alt+w" "Open the board of workers",
    EXTERNAL_EDITOR "app.editor.external" "ctrl+g" "Edit the draft in your own editor",
    PASTE "app.clipboard.pasteImage" "ctrl+v" "Paste an image, or else text",
    COPY_ANSWER "app.message.copy" "ctrl+x" "Copy the last answer; in /tree, the entry",
    COPY_SELECTION "tui.input.copy" "ctrl+c" "Copy the selection, if selecting does not",
    SELECT_MODEL "app.model.select" "ctrl+l" "Choose a model",
    NEXT_MODEL "app.model.cycleForward" "ctrl+p" "Next model",
    PREVIOUS_MODEL "app.model.cycleBackward" "shift+ctrl+p alt+p" "Previous model",
    CYCLE_THINKING "app.thinking.cycle" "shift+tab" "Next thinking level",
    TOGGLE_THINKING "app.thinking.toggle" "ctrl+t" "Fold or unfold thinking",
    EXPAND_TOOLS "app.tools.expand" "ctrl+o" "Fold or unfold tool output",
    NEW_SESSION "app.session.new" "" "Start a new session",
    OPEN_TREE "app.session.tree" "" "Open /tree",
    FORK "app.session.fork" "" "Open /fork",
    RESUME "app.session.resume" "" "Open /resume",
    PAGE_UP "tui.altScreen.pageUp" "pageUp" "Scroll the transcript up",
    PAGE_DOWN "tui.altScreen.pageDown" "pageDown" "Scroll the transcript down",
    HALF_PAGE_UP "tui.altScreen.halfPageUp" "" "Scroll half a page up",
    HALF_PAGE_DOWN "tui.altScreen.halfPageDown" "" "Scroll half a page down",
    LINE_UP "tui.altScreen.lineUp" "" "Scroll a row up",
    LINE_DOWN "tui.altScreen.lineDown" "" "Scroll a row down",
    TOP "tui.altScreen.top" "ctrl+home" "Go to the start of the transcript",
    BOTTOM "tui.altScreen.bottom" "ctrl+end" "Go to the end of the transcript",
    PREVIOUS_PROMPT "tui.altScreen.previousPrompt" "ctrl+shift+up ctrl+up" "Scroll to the previous prompt",
    NEXT_PROMPT "tui.altScreen.nextPrompt" "ctrl+shift+down ctrl+down" "Scroll to the next prompt",
    SEARCH "tui.altScreen.search" "ctrl+shift+f alt+s" "Search the transcript",
    NEXT_MATCH "tui.altScreen.searchNext" "enter ctrl+g" "Search: the next match, further back",
    PREVIOUS_MATCH "tui.altScreen.searchPrevious" "shift+enter ctrl+shift+g" "Search: the match before",
    CLOSE_SEARCH "tui.altScreen.searchClose" "escape" "Search: close it",
    SEARCH_HISTORY "tui.editor.historySearch" "ctrl+r" "Search earlier prompts",
    OLDER "tui.editor.historyPrevious" "" "Recall an older prompt",
    NEWER "tui.editor.historyNext" "" "Recall a newer prompt",
    UP "tui.editor.cursorUp" "up" "Move up, or recall an older prompt",
    DOWN "tui.editor.cursorDown" "down" "Move down, or recall a newer prompt",
    LEFT "tui.editor.cursorLeft" "left ctrl+b" "Move left",
    RIGHT "tui.editor.cursorRight" "right ctrl+f" "Move right",
    WORD_LEFT "tui.editor.cursorWordLeft" "alt+left ctrl+left alt+b" "Move a word left",
    WORD_RIGHT "tui.editor.cursorWordRight" "alt+right ctrl+right alt+f" "Move a word right",
    LINE_START "tui.editor.cursorLineStart" "home ctrl+a" "Move to the start of the line",
    LINE_END "tui.editor.cursorLineEnd" "end ctrl+e" "Move to the end of the line",
    JUMP_FORWARD "tui.editor.jumpForward" "ctrl+]" "Jump forward to a character",
    JUMP_BACK "tui.editor.jumpBackward" "ctrl+alt+]" "Jump back to a character",
    DRAFT_PAGE_UP "tui.editor.pageUp" "ctrl+pageUp pageUp" "Move a page up in the draft",
    DRAFT_PAGE_DOWN "tui.editor.pageDown" "ctrl+pageDown pageDown" "Move a page down in the draft",
    DELETE_BACK "tui.editor.deleteCharBackward" "backspace shift+backspace ctrl+h" "Delete the character before",
    DELETE_FORWARD "tui.editor.deleteCharForward" "delete shift+delete ctrl+d" "Delete the character after",
    CUT_WORD_BACK "tui.editor.deleteWordBackward" "ctrl+w alt+backspace" "Cut the word before",
    CUT_WORD_FORWARD "tui.editor.deleteWordForward" "alt+d alt+delete" "Cut the word after",
    CUT_TO_START "tui.editor.deleteToLineStart" "ctrl+u" "Cut to the start of the line",
    CUT_TO_END "tui.editor.deleteToLineEnd" "ctrl+k" "Cut to the end of the line",
    YANK "tui.editor.yank" "ctrl+y" "Put back the last cut",
    YANK_OLDER "tui.editor.yankPop" "alt+y" "Swap that for an older cut",
    UNDO "tui.editor.undo" "ctrl+-" "Undo",
    LIST_UP "tui.select.up" "up" "Move up in a list",
    LIST_DOWN "tui.select.down" "down" "Move down in a list",
    LIST_PAGE_UP "tui.select.pageUp" "pageUp" "Move a page up in a list",
    LIST_PAGE_DOWN "tui.select.pageDown" "pageDown" "Move a page down in a list",
    CONFIRM "tui.select.confirm" "enter" "Choose from a list",
    CANCEL "tui.select.cancel" "escape ctrl+c" "Close a list",
    SAVE_MODELS "app.models.save" "ctrl+s" "/model, /scoped-models: choose, and save it",
    SAVE_THINKING "app.thinking.save" "ctrl+s" "/thinking: choose, and save it",
    MARK_ALL "app.models.enableAll" "ctrl+a" "/scoped-models: mark all that are listed",
    MARK_NONE "app.models.clearAll" "ctrl+x" "/scoped-models: unmark all that are listed",
    MARK_PROVIDER "app.models.toggleProvider" "ctrl+p" "/scoped-models: mark or unmark the provider",
    MOVE_UP "app.models.reorderUp" "alt+up" "/scoped-models: move the model up",
    MOVE_DOWN "app.models.reorderDown" "alt+down" "/scoped-models: move the model down",
    SORT_SESSIONS "app.session.toggleSort" "ctrl+s" "/resume: change the order",
    NAMED_SESSIONS "app.session.toggleNamedFilter" "ctrl+n" "/resume: only named sessions, or all",
    SESSION_PATHS "app.session.togglePath" "ctrl+p" "/resume: show or hide folders",
    RENAME_SESSION "app.session.rename" "ctrl+r" "/resume: rename the session",
    DELETE_SESSION "app.session.delete" "ctrl+d" "/resume: delete the session",
    DELETE_SESSION_IF_EMPTY "app.session.deleteNoninvasive" "ctrl+backspace" "/resume: delete it, if nothing is typed",
    FOLD "app.tree.foldOrUp" "ctrl+left alt+left" "/tree: fold the branch, or go to its start",
    UNFOLD "app.tree.unfoldOrDown" "ctrl+right alt+right" "/tree: unfold the branch, or go to the next",
    LABEL "app.tree.editLabel" "shift+l" "/tree: label the entry",
    LABEL_TIMES "app.tree.toggleLabelTimestamp" "shift+t" "/tree: show or hide the age of labels",
    FILTER_DEFAULT "app.tree.filter.default" "ctrl+d" "/tree: show prompts and answers",
    FILTER_TOOLS "app.tree.filter.noTools" "ctrl+t" "/tree: show or hide tool results",
    FILTER_PROMPTS "app.tree.filter.userOnly" "ctrl+u" "/tree: show only prompts",
    FILTER_LABELLED "app.tree.filter.labeledOnly" "ctrl+l" "/tree: show only labelled entries",
    FILTER_ALL "app.tree.filter.all" "ctrl+a" "/tree: show everything",
    NEXT_FILTER "app.tree.filter.cycleForward" "ctrl+o" "/tree: next filter",
    PREVIOUS_FILTER "app.tree.filter.cycleBackward" "shift+ctrl+o" "/tree: previous filter",
}

/// The letters of a layout, and under each the key in its place on a US keyboard.
const LAYOUTS: [(&str, &str); 4] = [
    // Russian, and then where Ukrainian differs from it.
    ("йцукенгшщзхъфывапролджэячсмитьбю", "qwertyuiop[]asdfghjkl;'zxcvbnm,."),
    ("їіє", "]s'"),
    ("ςερτυθιοπασδφγηξκλζχψωβνμ", "wertyuiopasdfghjklzxcvbnm"),
    ("קראטוןםפשדגכעיחלךףזסבהנמצתץ", "ertyuiopasdfghjkl;zxcvbnm,."),
];

#[derive(Debug, Clone)]
pub struct Keymap {
    /// Each action's keys, with their names as they were written.
    bindings: BTreeMap<&'static str, Vec<(Chord, String)>>,
}

impl Default for Keymap {
    fn default() -> Self {
        let bind = |keys: &str| keys.split(' ').filter_map(|name| Some((Chord::parse(name)?, name.into()))).collect();
        Self { bindings: ACTIONS.iter().map(|&(id, keys, _)| (id, bind(keys))).collect() }
    }
}

impl Keymap {
    /// An entry that cannot be used leaves a notice, and the action keeps its default keys.
    pub fn load(agent_dir: &Path, notices: &mut Vec<String>) -> Result<Self, Error> {
        let path = agent_dir.join("keybindings.json");
        let mut keymap = Self::default();
        for (id, value) in jsonc::read::<Map<String, Value>>(&path)?.iter().filter(|(id, _)| *id != "$schema") {
            let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let bind = |name: &Value| {
                let bound = name.as_str().and_then(|name| Some((Chord::parse(name)?, name.to_owned())));
                bound.ok_or_else(|| format!("{name} is not a key; write one like \"ctrl+o\""))
            };
            let problem = match keymap.bindings.get_mut(id.as_str()) {
                Some(keys) => names.iter().map(bind).collect::<Result<_, _>>().map(|bound| *keys = bound).err(),
                None => Some("there is no such action".into()),
            };
            notices.extend(problem.map(|problem| format!("{}: `{id}` is ignored: {problem}", path.display())));
        }
        Ok(keymap)
    }

    pub fn is(&self, key: &KeyEvent, id: &str) -> bool {
        let pressed = Chord::new(key.code, key.modifiers);
        key.kind != KeyEventKind::Release && self.keys(id).iter().any(|(chord, _)| *chord == pressed)
    }

    /// With Ctrl, Alt or Super, a letter of another script stands for the Latin key in its place, unless it is bound itself.
    /// Kitty's protocol can name that key, but crossterm drops it, so the place is taken from the script's usual layout.
    pub fn in_latin(&self, key: KeyEvent) -> KeyEvent {
        let KeyCode::Char(letter @ '\u{80}'..) = key.code else { return key };
        if (key.modifiers - KeyModifiers::SHIFT).is_empty() || self.bindings.keys().any(|id| self.is(&key, id)) {
            return key;
        }
        let mut places = LAYOUTS.iter().flat_map(|(letters, keys)| letters.chars().zip(keys.chars()));
        let latin = places.find(|(other, _)| letter.to_lowercase().eq([*other]));
        latin.map_or(key, |(_, latin)| KeyEvent { code: KeyCode::Char(latin), ..key })
    }

    /// The key that a dialog's list knows for the `tui.select` action that this one is bound to, or else the same key.
    pub(crate) fn for_list(&self, key: KeyEvent) -> KeyEvent {
        let usual = [
            (action::LIST_UP, KeyCode::Up),
            (action::LIST_DOWN, KeyCode::Down),
            (action::LIST_PAGE_UP, KeyCode::PageUp),
            (action::LIST_PAGE_DOWN, KeyCode::PageDown),
            (action::CONFIRM, KeyCode::Enter),
            (action::CANCEL, KeyCode::Esc),
        ];
        usual.into_iter().find(|(id, _)| self.is(&key, id)).map_or(key, |(_, code)| code.into())
    }

    /// The action's first key, or nothing if it has none.
    pub fn label(&self, id: &str) -> String {
        self.keys(id).first().map(|(_, name)| name.clone()).unwrap_or_default()
    }

    /// The keys and the purpose of each action that has a key.
    pub fn all(&self) -> Vec<(String, &'static str)> {
        let names = |id| self.keys(id).iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(", ");
        ACTIONS.iter().map(|&(id, _, purpose)| (names(id), purpose)).filter(|(keys, _)| !keys.is_empty()).collect()
    }

    fn keys(&self, id: &str) -> &[(Chord, String)] {
        self.bindings.get(id).map_or(&[], Vec::as_slice)
    }
}

/// A key and its modifiers, in one form for all the ways in which terminals report it.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Chord(KeyCode, KeyModifiers);

impl Chord {
    fn new(code: KeyCode, held: KeyModifiers) -> Self {
        use KeyCode::{BackTab, Char, Tab};
        let (shift, has_control) = (KeyModifiers::SHIFT, held.contains(KeyModifiers::CONTROL));
        match code {
            // Kitty's protocol names the key and Shift, where other terminals send the symbol that they make.
            Char(c) if let Some(symbol) = shifted(c).filter(|_| held.contains(shift)) => {
                Self::new(Char(symbol), held - shift)
            }
            BackTab => Self(Tab, held | shift),
            Char(c @ 'A'..='Z') => Self(Char(c.to_ascii_lowercase()), held | shift),
            // A legacy terminal sends one byte for each of these groups, which crossterm names by its digit.
            Char('4' | '\\') if has_control => Self(Char('\\'), held),
            Char('5' | ']') if has_control => Self(Char(']'), held),
            Char('6' | '^') if has_control => Self(Char('^'), held - shift),
            Char('7' | '_' | '-') if has_control => Self(Char('-'), held - shift),
            // Whether a symbol needs shift depends on the keyboard.
            Char(c) if c.is_ascii_punctuation() => Self(code, held - shift),
            _ => Self(code, held),
        }
    }

    fn parse(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let (mut rest, mut held) = (name.as_str(), KeyModifiers::NONE);
        while let Some((modifier, key)) = rest.split_once('+').filter(|_| rest != "+") {
            held |= match modifier {
                "ctrl" => KeyModifiers::CONTROL,
                "shift" => KeyModifiers::SHIFT,
                "alt" => KeyModifiers::ALT,
                "super" => KeyModifiers::SUPER,
                _ => return None,
            };
            rest = key;
        }
        let code = match rest {
            "escape" | "esc" => KeyCode::Esc,
            "enter" | "return" => KeyCode::Enter,
            "tab" => KeyCode::Tab,
            "space" => KeyCode::Char(' '),
            "backspace" => KeyCode::Backspace,
            "delete" => KeyCode::Delete,
            "insert" => KeyCode::Insert,
            "clear" => KeyCode::KeypadBegin,
            "home" => KeyCode::Home,
            "end" => KeyCode::End,
            "pageup" => KeyCode::PageUp,
            "pagedown" => KeyCode::PageDown,
            "up" => KeyCode::Up,
            "down" => KeyCode::Down,
            "left" => KeyCode::Left,
            "right" => KeyCode::Right,
            _ => match rest.parse() {
                Ok(c) => KeyCode::Char(c),
                Err(_) => KeyCode::F(rest.strip_prefix('f')?.parse().ok().filter(|n| (1..=12).contains(n))?),
            },
        };
        Some(Self::new(code, held))
    }
}

/// On a US keyboard.
fn shifted(key: char) -> Option<char> {
    let (keys, symbols) = ("`1234567890-=[]\\;',./", "~!@#$%^&*()_+{}|:\"<>?");
    symbols.chars().nth(keys.find(key)?)
}
