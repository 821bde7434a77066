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

    /// What lands together. Custom messages in a row count as one, since none of them is owed a reply of its own.
    pub fn take(&mut self) -> Vec<Message> {
        let count = match self.delivery {
            Delivery::All => self.messages.len(),
            Delivery::OneAtATime => {
                self.iter().take_while(|message| matches!(message, Message::Custom(_))).count().max(1)
            }
        };
        self.messages.drain(..count.min(self.messages.len())).collect()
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
