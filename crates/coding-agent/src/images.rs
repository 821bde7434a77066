//! Turns a file's bytes into an image that every provider accepts.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult};

const MAX_SIDE: u32 = 2000;
/// What fits in 4.5 MiB of base64.
const MAX_BYTES: usize = 4608 * 1024 / 4 * 3;
const MAX_SOURCE_SIDE: u32 = 30_000;
const MAX_SOURCE_MEGAPIXELS: u32 = 64;

/// `None` when the bytes do not decode as an image. One that is acceptable as it is keeps its bytes.
pub fn prepare(bytes: &[u8]) -> Result<Option<ai::Image>, String> {
    // Real images hold a NUL. Prose that starts `GIF89a` does not, but can spell out a huge width and height.
    let Some(format) = image::guess_format(bytes).ok().filter(|_| bytes.contains(&0)) else { return Ok(None) };
    let mut decoder = match ImageReader::with_format(Cursor::new(bytes), format).into_decoder() {
        Ok(decoder) => decoder,
        Err(ImageError::Limits(_)) => return Err(over_limit()),
        Err(_) => return Ok(None),
    };
    let (width, height) = decoder.dimensions();
    if width.max(height) > MAX_SOURCE_SIDE || width * height > MAX_SOURCE_MEGAPIXELS * 1_000_000 {
        return Err(over_limit());
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let Ok(mut image) = DynamicImage::from_decoder(decoder) else { return Ok(None) };

    if width.max(height) > MAX_SIDE {
        image = image.resize(MAX_SIDE, MAX_SIDE, FilterType::Triangle);
    } else if format != ImageFormat::Bmp && bytes.len() <= MAX_BYTES && orientation == Orientation::NoTransforms {
        return Ok(Some(attachment(bytes, format)));
    }
    image.apply_orientation(orientation);
    encode(&image, format).map(Some).map_err(|error| format!("The image could not be converted: {error}."))
}

/// PNG keeps a screenshot's text sharp; JPEG is for photographs and for whatever PNG cannot fit.
fn encode(image: &DynamicImage, source: ImageFormat) -> ImageResult<ai::Image> {
    let mut bytes = Vec::new();
    if source != ImageFormat::Jpeg {
        image.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?;
        if bytes.len() <= MAX_BYTES {
            return Ok(attachment(&bytes, ImageFormat::Png));
        }
    }
    let opaque = image.to_rgb8();
    // At the last quality even pure noise fits.
    for quality in [85, 60, 20] {
        bytes.clear();
        JpegEncoder::new_with_quality(&mut bytes, quality).encode_image(&opaque)?;
        if bytes.len() <= MAX_BYTES {
            break;
        }
    }
    Ok(attachment(&bytes, ImageFormat::Jpeg))
}

fn attachment(bytes: &[u8], format: ImageFormat) -> ai::Image {
    ai::Image { data: BASE64_STANDARD.encode(bytes), mime_type: format.to_mime_type().into() }
}

fn over_limit() -> String {
    format!(
        "The image is over the limit of {MAX_SOURCE_MEGAPIXELS} megapixels or {MAX_SOURCE_SIDE} pixels a side. \
         Shrink or crop it first."
    )
}
