//! A screen that takes a command's orders, and draws its dialogs as plain text.

use coding_agent::Error;
use coding_agent::api::{Command, Event, SessionEvent, Status};
use coding_agent::config::Folders;
use coding_agent::session::{AgentSession, SessionChoice};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pirs_tui::commands;
use pirs_tui::desk::{Desk, Launch, ScreenOrder};
use pirs_tui::dialogs::Dialog;
use pirs_tui::theme::Theme;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::{Value, json};
use testkit::{Reply, Rig, Wire};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

pub(crate) struct Screen {
    pub rig: Rig,
    pub desk: Desk,
    pub dialog: Option<Box<dyn Dialog>>,
    /// Notes, tables and errors.
    pub said: String,
    pub draft: String,
    orders: mpsc::UnboundedReceiver<ScreenOrder>,
    command: Option<JoinHandle<Result<(), Error>>>,
}

impl Screen {
    pub(crate) async fn new() -> Self {
        let rig = Rig::new("pi", Wire::Completions);
        let models = json!([{"id": "m"}, {"id": "other", "reasoning": true}]);
        let url = rig.server.base_url(Wire::Completions);
        let test = json!({"api": "openai-completions", "baseUrl": url, "apiKey": Rig::KEY, "models": models});
        // A local server whose models are listed is never looked for.
        let local = json!({"models": [{"id": "none", "type": "embedding"}]});
        let providers = json!({"test": test, "ollama": local, "llama.cpp": local, "lmstudio": local, "vllm": local});
        rig.put(rig.agent_dir.join("models.json"), json!({"providers": providers}).to_string());
        let folders = Folders::locate(Some(&rig.agent_dir), &rig.repo).unwrap();
        let launch =
            Launch { folders, trust: None, options: Default::default(), scoped_models: None, is_planning: false };
        let (sender, orders) = mpsc::unbounded_channel();
        let desk = Desk { session: open(&launch).await, launch, keys: Default::default(), orders: sender };
        Self { rig, desk, orders, dialog: None, said: String::new(), draft: String::new(), command: None }
    }

    pub(crate) fn session(&self) -> &AgentSession {
        self.desk.session.as_ref().unwrap()
    }

    pub(crate) async fn status(&self) -> Status {
        self.session().status().await.unwrap()
    }

    pub(crate) fn saved(&self, file: &str) -> Value {
        serde_json::from_slice(&self.rig.bytes(self.rig.agent_dir.join(file))).unwrap()
    }

    pub(crate) async fn prompt(&self, text: &str, replies: impl IntoIterator<Item = Reply>) {
        self.rig.server.says(replies);
        let (_, mut events) = self.session().subscribe().await.unwrap();
        self.session().send(Command::Prompt(text.into())).await.unwrap();
        while !matches!(events.recv().await.unwrap().event, Event::Session(SessionEvent::AgentSettled { .. })) {}
    }

    /// Returns once the command waits on a dialog, or is over.
    pub(crate) async fn run(&mut self, name: &'static str, argument: &str) {
        if let Ok(Status { id, is_stored: true, .. }) = async { self.desk.session.clone()?.status().await }.await {
            self.desk.launch.options.session = SessionChoice::Existing(id);
        }
        self.said.clear();
        self.command = Some(tokio::spawn(commands::run(self.desk.clone(), name, argument.into())));
        self.settle().await;
    }

    pub(crate) async fn press(&mut self, keys: &str) {
        press(self.dialog.as_deref_mut().expect("a dialog"), keys);
        self.dialog.take_if(|dialog| dialog.is_closed());
        self.settle().await;
    }

    pub(crate) fn shown(&mut self) -> String {
        draw(self.dialog.as_deref_mut().expect("a dialog"), 40, 20)
    }

    pub(crate) async fn until_shown(&mut self, text: &str) {
        while !self.shown().contains(text) {
            let order = self.orders.recv().await.unwrap();
            self.take(order).await;
        }
    }

    async fn settle(&mut self) {
        while let (None, Some(command)) = (&self.dialog, &mut self.command) {
            tokio::select! {
                biased;
                Some(order) = self.orders.recv() => self.take(order).await,
                outcome = command => {
                    self.said.extend(outcome.unwrap().err().map(|error| format!("error: {error}")));
                    self.command = None;
                }
            }
        }
    }

    async fn take(&mut self, order: ScreenOrder) {
        match order {
            ScreenOrder::Open(dialog) => self.dialog = Some(dialog),
            ScreenOrder::Note(text) | ScreenOrder::Markdown(text) | ScreenOrder::Copy(text) => self.said += &text,
            ScreenOrder::Draft(text) => self.draft = text,
            ScreenOrder::ScopeModels(patterns) => self.desk.launch.scoped_models = Some(patterns),
            ScreenOrder::Reopen(launch, reply) => {
                if let Ok(session) = &self.desk.session {
                    session.close().await;
                }
                (self.desk.session, self.desk.launch) = (open(&launch).await, *launch);
                _ = reply.send(self.desk.session.clone());
            }
            ScreenOrder::Quit => self.said += "quit",
            _ => {}
        }
    }
}

async fn open(launch: &Launch) -> Result<AgentSession, Error> {
    AgentSession::open(launch.config()?, launch.options.clone()).await
}

/// Control characters stand for their keys, and so do arrows. A double one is held with Alt.
pub(crate) fn press(dialog: &mut dyn Dialog, keys: &str) {
    for key in keys.chars() {
        dialog.key(match key {
            '\n' => KeyCode::Enter.into(),
            '\t' => KeyCode::Tab.into(),
            '\x1b' => KeyCode::Esc.into(),
            '↑' => KeyCode::Up.into(),
            '⇑' => KeyEvent::new(KeyCode::Up, KeyModifiers::ALT),
            '↓' => KeyCode::Down.into(),
            '\x01'..='\x1a' => KeyEvent::new(KeyCode::Char((key as u8 + 0x60).into()), KeyModifiers::CONTROL),
            _ => KeyCode::Char(key).into(),
        });
    }
}

pub(crate) fn draw(dialog: &mut dyn Dialog, width: u16, available: u16) -> String {
    let area = Rect::new(0, 0, width, dialog.height(width, available));
    assert!(area.height <= available);
    let mut buffer = Buffer::empty(area);
    dialog.render(area, &mut buffer, &Theme::default());
    let row = |y| (0..width).map(|x| buffer[(x, y)].symbol()).collect::<String>().trim_end().to_owned() + "\n";
    (0..area.height).map(row).collect()
}

pub(crate) fn draw_at_every_small_size(dialog: &mut dyn Dialog) {
    for (width, height) in (0..12).flat_map(|width| (0..9).map(move |height| (width, height))) {
        assert!(!draw(dialog, width, height).contains('\x1b'));
    }
}
