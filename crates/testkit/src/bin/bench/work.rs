//! Inputs that change with the seed.

use std::time::Duration;

use fastrand::Rng;
use pirs_testkit::Rig;

pub(crate) fn words(rng: &mut Rng, count: usize) -> String {
    let word = |_| (0..rng.usize(2..10)).map(|_| rng.lowercase()).collect::<String>();
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

/// Headings, prose and code, of at least this size.
pub(crate) fn markdown(rng: &mut Rng, bytes: usize) -> String {
    let mut text = String::new();
    while text.len() < bytes {
        let (title, prose, name, value) = (words(rng, 2), words(rng, 50), words(rng, 1), words(rng, 5));
        text += &format!("### {title}\n\n{prose}\n\n```python\ndef {name}():\n    return \"{value}\"\n```\n\n");
    }
    text
}

/// Commits a tree of small files.
pub(crate) fn plant(rig: &Rig, files: usize, rng: &mut Rng) {
    let folders = files.div_ceil(25);
    (0..files)
        .for_each(|number| _ = rig.put(format!("{}/{}/{number}.txt", number % 50, number % folders), words(rng, 200)));
    rig.git(&["add", "."]);
    rig.git(&["-c", "gc.auto=0", "commit", "--quiet", "--message=Add"]);
    // A file this new has to be read again each time, by git too.
    std::thread::sleep(Duration::from_secs(3));
}
