//! Whatever takes the keyboard for a while: pickers, questions and review screens.

mod approval;
mod board;
mod choice;
mod field;
mod frame;
mod input;
mod page;
mod picker;
mod press;
mod question;
mod reply;
mod review;
mod scroll;

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use crate::theme::Theme;

pub use approval::Approval;
pub use board::Act;
pub(crate) use board::Board;
pub use choice::Choice;
pub use field::Field;
pub use input::Input;
pub use page::Page;
pub use picker::{Item, Picked, Picker, Reaction, Search};
pub use question::Question;
pub use review::Review;

/// Drawn in the editor's place. It reports its outcome on a channel of its own.
pub trait Dialog: Send {
    fn key(&mut self, key: KeyEvent);

    fn paste(&mut self, _text: &str) {}

    /// It is dropped once this is true.
    fn is_closed(&self) -> bool;

    /// The rows that it wants, of at most `available`.
    fn height(&mut self, width: u16, available: u16) -> u16;

    /// Returns where the cursor belongs, if it takes text.
    fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Option<Position>;
}
