//! A download's progress on standard error: a bar in a terminal, and one line for each file in a log.

use coding_agent::models::gguf::Downloaded;

use crate::progress::{CLEAR_LINE, columns};
use crate::report;
use crate::text::line;

const BAR_CELLS: u64 = 20;

#[derive(Default)]
pub struct Meter {
    file: String,
    /// In thousandths, while a bar is on screen.
    drawn: Option<u64>,
}

impl Meter {
    pub fn show(&mut self, Downloaded { file, done, total }: Downloaded) {
        let megabytes = |bytes: u64| bytes.div_ceil(1_000_000);
        if self.file != file {
            self.clear();
            self.file = file.into();
            let resumed = if done > 0 { format!(", going on from {} MB", megabytes(done)) } else { String::new() };
            report::notice(&format!("downloading {file} ({} MB{resumed})", megabytes(total)));
        }
        let share = (done.saturating_mul(1000) / total.max(1)).min(1000);
        if self.drawn != Some(share) && report::can_draw() {
            self.drawn = Some(share);
            let (bar, width) = ("#".repeat((share * BAR_CELLS / 1000) as usize), BAR_CELLS as usize);
            let text = format!("[{bar:-<width$}] {}%, {} of {} MB", share / 10, megabytes(done), megabytes(total));
            report::write(&format!("{CLEAR_LINE}{}", line(&text, columns())));
        }
    }

    fn clear(&mut self) {
        report::write(if self.drawn.take().is_some() { CLEAR_LINE } else { "" });
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.clear();
    }
}
