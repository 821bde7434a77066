//! The probes of turns: a long one, two in one session, and several in as many sessions.

use futures_util::future::join_all;
use tokio::time::timeout;

use super::hold::{Held, Hold};
use super::trial::Trial;
use super::{Finding, Probed, require};
use crate::harness::ForeignSession;

const SESSIONS: usize = 4;

pub(super) async fn long_turn(trial: &mut Trial<'_>) -> Probed {
    let session = trial.session().await?;
    let held = Held::start(trial, session).await?;
    let silence = format!("{} s of silence", trial.lull().as_secs_f64());
    _ = timeout(trial.lull(), held.turn.has_ended.cancelled()).await;
    held.finish(trial).await.map_err(|finding| finding.after(&format!("up to {silence}")))?;
    Ok(format!("a turn outlasted {silence}, and ended with its command's word"))
}

pub(super) async fn serialization(trial: &mut Trial<'_>) -> Probed {
    let session = trial.session().await?;
    let (bridge, id) = (session.bridge.clone(), session.id.clone());
    let held = Held::start(trial, session).await?;
    let mut second = Hold::new(&trial.work, format!("{}-next", held.hold.name))?;
    // pi itself never sends one, so this goes past `ForeignSession`.
    let prompt = ForeignSession::prompt_of(&id, &second.prompt());
    let interjection = tokio::spawn(async move { bridge.request("session/prompt", prompt).await });
    let has_overlapped = timeout(trial.lull(), second.starts()).await.is_ok();
    require(!has_overlapped, "a second prompt's command started while the first turn was still open")?;
    let was_answered_at_once = interjection.is_finished();
    second.release().await;
    held.finish(trial).await.map_err(|finding| finding.after("a second prompt"))?;
    let answer =
        timeout(trial.timeout, interjection).await.map_err(|_| trial.late("the second prompt was not answered"))?;
    let fate = match answer {
        Ok(Err(_)) => "was refused",
        _ if !was_answered_at_once => "waited",
        _ => return Err(Finding::failed("a second prompt was answered as done before its command had run")),
    };
    Ok(format!("a second prompt {fate}, and the first turn ended with its word"))
}

pub(super) async fn concurrency(trial: &mut Trial<'_>) -> Probed {
    let mut sessions = Vec::new();
    for _ in 0..SESSIONS {
        sessions.push(trial.session().await?);
    }
    let mut turns = sessions.into_iter().map(|session| Held::order(trial, session)).collect::<Result<Vec<_>, _>>()?;
    let started = join_all(turns.iter_mut().map(|held| held.starts_within(trial.timeout))).await;
    let mut running = Vec::new();
    for (mut held, has_started) in turns.into_iter().zip(started) {
        let is_running = has_started && !held.hold.dies_within(Default::default()).await;
        held.hold.release().await;
        running.extend(is_running.then_some(held));
    }
    let evidence = format!("{} of {SESSIONS} sessions had a command running at the same moment", running.len());
    require(running.len() > 1, &evidence)?;
    let count = running.len();
    for held in running {
        trial.end_of(held.turn).await?.done()?;
    }
    trial.concurrent = count;
    Ok(evidence)
}
