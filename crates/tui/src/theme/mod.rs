//! Colours, by what they mean.

use ratatui::style::{Color, Modifier, Style};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Text,
    Dim,
    Accent,
    Success,
    Warning,
    Error,
    Border,
    /// The chosen row of a list.
    Selected,
    Added,
    Removed,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Theme;

impl Theme {
    pub fn style(&self, role: Role) -> Style {
        match role {
            Role::Text => Style::new(),
            Role::Dim | Role::Border => Style::new().add_modifier(Modifier::DIM),
            Role::Accent => Style::new().fg(Color::Cyan),
            Role::Success | Role::Added => Style::new().fg(Color::Green),
            Role::Warning => Style::new().fg(Color::Yellow),
            Role::Error | Role::Removed => Style::new().fg(Color::Red),
            Role::Selected => Style::new().add_modifier(Modifier::REVERSED),
        }
    }
}
