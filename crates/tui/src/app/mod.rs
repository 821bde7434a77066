//! The interactive screen: one loop that takes input, events and orders, and draws when something has changed.

mod activity;
mod asks;
mod captions;
mod clipboard;
mod doze;
mod events;
mod extensions;
mod footer;
mod held;
mod input;
mod layout;
mod offer;
mod orders;
mod outside;
mod preferences;
mod search;
mod session;
mod strip;
mod submit;
mod work;

use std::collections::VecDeque;
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use coding_agent::Error;
use coding_agent::api::{Event, ExtensionDisplay, Prompt, RunEvent, Status};
use coding_agent::config::{Config, TuiMode};
use coding_agent::session::{AgentSession, Events, SessionChoice};
use signal_hook::consts::{SIGHUP, SIGTSTP, SIGWINCH};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::{Instant, sleep_until, timeout};

use crate::desk::{Launch, ScreenOrder};
use crate::dialogs::Dialog;
use crate::editor::Editor;
use crate::keys::Keymap;
use crate::roster::Roster;
use crate::terminal::{self, Keyboard, Modes, Painter, TabProgress};
use crate::theme::{Appearance, Theme};
use crate::transcript::Transcript;
use activity::Activity;
use asks::Ask;
use doze::Doze;

/// Between frames that only show more of a stream. A key is always drawn at once.
const FRAME: Duration = Duration::from_millis(40);
/// The rest of the frame is for reading what has arrived.
const DOZE: Duration = Duration::from_millis(30);
const TICK: Duration = Duration::from_millis(500);
/// While a window is dragged, tmux rewraps at once but reports the size only every 250 ms.
const RESIZE_PAUSE: Duration = Duration::from_millis(300);

/// What the command line asks of the screen.
#[derive(Debug, Default)]
pub struct StartOptions {
    pub mode: Option<TuiMode>,
    pub theme: Option<String>,
    pub name: Option<String>,
    pub prompts: Vec<Prompt>,
    /// Commands that make the last prompt a goal, which is reached when they pass.
    pub until: Vec<String>,
    pub picks_session: bool,
    pub notice: Option<String>,
}

/// A run, or workers, that the user wants to go on without the screen. Its session is closed.
pub struct Unfinished {
    pub launch: Launch,
    /// The messages that had not landed yet. They hold only text.
    pub queued: Vec<Prompt>,
}

struct App {
    config: Arc<Config>,
    launch: Launch,
    session: Result<AgentSession, Error>,
    events: Option<Events>,
    status: Option<Status>,
    status_is_stale: bool,
    branch: Option<String>,
    orders: mpsc::UnboundedSender<ScreenOrder>,

    mode: TuiMode,
    /// `None` while another program has the terminal.
    modes: Option<Modes>,
    keyboard: Keyboard,
    painter: Painter,
    size: (u16, u16),
    /// Until then the size is in doubt, and a frame in `regular` mode could not be erased again.
    resizing_until: Option<Instant>,
    title: String,
    tab_progress: TabProgress,
    keys: Arc<Keymap>,
    theme: Theme,
    /// What a flag or an extension has chosen, in place of the setting.
    theme_override: Option<String>,
    /// What was last reported, so that it is not said again at each reload.
    theme_error: Option<Error>,
    background: Option<[u8; 3]>,

