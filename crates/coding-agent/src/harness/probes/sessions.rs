//! The probes of sessions: finding one, having it back, and opening one beside another.

use super::hold::Held;
use super::trial::{Trial, random_word};
use super::{Finding, Probed, require};
use crate::harness::{Capability, Fault};

const RECALL: &str = "Which word did I ask you to remember? Use no tool, and reply with only that word.";

pub(super) async fn discovery(trial: &mut Trial<'_>) -> Probed {
    if !trial.advertises(Capability::Discovery) {
        return Err(Finding::unsupported("it does not offer session/list"));
    }
    let (id, _) = told_a_word(trial).await?;
    trial.clear().await;
    let listed = trial.driver().await?.discover().await?;
    require(listed.contains(&id), format!("after a restart, session {id} is not among the {} listed", listed.len()))?;
    Ok(format!("after a restart, it listed session {id}"))
}

pub(super) async fn continuation(trial: &mut Trial<'_>) -> Probed {
    if !trial.advertises(Capability::Continuation) {
        return Err(Finding::unsupported("it does not offer session/load"));
    }
    // The later one would come back from an agent that only continues its latest.
    let ((id, word), (_, later_word)) = (told_a_word(trial).await?, told_a_word(trial).await?);
    trial.clear().await;
    let session = trial.driver().await?.load(&id).await?;
    let ended = trial.ask(session, RECALL).await?;
    let is_recalled = ended.says(&word) && !ended.says(&later_word);
    require(is_recalled, format!("asked for {word:?} after a restart, {}", ended.account()))?;
    match trial.driver().await?.load(&uuid::Uuid::now_v7().to_string()).await {
        Ok(_) => Err(Finding::failed("it loads a session that never existed, so a lost one would start afresh")),
        Err(Fault::SessionLost(_)) => {
            Ok(format!("after a restart, it recalled {word:?}, and refused an unknown session"))
        }
        Err(fault) => Err(Finding::from(fault).after("it was asked for a session that never existed")),
    }
}

pub(super) async fn safe_materialization(trial: &mut Trial<'_>) -> Probed {
    let can_load = trial.passed.contains(&Capability::Continuation);
    let retained = if can_load { Some(told_a_word(trial).await?.0) } else { None };
    trial.clear().await;
    let session = trial.session().await?;
    let held = Held::start(trial, session).await?;
    let _new = trial.session().await?;
    let _loaded = match &retained {
        Some(id) => Some(trial.driver().await?.load(id).await?),
        None => None,
    };
    let occasion = if can_load { "one session was made and another loaded" } else { "another session was made" };
    held.finish(trial).await.map_err(|finding| finding.after(occasion))?;
    Ok(format!("a running turn went on to its word after {occasion}"))
}

/// Returns the new session's id, and the word.
async fn told_a_word(trial: &mut Trial<'_>) -> Result<(String, String), Finding> {
    let (session, word) = (trial.session().await?, random_word());
    let ended =
        trial.ask(session, &format!("Remember the word {word}. Use no tool, and reply with only: noted")).await?;
    Ok((ended.session.id, word))
}
