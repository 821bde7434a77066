//! Images, as `read` and attachments prepare them.

use std::io::Cursor;

use ai::Content;
use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::{GenericImageView, ImageEncoder, ImageFormat, RgbImage};
use pirs_coding_agent::images::prepare;
use serde_json::json;

use crate::project::{Project, assert_refused};

fn encoded(image: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    image.write_to(&mut Cursor::new(&mut bytes), format).unwrap();
    bytes
}

fn dimensions(image: &ai::Image) -> (u32, u32) {
    image::load_from_memory(&BASE64_STANDARD.decode(&image.data).unwrap()).unwrap().dimensions()
}

#[test]
fn an_acceptable_image_keeps_its_bytes_whatever_its_name() {
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP] {
        let bytes = encoded(&RgbImage::new(3, 2), format);
        let output = Project::with("x.txt", &bytes).output("read", json!({ "path": "x.txt" }));
        let image = ai::Image { data: BASE64_STANDARD.encode(bytes), mime_type: format.to_mime_type().into() };
        assert_eq!(output.content[1], Content::Image(image));
    }
}

#[test]
fn text_that_looks_like_an_image_is_text() {
    for text in
        ["<html>404</html>", "GIF is a format", "GIF89a is a format, and an old one.", "BMW makes cars, and so on"]
    {
        assert_eq!(prepare(text.as_bytes()), Ok(None));
        assert_eq!(Project::with("x.png", text).read("x.png").unwrap(), text);
    }
}

#[test]
fn a_torn_image_is_not_sent() {
    let bytes = encoded(&RgbImage::new(64, 64), ImageFormat::Png);
    assert_refused(Project::with("x.png", &bytes[..bytes.len() / 2]).read("x.png"), "is binary");
}

#[test]
fn a_bmp_becomes_a_png() {
    let image = prepare(&encoded(&RgbImage::new(3, 2), ImageFormat::Bmp)).unwrap().unwrap();
    assert_eq!((image.mime_type.as_str(), dimensions(&image)), ("image/png", (3, 2)));
}

#[test]
fn a_photograph_is_turned_upright_and_a_large_one_shrunk() {
    let quarter_turn = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    for (width, upright) in [(4000, (10, 2000)), (40, (20, 40))] {
        let mut bytes = Vec::new();
        let mut encoder = JpegEncoder::new(&mut bytes);
        encoder.set_exif_metadata(quarter_turn.into()).unwrap();
        encoder.encode_image(&RgbImage::new(width, 20)).unwrap();
        let image = prepare(&bytes).unwrap().unwrap();
        assert_eq!((image.mime_type.as_str(), dimensions(&image)), ("image/jpeg", upright));
    }
}

#[test]
fn an_image_too_heavy_for_png_becomes_a_jpeg() {
    let mut noise = RgbImage::new(1100, 1100);
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let image = prepare(&encoded(&noise, ImageFormat::Bmp)).unwrap().unwrap();
    assert!(image.mime_type == "image/jpeg" && image.data.len() <= 4608 * 1024);
}

#[test]
fn a_decompression_bomb_is_refused_by_its_header() {
    let mut bytes = encoded(&RgbImage::new(1, 1), ImageFormat::Gif);
    bytes[6..10].copy_from_slice(&[20_000u16.to_le_bytes(); 2].concat());
    assert_refused(Project::with("x.gif", bytes).read("x.gif"), "64 megapixels");
}
