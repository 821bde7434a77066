//! Stopping a run gives queued messages back. If a steer was among them, the next key may send it at once.

use coding_agent::api::{Command, Prompt};

use crate::app::App;
use crate::editor::Saved;
use crate::keys::action;
use crate::terminal::Input;

pub(super) struct Offer {
    /// The steers, and then the follow-ups.
    queued: Vec<Prompt>,
    steers: usize,
    /// The editor without them.
    draft: Saved,
    /// It now waits for the stopped run to end.
    pub is_accepted: bool,
}

impl App {
    pub(super) async fn stop_and_offer(&mut self) {
        // A second thought about a steer that has not gone yet.
        self.offer.take().into_iter().filter(|offer| offer.is_accepted).for_each(|offer| self.give_back(offer.queued));
        self.catch_up().await;
        self.take_back_held_commands();
        let (steers, draft, queued) = (self.activity.steers(), self.editor.save(), self.take_queued().await);
        self.give_back(queued.clone());
        self.offer = (steers > 0 && !queued.is_empty()).then_some(Offer { queued, steers, draft, is_accepted: false });
        self.send(Command::Abort).await;
    }

    /// Says whether the input accepted the offer. Any other key or a paste declines it.
    pub(super) async fn settle_offer(&mut self, input: &Input) -> bool {
        let Some(offer) = self.offer.as_mut().filter(|offer| !offer.is_accepted) else { return false };
        match input {
            Input::Key(key) if self.keys.is(key, action::SUBMIT) && self.dialogs.is_empty() => {
                offer.is_accepted = true;
                self.editor.restore(std::mem::take(&mut offer.draft));
                self.send_offered().await;
                return true;
            }
            Input::Key(_) | Input::Paste(_) => self.offer = None,
            Input::Mouse(_) | Input::Background(_) => {}
        }
        false
    }

    pub(super) async fn send_offered(&mut self) {
        let Some(offer) = self.offer.take_if(|offer| offer.is_accepted && !self.activity.is_running()) else { return };
        for (index, prompt) in offer.queued.iter().enumerate() {
            let delivery = if index < offer.steers { Command::Steer } else { Command::FollowUp };
            if !self.send(delivery(prompt.clone())).await {
                return self.give_back(offer.queued[index..].into());
            }
            self.activity.start();
        }
    }
}
