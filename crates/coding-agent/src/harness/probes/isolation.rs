//! The probes of what one turn does to another: by its cancelling, by its words, and by its failure.

use tokio::time::timeout;

use super::hold::Held;
use super::trial::Trial;
use super::{Finding, Probed, require};
use crate::harness::{Capability, ForeignSession, Stop};

pub(super) async fn exact_cancel(trial: &mut Trial<'_>) -> Probed {
    let (mut doomed, other) = match trial.passed.contains(&Capability::Concurrency) {
        true => two_at_once(trial).await.map(|[doomed, other]| (doomed, Some(other)))?,
        false => {
            let session = trial.session().await?;
            (Held::start(trial, session).await?, None)
        }
    };
    // Some end only a command that has barely begun.
    tokio::time::sleep(trial.lull() / 4).await;
    doomed.turn.cancel.cancel();
    let ended = trial.end_of(doomed.turn).await.map_err(|finding| finding.after("a cancel"))?;
    require(ended.stop == Ok(Stop::Cancelled), format!("after a cancel, {}", ended.account()))?;
    if !doomed.hold.dies_within(trial.timeout).await {
        return Err(trial.late("the turn was cancelled, but its command did not end"));
    }
    let mut evidence = String::from("the turn and its command ended, and the session took another");
    if let Some(other) = other {
        other.finish(trial).await.map_err(|finding| finding.after("another session's cancel"))?;
        evidence += "; another session's turn went on";
    }
    let next = Held::start(trial, ended.session).await.map_err(|finding| finding.after("a cancel"))?;
    next.finish(trial).await.map(|_| evidence)
}

pub(super) async fn streams(trial: &mut Trial<'_>) -> Probed {
    if !trial.passed.contains(&Capability::Concurrency) {
        return Err(Finding::skipped("it was not seen to run two turns at once"));
    }
    let mut turns = two_at_once(trial).await?;
    let words = turns.each_ref().map(|held| held.hold.word.clone());
    for held in &mut turns {
        held.hold.release().await;
    }
    for (at, held) in turns.into_iter().enumerate() {
        let ended = trial.end_of(held.turn).await?.done()?;
        require(!ended.everything.contains(&words[1 - at]), "one session's word came in the other's updates")?;
        require(ended.says(&words[at]), format!("beside another, {}, not its own word", ended.account()))?;
    }
    Ok("of two turns at once, each was sent its own word and not the other's".into())
}

pub(super) async fn failures(trial: &mut Trial<'_>) -> Probed {
    // It starts first, so a daemon that its processes share is in its tree.
    let session = trial.session().await?;
    let mut doomed = Held::start(trial, session).await?;
    trial.start_another().await?;
    let session = trial.session().await?;
    let bridge = session.bridge.clone();
    let survivor = Held::start(trial, session).await.map_err(|finding| finding.after("a second process started"))?;

    let stray = ForeignSession::prompt_of(&uuid::Uuid::now_v7().to_string(), "Reply with only: ready");
    _ = timeout(trial.lull(), bridge.request("session/prompt", stray)).await;
    require(bridge.is_alive(), "a prompt for an unknown session ended the process, and a running turn with it")?;
    trial.stop_the_first().await;
    trial.end_of(doomed.turn).await?;
    if !doomed.hold.dies_within(trial.timeout).await {
        return Err(trial.late("its process was ended, but its command did not end"));
    }
    let occasion = "a bad request, and the end of another process and its command";
    survivor.finish(trial).await.map_err(|finding| finding.after(occasion))?;
    Ok(format!("a turn went on to its word after {occasion}"))
}

async fn two_at_once(trial: &mut Trial<'_>) -> Result<[Held; 2], Finding> {
    let (one, other) = (trial.session().await?, trial.session().await?);
    Ok([Held::start(trial, one).await?, Held::start(trial, other).await?])
}
