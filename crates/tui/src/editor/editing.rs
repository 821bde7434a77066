//! The keys that move the caret and change the draft.

use std::mem;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::content::Content;
use super::{Editor, Handled};
use crate::keys::action::*;

const MAX_CUTS: usize = 32;

/// What the last key began, which the next may carry on.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Streak {
    #[default]
    None,
    Typing,
    Cutting,
    Yanking {
        start: usize,
        end: usize,
    },
    /// The column is kept across shorter rows.
    Climbing {
        column: usize,
    },
    Recalling,
    Jumping {
        is_forward: bool,
    },
}

impl Editor {
    pub(super) fn edit(&mut self, key: &KeyEvent, streak: Streak) -> Handled {
        let keys = self.keys.clone();
        let is = |id| keys.is(key, id);
        let (field, page) = (&mut self.field, self.view.height.max(1) as isize);
        let caret = field.caret();
        match () {
            _ if is(NEW_LINE) => field.insert("\n"),
            // For terminals that cannot tell shift+enter from enter.
            _ if is(SUBMIT) && field.before().ends_with('\\') => _ = field.replace(caret - 1..caret, "\n"),
            _ if is(SUBMIT) && !field.text().trim().is_empty() => return Handled::Submit,
            _ if is(OLDER) => self.recall(-1),
            _ if is(NEWER) => self.recall(1),
            _ if is(UP) => self.climb_or_recall(-1, streak),
            _ if is(DOWN) => self.climb_or_recall(1, streak),
            _ if is(DRAFT_PAGE_UP) => _ = self.climb(-page, streak),
            _ if is(DRAFT_PAGE_DOWN) => _ = self.climb(page, streak),
            _ if is(LEFT) => field.move_to(field.left()),
            _ if is(RIGHT) => field.move_to(field.right()),
            _ if is(WORD_LEFT) => field.move_to(field.word_left()),
            _ if is(WORD_RIGHT) => field.move_to(field.word_right()),
            _ if is(LINE_START) => field.move_to(field.line_start()),
            _ if is(LINE_END) => field.move_to(field.line_end()),
            _ if is(JUMP_FORWARD) => self.streak = Streak::Jumping { is_forward: true },
            _ if is(JUMP_BACK) => self.streak = Streak::Jumping { is_forward: false },
            _ if is(DELETE_BACK) => _ = field.replace(field.left()..caret, ""),
            _ if is(DELETE_FORWARD) && !field.text().is_empty() => _ = field.replace(caret..field.right(), ""),
            _ if is(CUT_WORD_BACK) => self.cut_to(self.field.word_left(), streak),
            _ if is(CUT_WORD_FORWARD) => self.cut_to(self.field.word_right(), streak),
            // At the edge of a line, these take the line break.
            _ if is(CUT_TO_START) => self.cut_to(self.field.line_start().min(self.field.left()), streak),
            _ if is(CUT_TO_END) => self.cut_to(self.field.line_end().max(self.field.right()), streak),
            _ if is(YANK) => self.yank(caret, caret),
            _ if is(YANK_OLDER) => self.yank_older(streak),
            _ if is(UNDO) => field.undo(),
            _ => match typed(key) {
                Some(c) => self.type_in(c, streak),
                None => return Handled::No,
            },
        }
        Handled::Yes
    }

    pub(super) fn jump(&mut self, target: char, is_forward: bool) {
        let field = &mut self.field;
        let found = match is_forward {
            true => field.text()[field.right()..].find(target).map(|at| field.right() + at),
            false => field.before().rfind(target),
        };
        field.move_to(found.unwrap_or(field.caret()));
    }

    fn type_in(&mut self, c: char, streak: Streak) {
        self.field.insert(&*c.encode_utf8(&mut [0; 4]));
        // Undo takes back a word at a time.
        if streak == Streak::Typing && !c.is_whitespace() {
            self.field.join_insertions();
        }
        self.streak = Streak::Typing;
    }

    /// Returns whether there was a row to go to.
    fn climb(&mut self, rows: isize, streak: Streak) -> bool {
        let (row, here) = self.field.place();
        let column = if let Streak::Climbing { column } = streak { column } else { here };
        let wanted = row.saturating_add_signed(rows);
        let target = self.field.rows(wanted + 1).len() - 1;
        if target != row {
            self.field.move_to_place(target, column);
        }
        self.streak = Streak::Climbing { column };
        target != row
    }

    fn climb_or_recall(&mut self, step: isize, streak: Streak) {
        if streak == Streak::Recalling || !self.climb(step, streak) {
            self.recall(step);
        }
    }

    fn recall(&mut self, step: isize) {
        if let Some(prompt) = self.history.step(step, self.field.content()) {
            self.field.replace_all(prompt);
            self.streak = Streak::Recalling;
        }
    }

    fn cut_to(&mut self, offset: usize, streak: Streak) {
        let caret = self.field.caret();
        let mut cut = self.field.replace(offset.min(caret)..offset.max(caret), "");
        if streak == Streak::Cutting
            && let Some(mut earlier) = self.cuts.pop_front()
        {
            if offset > caret {
                mem::swap(&mut cut, &mut earlier);
            }
            cut.append(earlier);
        }
        if cut != Content::default() {
            self.cuts.push_front(cut);
            self.cuts.truncate(MAX_CUTS);
            self.streak = Streak::Cutting;
        }
    }

    fn yank(&mut self, start: usize, end: usize) {
        if let Some(cut) = self.cuts.front() {
            self.field.replace(start..end, cut.clone());
            self.streak = Streak::Yanking { start, end: start + cut.text().len() };
        }
    }

    fn yank_older(&mut self, streak: Streak) {
        if let Streak::Yanking { start, end } = streak {
            self.cuts.rotate_left(1);
            self.yank(start, end);
        }
    }
}

pub(super) fn typed(key: &KeyEvent) -> Option<char> {
    match key.code {
        KeyCode::Char(c) if (key.modifiers - KeyModifiers::SHIFT).is_empty() && !c.is_control() => Some(c),
        _ => None,
    }
}
