//! Default keys, and `keybindings.json`.

use pirs_tui::keys::{Keymap, action};

use super::*;

#[test]
fn a_key_matches_however_the_terminal_reports_it() {
    let (ctrl, shift) = (KeyModifiers::CONTROL, KeyModifiers::SHIFT);
    for (code, held, id) in [
        (KeyCode::BackTab, shift, action::CYCLE_THINKING),
        (KeyCode::Tab, shift, action::CYCLE_THINKING),
        (KeyCode::Char('7'), ctrl, action::UNDO),
        (KeyCode::Char('5'), ctrl, action::JUMP_FORWARD),
        (KeyCode::Char('P'), ctrl, action::PREVIOUS_MODEL),
        (KeyCode::Char('p'), ctrl | shift, action::PREVIOUS_MODEL),
    ] {
        assert!(Keymap::default().is(&KeyEvent::new(code, held), id), "{id}");
    }
}

#[test]
fn a_shifted_symbol_matches_as_itself_and_as_its_key_with_shift() {
    let folder = tempfile::tempdir().unwrap();
    let file = r#"{"app.exit": "alt+<", "app.clear": "alt+,", "app.suspend": "alt+shift+1"}"#;
    std::fs::write(folder.path().join("keybindings.json"), file).unwrap();
    let keys = Keymap::load(folder.path(), &mut Vec::new()).unwrap();
    let shifted = |c| KeyEvent::new(KeyCode::Char(c), KeyModifiers::ALT | KeyModifiers::SHIFT);
    assert!(keys.is(&key("M-<"), action::EXIT) && keys.is(&shifted(','), action::EXIT));
    assert!(keys.is(&key("M-,"), action::CLEAR) && !keys.is(&shifted(','), action::CLEAR));
    assert!(keys.is(&key("M-!"), action::SUSPEND) && keys.is(&shifted('1'), action::SUSPEND));
}

#[test]
fn the_file_replaces_defaults_and_a_slip_leaves_a_notice() {
    let folder = tempfile::tempdir().unwrap();
    let file = r#"{"$schema": "", "app.exit": ["ctrl+q", "f2"], "app.suspend": [], "app.clear": "crtl+k", "x": "a"}"#;
    std::fs::write(folder.path().join("keybindings.json"), file).unwrap();
    let mut notices = Vec::new();
    let keys = Keymap::load(folder.path(), &mut notices).unwrap();
    assert!(keys.is(&key("C-q"), action::EXIT) && !keys.is(&key("C-d"), action::EXIT));
    assert_eq!([action::SUSPEND, action::CLEAR].map(|id| keys.label(id)), ["", "ctrl+c"]);
    assert!(matches!(&notices[..], [slip, unknown] if slip.contains("crtl+k") && unknown.contains("`x`")));
}

#[test]
fn the_docs_list_every_default() {
    let docs = include_str!("../../../../docs/keys.md").replace('`', "");
    for (keys, purpose) in Keymap::default().all() {
        assert!(docs.contains(&format!("| {keys} | {purpose} |")), "{purpose}");
    }
}

#[test]
fn a_letter_of_another_script_stands_for_the_latin_key_in_its_place() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("keybindings.json"), r#"{"app.clear": ["ctrl+c", "ctrl+ц"]}"#).unwrap();
    let keys = Keymap::load(folder.path(), &mut Vec::new()).unwrap();
    let (ctrl, alt, shift) = (KeyModifiers::CONTROL, KeyModifiers::ALT, KeyModifiers::SHIFT);
    for (letter, held, read) in [
        ('с', ctrl, 'c'),
        ('ψ', ctrl, 'c'),
        ('ב', ctrl, 'c'),
        ('ъ', ctrl, ']'),
        ('і', alt, 's'),
        ('З', alt | shift, 'p'),
        ('ц', ctrl, 'ц'),
        ('С', shift, 'С'),
        ('é', ctrl, 'é'),
    ] {
        let key = keys.in_latin(KeyEvent::new(KeyCode::Char(letter), held));
        assert_eq!((key.code, key.modifiers), (KeyCode::Char(read), held));
    }
}
