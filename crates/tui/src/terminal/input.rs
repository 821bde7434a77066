//! Reads the terminal on a thread of its own, because crossterm blocks until a sequence is whole.

use std::io;
use std::sync::Arc;
use std::thread::Thread;
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEvent};
use rustix::event::{PollFd, PollFlags, poll};
use tokio::sync::{Mutex, OwnedMutexGuard, mpsc};

/// Input that follows this closely came in the same write. With no wait at all, crossterm does not look.
const SAME_WRITE: Duration = Duration::from_micros(50);
/// The rest of an answer that was cut in two follows within this; a person's next key does not.
const SAME_ANSWER: Duration = Duration::from_millis(100);
const BACKGROUND_QUERY: &[u8] = b"\x1b]11;?\x1b\\";
const BACKGROUND_REPLY: &str = "11;rgb";

#[derive(Debug, PartialEq)]
pub(crate) enum Input {
    Key(KeyEvent),
    Paste(String),
    Mouse(MouseEvent),
    Background([u8; 3]),
}

pub(crate) struct Keyboard {
    /// Ends when the terminal goes away.
    pub inputs: mpsc::UnboundedReceiver<Input>,
    turn_to_read: Arc<Mutex<()>>,
}

impl Keyboard {
    pub(crate) fn listen() -> io::Result<Self> {
        let ((sender, inputs), turn_to_read) = (mpsc::unbounded_channel(), Arc::new(Mutex::new(())));
        let (turn, screen) = (turn_to_read.clone(), std::thread::current());
        std::thread::Builder::new().name("input".into()).spawn(move || read(&sender, &turn, &screen))?;
        Ok(Self { inputs, turn_to_read })
    }

    /// The answer, if there is one, comes as input.
    pub(crate) fn ask_for_background(&self) {
        super::write(BACKGROUND_QUERY);
    }

    /// Leaves the input to another program, until the guard is dropped.
    pub(crate) async fn lend(&self) -> OwnedMutexGuard<()> {
        self.turn_to_read.clone().lock_owned().await
    }
}

fn read(sender: &mpsc::UnboundedSender<Input>, turn: &Mutex<()>, screen: &Thread) -> io::Result<()> {
    let (stdin, mut decoder) = (io::stdin(), Decoder::default());
    // Twice, since the first wait may be spent before it looks, if the thread is put aside.
    let has_more = || Ok::<_, io::Error>(event::poll(SAME_WRITE)? || event::poll(SAME_WRITE)?);
    // The first call sets crossterm up, which should not be left to the first key.
    let mut is_ready = true;
    while !sender.is_closed() {
        if is_ready {
            let _turn = turn.blocking_lock();
            while has_more()? {
                decoder.feed(event::read()?, || has_more().unwrap_or(false), |input| _ = sender.send(input));
            }
            decoder.flush(|input| _ = sender.send(input));
            // It may be dozing, which a channel does not end.
            screen.unpark();
        }
        let mut watched = [PollFd::new(&stdin, PollFlags::IN)];
        is_ready = poll(&mut watched, None).is_ok();
        if watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL) {
            break;
        }
    }
    Ok(())
}

/// Picks out what crossterm takes for keys but is not: the terminal's answer, and a paste without brackets.
#[derive(Default)]
struct Decoder {
    reply: Option<String>,
    /// When the start of a reply came alone, and so was sent on as a key.
    sent_as_key: Option<Instant>,
    paste: Option<String>,
}

impl Decoder {
    fn feed(&mut self, event: Event, has_more: impl Fn() -> bool, mut send: impl FnMut(Input)) {
        let key = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => key,
            Event::Paste(text) => return send(Input::Paste(text)),
            Event::Mouse(mouse) => return send(Input::Mouse(mouse)),
            _ => return,
        };
        let typed = match (key.code, key.modifiers - KeyModifiers::SHIFT) {
            (KeyCode::Char(']'), KeyModifiers::ALT) => {
                (self.reply, self.sent_as_key) = (Some(String::new()), None);
                // Alone it is the key, or else the start of an answer that was cut in two.
                if !has_more() {
                    self.sent_as_key = Some(Instant::now());
                    self.flush(&mut send);
                    send(Input::Key(key));
                }
                return;
            }
            (KeyCode::Char(letter), KeyModifiers::NONE) => Some(letter),
            (KeyCode::Enter, _) if key.modifiers.is_empty() => Some('\r'),
            (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
            (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
            _ => None,
        };
        if self.sent_as_key.take().is_some_and(|sent| sent.elapsed() > SAME_ANSWER) {
            self.reply = None;
        }
        if let Some(mut reply) = self.reply.take().filter(|reply| typed.is_some() || !reply.is_empty()) {
            let Some(letter) = typed else {
                return colour(&reply).into_iter().for_each(|colour| send(Input::Background(colour)));
            };
            reply.push(letter);
            if BACKGROUND_REPLY.starts_with(&reply) || reply.starts_with(BACKGROUND_REPLY) && reply.len() < 32 {
                return self.reply = Some(reply);
            }
        }
        match (typed, &mut self.paste) {
            (Some(letter), Some(paste)) => paste.push(letter),
            // Nobody types a key within microseconds of Enter.
            (Some(letter @ ('\r' | '\n')), None) if has_more() => self.paste = Some(letter.into()),
            _ => {
                self.flush(&mut send);
                send(Input::Key(key));
            }
        }
    }

    fn flush(&mut self, mut send: impl FnMut(Input)) {
        self.paste.take().into_iter().for_each(|paste| send(Input::Paste(paste)));
    }
}

/// Each channel has from one to four hexadecimal digits. A translucent urxvt answers `rgba:`, with a fourth channel.
fn colour(reply: &str) -> Option<[u8; 3]> {
    let channel = |digits: &str| {
        let most = 16_u32.checked_pow(digits.len() as u32).filter(|_| (1..=4).contains(&digits.len()))? - 1;
        Some((u32::from_str_radix(digits, 16).ok()? * 255 / most) as u8)
    };
    let (_, channels) = reply.split_once(':')?;
    channels.split('/').take(3).map(channel).collect::<Option<Vec<_>>>()?.try_into().ok()
}