    transcript: Transcript,
    visit: Option<work::Visit>,
    /// The board reads it too.
    roster: watch::Sender<Roster>,
    activity: Activity,
    editor: Editor,
    /// The last one has the keyboard.
    dialogs: Vec<Box<dyn Dialog>>,
    asks: VecDeque<Ask>,
    /// The status lines, widgets and title of extensions.
    displays: Vec<ExtensionDisplay>,
    /// The stored requests that the user has put off.
    postponed: Vec<String>,
    search: Option<search::SearchBar>,
    /// A key that does something else if it is pressed again soon.
    primed: Option<(&'static str, Instant)>,
    offer: Option<offer::Offer>,
    exit: Option<ExitCode>,
    unfinished: Option<Unfinished>,
}

/// Runs until the user quits, the terminal goes away, or `stop` gives an exit status.
pub async fn run(
    config: Config,
    launch: Launch,
    start: StartOptions,
    stop: impl Future<Output = ExitCode>,
) -> Result<(ExitCode, Option<Unfinished>), Error> {
    let mut notices = Vec::from_iter(start.notice.clone());
    let keys = Arc::new(Keymap::load(&config.folders.agent, &mut notices)?);
    // A wrong flag ends the start. A wrong setting is reported on screen, where it can be changed.
    let name = start.theme.as_deref().or(config.settings.theme.as_deref());
    let load = |name| Theme::load(&config, &launch.options.grant, name, Appearance::of(&config, None));
    let (theme, theme_error) = match load(name) {
        Ok(theme) => (theme, None),
        Err(error) if start.theme.is_some() => return Err(error),
        Err(error) => (load(None)?, Some(error)),
    };
    let ((orders, inbox), woken) = (mpsc::unbounded_channel(), Arc::new(Notify::new()));
    let (wake, history) = (woken.clone(), config.folders.state().join("history.jsonl"));
    let history = (launch.options.session != SessionChoice::Unsaved).then_some(history);
    let editor = Editor::new(keys.clone(), config.folders.cwd.clone(), history, Arc::new(move || wake.notify_one()));
    let mode = start.mode.or(config.settings.tui_mode).unwrap_or_default();
    let mut app = App {
        modes: Some(Modes::enter(mode)?),
        keyboard: Keyboard::listen().map_err(cannot_start)?,
        painter: Painter::new(mode),
        size: terminal::size(),
        resizing_until: None,
        title: String::new(),
        tab_progress: TabProgress::default(),
        session: Err(Error::failed("the session is not open yet", "try again")),
        events: None,
        status: None,
        status_is_stale: false,
        branch: None,
        theme_override: start.theme.clone(),
        theme_error: theme_error.clone(),
        background: None,
        transcript: Transcript::default(),
        visit: None,
        roster: watch::Sender::default(),
        postponed: Vec::new(),
        activity: Activity::default(),
        dialogs: Vec::new(),
        asks: VecDeque::new(),
        displays: Vec::new(),
        search: None,
        primed: None,
        offer: None,
        exit: None,
        unfinished: None,
        config: config.into(),
        launch,
        orders,
        mode,
        keys,
        theme,
        editor,
    };
    theme_error.map(|error| app.orders.send(ScreenOrder::Error(error)));
    app.transcript.name_keys(&app.keys);
    app.follow_settings(None);
    app.draw();
    let status = tokio::select! {
        status = app.serve(start, notices, inbox, &woken) => status,
        status = stop => Ok(status),
    };
    let unfinished = app.unfinished.take();
    app.leave(status.is_ok(), unfinished.is_some()).await;
    Ok((status?, unfinished))
}

fn cannot_start(error: std::io::Error) -> Error {
    Error::failed(format!("cannot start the screen: {error}"), "check the limits on threads and open files")
}

impl App {
    async fn serve(
        &mut self,
        start: StartOptions,
        notices: Vec<String>,
        mut orders: mpsc::UnboundedReceiver<ScreenOrder>,
        woken: &Notify,
    ) -> Result<ExitCode, Error> {
        let catch = |number| signal(SignalKind::from_raw(number)).map_err(cannot_start);
        let (mut resizes, mut suspensions) = (catch(SIGWINCH)?, catch(SIGTSTP)?);
        self.begin(start, notices).await?;
        // Not sooner, or after a start that fails the shell would be handed the answer.
        self.keyboard.ask_for_background();
        let (mut inputs, mut events) = (Vec::new(), Vec::new());
        let (mut last_frame, mut timer) = (Instant::now(), pin!(sleep_until(Instant::now())));
        let (mut is_urgent, mut is_changed) = (true, true);
        let (mut doze, mut is_streaming) = (Doze::new(), false);
        loop {
            if let Some(status) = self.exit {
                return Ok(status);
            }
            if self.mode == TuiMode::Regular && self.size != terminal::size() {
                self.resize();
            }
            is_urgent |= self.resizing_until.take_if(|until| *until <= Instant::now()).is_some();
            if self.resizing_until.is_none() && (is_urgent || is_changed && last_frame.elapsed() >= FRAME) {
                self.forget_old_press();
                self.editor.collect_pastes();
                self.collect_answers().await;
                self.refresh_status().await;
                self.refresh_work().await;
                self.draw();
                self.list_arguments();
                (last_frame, is_changed) = (Instant::now(), false);
                doze.after_frame((is_streaming && !self.has_background_work()).then_some(DOZE));
            }
            is_changed |= self.shown().is_dragging();
            let due = self.resizing_until.unwrap_or(last_frame + if is_changed { FRAME } else { TICK });
            if timer.deadline() != due {
                timer.as_mut().reset(due);
            }
            let is_timed = is_changed || self.is_ticking() || self.resizing_until.is_some();
            is_urgent = true;
            tokio::select! {
                biased;
                count = self.keyboard.inputs.recv_many(&mut inputs, usize::MAX) => {
                    self.exit = (count == 0).then(|| ExitCode::from(128 + SIGHUP as u8));
                    self.resizing_until = None;
                    for input in inputs.drain(..) {
                        self.take_input(input).await;
                    }
                }
                _ = resizes.recv() => self.resize(),
                _ = suspensions.recv() => self.suspend().await,
                Some(order) = orders.recv() => {
                    self.catch_up().await;
                    self.obey(order).await;
                }
                () = woken.notified() => {}
                1.. = async { match &mut self.events { Some(open) => open.recv_many(&mut events, 256).await, None => 0 } } => {
                    (is_urgent, is_changed) = (false, true);
                    for numbered in events.drain(..) {
                        is_streaming = matches!(numbered.event, Event::Run(RunEvent::MessageUpdate { .. }));
                        is_urgent |= self.hear(numbered.event).await;
                    }
                }
                () = &mut timer, if is_timed => {}
            }
        }
    }

    fn is_ticking(&self) -> bool {
        self.activity.is_running()
            || self.transcript.is_ticking()
            || self.primed.is_some()
            || self.has_background_work()
    }

    fn has_background_work(&self) -> bool {
        self.jobs() > 0 || self.roster.borrow().is_ticking()
    }

    fn jobs(&self) -> usize {
        self.status.as_ref().map_or(0, |status| status.jobs.len())
    }

    fn resize(&mut self) {
        self.size = terminal::size();
        self.resizing_until = (self.mode == TuiMode::Regular).then(|| Instant::now() + RESIZE_PAUSE);
        terminal::write(self.painter.resized(self.size.0).as_bytes());
    }

    /// Gives the terminal back first, so that a second signal finds nothing left to restore.
    async fn leave(mut self, shows_transcript: bool, goes_on: bool) {
        // What is typed from now on is the shell's. A sequence that never ends must not hold up the exit.
        let _lent = timeout(FRAME, self.keyboard.lend()).await;
        self.release_terminal();
        self.take_back_queued().await;
        let suspended = self.roster.borrow().live().filter(|_| !goes_on);
        self.close_session().await;
        if shows_transcript {
            self.print_farewell(suspended);
        }
    }
}
