//! Changes an input by whole lines, strings and words, which leaves more of its syntax standing than changed bytes do.

use fastrand::Rng;

const ODD_VALUES: &str = r#"null true 0 1 -1 1.5 1e300 18446744073709551615 "" "\n" "\ud83d" [] {} [{}] [null]"#;
const ODD_TEXTS: [&str; 14] =
    [" ", "\t", "\n", "\r", "\r\n", "\\", "\"", "'", "`", "\0", "é", "你", "\u{feff}", "\u{fffd}"];

pub fn mutate(input: &[u8], samples: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
    let cut = rng.choice([lines, strings, strings, words]).unwrap();
    let (mut pieces, others) = (cut(input), cut(rng.choice(samples).unwrap()));
    let at = rng.usize(..=pieces.len());
    let added = match rng.u8(..6) {
        0 => Vec::new(),
        1 => vec![rng.choice(Vec::from_iter(ODD_VALUES.split(' '))).unwrap().as_bytes()],
        2 => vec![rng.choice(ODD_TEXTS).unwrap().as_bytes()],
        3 => stretch(&pieces, rng).into(),
        _ => stretch(&others, rng).into(),
    };
    let removed = rng.choice([0, 1, 1, added.len()]).unwrap();
    pieces.splice(at..pieces.len().min(at + removed), added);
    pieces.concat()
}

/// Repeats some part of the input until it has grown by about this many KiB. The count is even, so that quotes pair up.
pub fn inflate(input: &[u8], kibibytes: usize, rng: &mut Rng) -> Vec<u8> {
    let pieces = rng.choice([lines, strings, words]).unwrap()(input);
    let (before, rest) = pieces.split_at(rng.usize(..=pieces.len()));
    let unit = rest[..rng.usize(1..8).min(rest.len())].concat();
    [before.concat(), unit.repeat(kibibytes * 512_usize.div_ceil(unit.len().max(1)) * 2), rest.concat()].concat()
}

fn stretch<'a, T>(pieces: &'a [T], rng: &mut Rng) -> &'a [T] {
    let rest = &pieces[rng.usize(..=pieces.len())..];
    &rest[..rng.choice([1, 1, 2, 4]).unwrap().min(rest.len())]
}

fn lines(input: &[u8]) -> Vec<&[u8]> {
    input.chunk_by(|a, b| *a != b'\n' || *b == b'\n').collect()
}

fn words(input: &[u8]) -> Vec<&[u8]> {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || *byte == b'_';
    input.chunk_by(|a, b| is_letter(a) && is_letter(b)).collect()
}

/// Like words, but a JSON string is one piece.
fn strings(mut input: &[u8]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while let Some(open) = input.iter().position(|byte| *byte == b'"')
        && let Some(length) = input[open..].windows(2).position(|pair| pair[0] != b'\\' && pair[1] == b'"')
    {
        pieces.extend(words(&input[..open]));
        pieces.push(&input[open..open + length + 2]);
        input = &input[open + length + 2..];
    }
    pieces.extend(words(input));
    pieces
}
