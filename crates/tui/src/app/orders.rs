//! Starts slash commands, and carries out what they order.

use std::process::ExitCode;

use coding_agent::Error;

use crate::app::{App, Unfinished, clipboard};
use crate::commands;
use crate::desk::{Desk, ScreenOrder};
use crate::theme::Tone;

impl App {
    pub(super) async fn obey(&mut self, order: ScreenOrder) {
        match order {
            ScreenOrder::Open(dialog) => self.dialogs.push(dialog),
            ScreenOrder::Note(text) => {
                self.doubt_roster();
                self.shown().note(Tone::Dim, &text);
            }
            ScreenOrder::Error(error) => self.shown().error(&error),
            ScreenOrder::Markdown(source) => self.transcript.markdown(&source),
            ScreenOrder::Draft(text) => self.editor.prepend(&text),
            ScreenOrder::Paste(text) => self.editor.paste(&text),
            ScreenOrder::Attach(image) => self.editor.attach_image(image),
            ScreenOrder::Copy(text) => clipboard::copy(text),
            ScreenOrder::Reopen(launch, reply) => _ = reply.send(self.reopen(*launch).await),
            ScreenOrder::ScopeModels(patterns) => self.launch.scoped_models = Some(patterns),
            ScreenOrder::Refresh => self.reload_settings(),
            ScreenOrder::Rebind(keys) => self.bind_keys(keys),
            ScreenOrder::Redraw => {}
            ScreenOrder::Board => self.open_board(),
            ScreenOrder::Visit(worker) => self.start_visit(worker),
            ScreenOrder::Detach => self.detach().await,
            ScreenOrder::Quit => self.exit = Some(ExitCode::SUCCESS),
        }
    }

    /// Work that has ended while the user was asked leaves nothing to go on with.
    async fn detach(&mut self) {
        self.exit = Some(ExitCode::SUCCESS);
        self.refresh_status().await;
        self.refresh_work().await;
        if self.is_working() {
            let (queued, with_images) =
                self.take_queued().await.into_iter().partition(|prompt| prompt.images.is_empty());
            self.give_back(with_images);
            self.unfinished = Some(Unfinished { launch: self.launch.clone(), queued });
        }
    }

    pub(super) fn desk(&self) -> Desk {
        let (session, launch) = (self.session.clone(), self.launch.clone());
        Desk { session, launch, keys: self.keys.clone(), orders: self.orders.clone() }
    }

    pub(super) fn run_command(&self, name: &'static str, argument: &str) {
        let (desk, argument) = (self.desk(), argument.to_owned());
        self.spawn(async move { commands::run(desk, name, argument).await });
    }

    /// After a frame, so that a command that is sent before it is ever drawn lists nothing.
    pub(super) fn list_arguments(&mut self) {
        if let Some(request) = self.editor.take_argument_request() {
            commands::list_arguments(self.desk(), request);
        }
    }

    pub(super) fn spawn(&self, task: impl Future<Output = Result<(), Error>> + Send + 'static) {
        let orders = self.orders.clone();
        tokio::spawn(async move { task.await.map_err(|error| _ = orders.send(ScreenOrder::Error(error))) });
    }
}
