//! Choosing a theme, reading its file and fitting it to the terminal.

use std::fs;

use coding_agent::Error;
use coding_agent::config::{Config, Folders};
use pirs_tui::theme::{Appearance, Depth, Theme, Tone};
use ratatui::style::{Color, Style};
use serde_json::{Value, json};
use tempfile::TempDir;

const DARK: Appearance = Appearance { depth: Depth::True, is_light: Some(false) };
const LIGHT: Appearance = Appearance { is_light: Some(true), ..DARK };

fn project(files: &[(&str, Value)], trusted: bool) -> (TempDir, Config) {
    let folder = tempfile::tempdir().unwrap();
    for (path, contents) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents.to_string()).unwrap();
    }
    let folders = Folders::locate(Some("agent".as_ref()), folder.path()).unwrap();
    (folder, Config::load_with_home(folders, None, Some(trusted)).unwrap())
}

fn accent(colour: Value, depth: Depth) -> Result<Color, Error> {
    let file = json!({"vars": {"brand": "sea", "sea": "#0af", "loop": "loop"}, "colors": {"accent": colour}});
    let (_folder, config) = project(&[("agent/themes/mine.json", file)], false);
    Ok(Theme::load(&config, &Default::default(), Some("mine"), Appearance { depth, ..DARK })?
        .style(Tone::Accent)
        .fg
        .unwrap())
}

#[test]
fn the_terminals_answer_outranks_the_environment() {
    let detect =
        |background, set: (&str, &str)| Appearance::detect(background, |name| (name == set.0).then(|| set.1.into()));
    assert_eq!(detect(None, ("COLORFGBG", "0;default;15")).is_light, Some(true));
    assert_eq!(detect(Some([30; 3]), ("COLORFGBG", "0;15")).is_light, Some(false));
    assert_eq!(detect(Some([250; 3]), ("COLORTERM", "truecolor")), LIGHT);
    assert_eq!(detect(None, ("NO_COLOR", "")), Appearance { depth: Depth::Indexed, is_light: None });
    assert_eq!(detect(None, ("NO_COLOR", "1")).depth, Depth::None);
}

#[test]
fn the_background_picks_the_theme() {
    let (_folder, config) = project(&[], false);
    let load = |name, appearance| Theme::load(&config, &Default::default(), name, appearance).unwrap();
    assert_ne!(load(None, DARK), load(None, LIGHT));
    assert_eq!(load(None, LIGHT), load(Some("light"), DARK));
    assert_eq!(load(Some("dark/light"), LIGHT), load(Some("auto"), DARK));
    assert_eq!(load(None, Appearance { is_light: None, ..DARK }), Theme::default());
    let colourless = load(Some("dark"), Appearance { depth: Depth::None, ..DARK });
    assert_eq!(
        [Tone::Error, Tone::Selected].map(|role| colourless.style(role)),
        [Style::new(), Style::new().reversed()]
    );
}

#[test]
fn every_form_of_colour_is_read() {
    for (written, colour) in [
        (json!("#102030"), Color::Rgb(16, 32, 48)),
        (json!("brand"), Color::Rgb(0, 170, 255)),
        (json!(39), Color::Indexed(39)),
        (json!(""), Color::Reset),
        (json!("oklch(59.99% 0 0)"), Color::Rgb(128, 128, 128)),
        (json!("oklch(62.8% 0.2577 29.23)"), Color::Rgb(255, 0, 0)),
        (json!("okhsl(250 60% 55%)"), Color::Rgb(78, 136, 194)),
        (json!("okhsl(0 0% 100%)"), Color::Rgb(255, 255, 255)),
    ] {
        assert_eq!(accent(written, Depth::True), Ok(colour));
    }
}

#[test]
fn colours_are_fitted_to_the_palette_of_256() {
    assert_eq!(accent(json!("#0af"), Depth::Indexed), Ok(Color::Indexed(39)));
    assert_eq!(accent(json!("#7f8081"), Depth::Indexed), Ok(Color::Indexed(244)));
}

#[test]
fn a_bad_colour_is_named() {
    for written in [json!("loop"), json!("missing"), json!("#12"), json!(256), json!("oklch(1 2)")] {
        assert!(accent(written, Depth::True).unwrap_err().message.ends_with("`colors.accent` is not a colour"));
    }
}

#[test]
fn a_projects_themes_need_trust() {
    let files = [(".pi/themes/ours.json", json!({"colors": {}}))];
    let (_folder, config) = project(&files, true);
    assert_eq!(Theme::names(&config, &Default::default()), ["system", "dark", "light", "ours"]);
    let (_folder, config) = project(&files, false);
    assert_eq!(
        Theme::load(&config, &Default::default(), Some("ours"), DARK).unwrap_err().hint.usual,
        "use one of: system, dark, light"
    );
}

#[test]
fn a_theme_is_also_known_by_the_name_inside_its_file() {
    let theme = |name, accent| json!({"name": name, "colors": {"accent": accent}});
    let files = [("agent/themes/a.json", theme("sea", 1)), ("agent/themes/b.json", theme("a", 2))];
    let (_folder, config) = project(&files, false);
    let accent = |name| Theme::load(&config, &Default::default(), Some(name), DARK).unwrap().style(Tone::Accent).fg;
    assert_eq!(["sea", "a", "b"].map(accent), [1, 1, 2].map(|index| Some(Color::Indexed(index))));
}

#[test]
fn a_theme_that_the_profile_withholds_gives_way_to_the_default() {
    let theme = || json!({"colors": {"accent": 1}});
    let (_folder, config) = project(&[(".pi/themes/day.json", theme()), (".pi/themes/night.json", theme())], true);
    let profile_json = Some(json!({"resources": {"themes": {"allow": ["*"], "block": ["n*"]}}}).to_string());
    let grant = coding_agent::grant::GrantOptions { profile_json, ..Default::default() };
    let load = |name, appearance| Theme::load(&config, &grant, Some(name), appearance).unwrap();
    assert_eq!(load("day/night", DARK), load("system", DARK));
    assert_ne!(load("day/night", LIGHT), load("system", LIGHT));
    assert_eq!(Theme::names(&config, &grant), ["system", "dark", "light", "day"]);
}
