//! A program in a pseudo-terminal, and the screen that a terminal would show for it.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

const PATIENCE: Duration = Duration::from_secs(20);
const SCROLLBACK_ROWS: usize = 5000;

pub struct Screen {
    pub child: Child,
    /// Every byte that the program has written.
    pub output: Vec<u8>,
    pub terminal: vt100::Parser,
    master: Option<File>,
    slave: File,
}

impl Screen {
    /// The command gets a session of its own, with the terminal as its controlling one.
    #[expect(unsafe_code, reason = "a session can be started only between fork and exec")]
    pub(crate) fn start(mut command: Command, columns: u16, rows: u16) -> std::io::Result<Self> {
        let master = rustix::fs::open("/dev/ptmx", OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master))?;
        let flags = OFlags::from(OpenptFlags::RDWR | OpenptFlags::NOCTTY) | OFlags::CLOEXEC;
        let slave = File::from(rustix::fs::open(pty::ptsname(&master, [])?, flags, Mode::empty())?);
        termios::tcsetwinsize(&slave, size(columns, rows))?;
        command.stdin(slave.try_clone()?).stdout(slave.try_clone()?).stderr(slave.try_clone()?);
        let take_terminal =
            || Ok(rustix::process::setsid().and_then(|_| rustix::process::ioctl_tiocsctty(rustix::stdio::stdin()))?);
        // SAFETY: both are plain system calls, which take no lock and allocate nothing.
        unsafe { command.pre_exec(take_terminal) };
        let terminal = vt100::Parser::new(cells(rows), cells(columns), SCROLLBACK_ROWS);
        Ok(Self { child: command.spawn()?, output: Vec::new(), terminal, master: Some(master.into()), slave })
    }

    pub fn write(&mut self, keys: &str) {
        self.master.as_ref().expect("an open terminal").write_all(keys.as_bytes()).expect("type");
    }

    /// Types a line and presses Enter. It returns once the line is read, since more after Enter would be a paste.
    pub fn submit(&mut self, line: &str) {
        self.write(&format!("{line}\r"));
        self.watch(Duration::from_millis(30));
        self.until("the input to be read", |screen| rustix::io::ioctl_fionread(&screen.slave) == Ok(0));
    }

    pub fn text(&self) -> String {
        let columns = self.terminal.screen().size().1.get();
        let rows = self.terminal.screen().rows(0, columns).map(|row| row.trim_end().to_owned());
        rows.collect::<Vec<_>>().join("\n")
    }

    /// The scrollback, and then the screen.
    pub fn history(&mut self) -> String {
        self.terminal.screen_mut().set_scrollback(usize::MAX);
        let mut rows = String::new();
        for back in (1..=self.terminal.screen().scrollback()).rev() {
            self.terminal.screen_mut().set_scrollback(back);
            rows += &format!("{}\n", self.text().lines().next().unwrap_or_default());
        }
        self.terminal.screen_mut().set_scrollback(0);
        rows + &self.text()
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) {
        self.until(&format!("{text:?}"), |screen| screen.text().contains(text));
    }

    #[track_caller]
    pub fn hides(&mut self, text: &str) {
        self.until(&format!("{text:?} to go"), |screen| !screen.text().contains(text));
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while !holds(self) {
            assert!(started.elapsed() < PATIENCE, "waited in vain for {what}; the screen shows:\n{}", self.text());
            self.read(Duration::from_millis(5));
        }
    }

    /// Takes in whatever is drawn for so long.
    pub fn watch(&mut self, time: Duration) {
        let started = Instant::now();
        while let Some(left) = time.checked_sub(started.elapsed()) {
            self.read(left);
        }
    }

    /// The time from typing to the first byte of the frame, which is written whole.
    pub fn time_frame(&mut self, keys: &str) -> Duration {
        self.watch(Duration::from_millis(10));
        let started = Instant::now();
        self.write(keys);
        let master = self.master.as_ref().expect("an open terminal");
        assert_eq!(poll(&mut [PollFd::new(master, PollFlags::IN)], Timespec::try_from(PATIENCE).ok().as_ref()), Ok(1));
        started.elapsed()
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.terminal.screen_mut().set_size(cells(rows), cells(columns));
        termios::tcsetwinsize(&self.slave, size(columns, rows)).expect("resize");
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).expect("send a signal");
    }

    pub fn hang_up(&mut self) {
        self.master = None;
    }

    #[track_caller]
    pub fn exit(&mut self) -> ExitStatus {
        self.until("the program to end", |screen| screen.child.try_wait().is_ok_and(|status| status.is_some()));
        while self.read(Duration::from_millis(20)) {}
        self.child.wait().expect("the status")
    }

    /// Whether every mode is as a shell expects it.
    pub fn is_restored(&self) -> bool {
        let (screen, modes) = (self.terminal.screen(), termios::tcgetattr(&self.slave).expect("the modes").local_modes);
        let count = |sequence: &[u8]| self.output.windows(sequence.len()).filter(|each| *each == sequence).count();
        modes.contains(LocalModes::ICANON | LocalModes::ECHO)
            && !(screen.alternate_screen() || screen.bracketed_paste() || screen.hide_cursor())
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
            && count(b"\x1b[>1u") == count(b"\x1b[<u")
    }

    pub fn has_written(&self, bytes: &str) -> bool {
        self.output.windows(bytes.len()).any(|each| each == bytes.as_bytes())
    }

    fn read(&mut self, wait: Duration) -> bool {
        let Some(mut master) = self.master.as_ref() else {
            std::thread::sleep(wait);
            return false;
        };
        let is_ready = poll(&mut [PollFd::new(master, PollFlags::IN)], Timespec::try_from(wait).ok().as_ref()) == Ok(1);
        let mut bytes = [0; 1 << 16];
        let length = if is_ready { master.read(&mut bytes).unwrap_or(0) } else { 0 };
        self.output.extend(&bytes[..length]);
        self.terminal.process(&bytes[..length]);
        length > 0
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn size(columns: u16, rows: u16) -> Winsize {
    Winsize { ws_col: columns, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 }
}

fn cells(count: u16) -> NonZeroU16 {
    count.try_into().expect("a size of at least one cell")
}
