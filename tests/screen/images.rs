//! Images, under each protocol.

use std::os::unix::fs::PermissionsExt;

use crate::*;

/// Of 3 by 2 cells.
fn put_red_bitmap(rig: &Rig) {
    let (width, height) = (28_u32, 40_u32);
    let header = [54 + width * height * 3, 0, 54, 40, width, height, 1 | 24 << 16, 0, 0, 0, 0, 0, 0];
    let pixels = [0, 0, 255].repeat((width * height) as usize);
    rig.put("red.bmp", [b"BM", header.map(u32::to_le_bytes).as_flattened(), &pixels].concat());
}

/// Shows an image whose path is pasted and sent in one go.
fn written(protocol: &str) -> String {
    written_with(protocol, json!({}))
}

fn written_with(protocol: &str, terminal: serde_json::Value) -> String {
    let mut rig = rig();
    rig.env("PI_IMAGE_PROTOCOL", protocol);
    rig.settings(json!({"terminal": terminal}));
    put_red_bitmap(&rig);
    rig.server.says([Reply::text("a red one")]);
    let mut screen = launch(&rig, &[]);
    screen.submit("see \x1b[200~red.bmp\x1b[201~");
    answers(&mut screen, "a red one");
    screen.write("typing");
    screen.shows("typing");
    assert!(screen.text().contains("> see [image 1]"), "{}", screen.text());
    String::from_utf8_lossy(&screen.output).into()
}

#[test]
fn kitty_gets_one_png_and_then_placeholders() {
    let written = written("kitty");
    assert_eq!(written.matches("\x1b_Ga=T,U=1,f=100,").count(), 1);
    assert!(written.contains(",c=3,r=2,q=2,m=0;iVBOR") && written.contains(&"\u{10eeee}\u{30d}".repeat(3)));
}

#[test]
fn iterm_gets_each_row_once() {
    let written = written("iterm2");
    assert_eq!(written.matches("\x1b]1337;File=inline=1;size=").count(), 2);
    assert!(written.contains(";width=3;height=1;preserveAspectRatio=0:iVBOR") && !written.contains('\u{10eeee}'));
}

#[test]
fn sixel_rows_are_a_cell_high_and_transparent() {
    let written = written("sixel");
    assert_eq!(written.matches(";1;0q\"1;1;30;20#0;2;100;0;0").count(), 2);
    assert!(!written.contains('\u{10eeee}'));
}

#[test]
fn the_settings_outrank_the_environment() {
    assert!(written_with("none", json!({"images": "kitty", "imageWidthCells": 2})).contains(",c=2,r=2,"));
    for terminal in [json!({"images": false}), json!({"showImages": false})] {
        assert!(written_with("kitty", terminal).contains("[image 28x40]"));
    }
}

#[test]
fn a_dropped_file_may_come_as_an_encoded_url() {
    let rig = rig();
    put_red_bitmap(&rig);
    std::fs::rename(rig.repo.join("red.bmp"), rig.repo.join("röd 1.bmp")).unwrap();
    let mut screen = launch(&rig, &[]);
    screen.write(&format!("\x1b[200~file://{}/r%C3%B6d%201.bmp\x1b[201~", rig.repo.display()));
    screen.shows("> [image 1]");
}

#[test]
fn typing_goes_on_while_the_clipboard_is_read_for_an_image_or_text() {
    let mut rig = rig();
    put_red_bitmap(&rig);
    rig.put("wl-paste", "#!/bin/sh\nuntil [ -e go ]; do sleep 0.02; done; cat red.bmp");
    std::fs::set_permissions(rig.repo.join("wl-paste"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", rig.repo.display());
    rig.env("PATH", &path);
    rig.env("WAYLAND_DISPLAY", "none");
    let mut screen = launch(&rig, &[]);
    screen.write("\x16look: ");
    screen.shows("> look:");
    rig.put("go", "");
    screen.shows("> look: [image 1]");
    rig.put("red.bmp", " and words");
    screen.write("\x16");
    screen.shows("> look: [image 1] and words");
}
