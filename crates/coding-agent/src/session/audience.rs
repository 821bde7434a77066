//! Numbers a session's events and delivers them, without letting a slow listener block the session's commands.

use std::collections::VecDeque;

use tokio::sync::mpsc::{self, error::TrySendError};

use crate::api::{Event, Numbered};
use crate::session::Events;

const EVENTS_IN_FLIGHT: usize = 256;

#[derive(Default)]
pub(super) struct Audience {
    pub last_event: u64,
    listeners: Vec<Listener>,
}

struct Listener {
    events: mpsc::Sender<Numbered>,
    /// Stays short, because the run is not listened to while there is one.
    backlog: VecDeque<Numbered>,
}

impl Audience {
    pub(super) fn join(&mut self) -> Events {
        let (events, receiver) = mpsc::channel(EVENTS_IN_FLIGHT);
        self.listeners.push(Listener { events, backlog: VecDeque::new() });
        receiver
    }

    pub(super) fn publish(&mut self, event: Event) {
        self.last_event += 1;
        self.listeners.retain(|listener| !listener.events.is_closed());
        let copies = std::iter::repeat_n(Numbered { number: self.last_event, event }, self.listeners.len());
        for (listener, event) in self.listeners.iter_mut().zip(copies) {
            if !listener.backlog.is_empty() {
                listener.backlog.push_back(event);
            } else if let Err(TrySendError::Full(event)) = listener.events.try_send(event) {
                listener.backlog.push_back(event);
            }
        }
    }

    pub(super) fn is_behind(&self) -> bool {
        self.listeners.iter().any(|listener| !listener.backlog.is_empty())
    }

    /// Cancelling this loses nothing.
    pub(super) async fn catch_up(&mut self) {
        for Listener { events, backlog } in &mut self.listeners {
            while !backlog.is_empty() {
                match events.reserve().await {
                    Ok(room) => room.send(backlog.pop_front().expect("the backlog is not empty")),
                    Err(_) => backlog.clear(),
                }
            }
        }
    }
}
