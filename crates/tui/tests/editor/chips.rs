//! Pastes and images.

use super::*;

#[test]
fn a_small_paste_is_text_with_line_feeds() {
    let mut user = User::new();
    user.editor.paste("a\rb\r\nc");
    assert_eq!(user.text(), "a\nb\nc");
}

#[test]
fn deleting_one_paste_leaves_the_other_whole() {
    let mut user = User::new();
    user.editor.paste(&"first\n".repeat(20));
    user.editor.paste(&"second\n".repeat(300));
    let draft = user.presses("left back").types("see ").editor.take();
    assert_eq!(draft.shown, "see [paste 300 lines]");
    assert_eq!(draft.text, format!("see {}", "second\n".repeat(300)));
}

#[test]
fn a_chip_survives_cut_undo_and_another_editor() {
    let mut user = User::new();
    let image = ai::Image { data: "AAAA".into(), mime_type: "image/png".into() };
    user.editor.attach_image(image.clone());
    let edited = user.presses("C-u C-y back C--").text() + " why?";
    user.editor.set_text(&edited);
    let draft = user.editor.take();
    assert_eq!((draft.text.as_str(), draft.images), ("[image 1] why?", vec![image]));
}

#[test]
fn a_dropped_file_is_attached_only_if_it_is_an_image() {
    let folder = tempfile::tempdir().unwrap();
    image::RgbImage::new(2, 2).save(folder.path().join("a b.png")).unwrap();
    std::fs::write(folder.path().join("page.png"), "<html>").unwrap();
    let mut user = User::open(folder.path(), None);
    let remark = "'a b.png' #2 is the wrong one";
    for (pasted, shown, images) in [("a\\ b.png ", "[image 1]", 1), ("page.png", "page.png", 0), (remark, remark, 0)] {
        user.editor.paste(pasted);
        let draft = user.editor.take();
        assert_eq!((draft.shown.as_str(), draft.images.len()), (shown, images));
    }
    user.types("!rm ").editor.paste("'a b.png'");
    assert_eq!(user.text(), "!rm 'a b.png'");
}
