//! The terminal itself: its modes, its input, and the bytes that draw a frame.

pub(crate) mod graphics;
mod input;
mod modes;
mod painter;
mod tab_progress;

pub(crate) use input::{Input, Keyboard};
pub(crate) use modes::Modes;
pub(crate) use painter::{Frame, Painter};
pub(crate) use tab_progress::TabProgress;

/// Columns and rows. A terminal that reports none gets the usual size.
pub(crate) fn size() -> (u16, u16) {
    let reported = rustix::termios::tcgetwinsize(std::io::stdout()).ok().map(|size| (size.ws_col, size.ws_row));
    reported.filter(|(columns, rows)| *columns > 0 && *rows > 0).unwrap_or((80, 24))
}

/// One unbuffered write, so that a frame arrives whole. A failure shows as the end of input.
pub(crate) fn write(mut bytes: &[u8]) {
    use rustix::event::{PollFd, PollFlags, poll};
    let stdout = std::io::stdout();
    while !bytes.is_empty() {
        match rustix::io::write(&stdout, bytes) {
            Ok(length) => bytes = &bytes[length..],
            Err(rustix::io::Errno::INTR) => {}
            // Another program may have left the terminal non-blocking.
            Err(rustix::io::Errno::AGAIN) => _ = poll(&mut [PollFd::new(&stdout, PollFlags::OUT)], None),
            Err(_) => return,
        }
    }
}
