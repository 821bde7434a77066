//! Messages that wait for a run to reach a point where it can take them.

use std::collections::VecDeque;

use ai::{Content, Message};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Queue {
    /// Lands once the current reply's tool calls are done.
    Steering,
    /// Lands once the model has nothing more to do.
    FollowUp,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delivery {
    All,
    #[default]
    OneAtATime,
}

#[derive(Debug, Default)]
pub struct Waiting {
    pub delivery: Delivery,
    messages: VecDeque<Message>,
}

impl Waiting {
    pub const CAPACITY: usize = 256;

    pub fn new(delivery: Delivery) -> Self {
        Self { delivery, messages: VecDeque::new() }
    }

    /// Returns whether there was room.
    #[must_use]
    pub fn push(&mut self, message: Message) -> bool {
        let has_room = self.messages.len() < Self::CAPACITY;
        self.messages.extend(has_room.then_some(message));
        has_room
    }

    /// What lands together.
    pub fn take(&mut self) -> Vec<Message> {
        match self.delivery {
            Delivery::All => self.take_all(),
            Delivery::OneAtATime => self.messages.pop_front().into_iter().collect(),
        }
    }

    pub fn take_all(&mut self) -> Vec<Message> {
        self.messages.drain(..).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Message> {
        self.messages.iter()
    }

    pub fn texts(&self) -> Vec<String> {
        self.messages.iter().map(|message| Content::joined(message.input()).into()).collect()
    }
}
