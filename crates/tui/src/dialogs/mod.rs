//! Whatever takes the keyboard for a while: pickers, questions and review screens.

mod approval;
mod board;
mod border;
mod choice;
mod field;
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

pub use approval::ApprovalDialog;
pub(crate) use board::{Act, BoardDialog};
pub use choice::ChoiceDialog;
pub(crate) use field::Field;
pub(crate) use input::InputDialog;
pub(crate) use page::PageDialog;
pub(crate) use picker::{Item, Picked, Picker, Query, Reaction, Stroke};
pub use question::QuestionDialog;
pub(crate) use review::ReviewDialog;

/// Drawn in the editor's place. It reports its outcome on a channel of its own.
pub trait Dialog: Send {
    fn key(&mut self, key: KeyEvent);

    fn paste(&mut self, _text: &str) {}

    /// A list is sent the usual keys in place of those that the user has bound to `tui.select` actions.
    fn is_list(&self) -> bool {
        false
    }

    /// It is dropped once this is true.
    fn is_closed(&self) -> bool;

    /// The rows that it wants, of at most `available`.
    fn height(&mut self, width: u16, available: u16) -> u16;

    /// Returns where the cursor belongs, if it takes text.
    fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Option<Position>;
}
