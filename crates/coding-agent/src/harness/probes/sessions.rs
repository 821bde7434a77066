//! The probes of sessions: finding one, having it back, and opening one beside another.

use super::bench::{Bench, random_word};
use super::hold::Held;
use super::{Finding, Probed, require};
use crate::harness::{Capability, Fault};

const RECALL: &str = "Which word did I ask you to remember? Use no tool, and reply with only that word.";

pub(super) async fn discovery(bench: &mut Bench<'_>) -> Probed {
    if !bench.advertises(Capability::Discovery) {
        return Err(Finding::unsupported("it does not offer session/list"));
    }
    let (id, _) = told_a_word(bench).await?;
    bench.clear().await;
    let listed = bench.driver().await?.discover().await?;
    require(listed.contains(&id), format!("after a restart, session {id} is not among the {} listed", listed.len()))?;
    Ok(format!("after a restart, it listed session {id}"))
}

pub(super) async fn continuation(bench: &mut Bench<'_>) -> Probed {
    if !bench.advertises(Capability::Continuation) {
        return Err(Finding::unsupported("it does not offer session/load"));
    }
    // The later one would come back from an agent that only continues its latest.
    let ((id, word), (_, later_word)) = (told_a_word(bench).await?, told_a_word(bench).await?);
    bench.clear().await;
    let session = bench.driver().await?.load(&id).await?;
    let ended = bench.ask(session, RECALL).await?;
    let is_recalled = ended.says(&word) && !ended.says(&later_word);
    require(is_recalled, format!("asked for {word:?} after a restart, {}", ended.account()))?;
    match bench.driver().await?.load(&uuid::Uuid::now_v7().to_string()).await {
        Ok(_) => Err(Finding::failed("it loads a session that never existed, so a lost one would start afresh")),
        Err(Fault::SessionLost(_)) => {
            Ok(format!("after a restart, it recalled {word:?}, and refused an unknown session"))
        }
        Err(fault) => Err(Finding::from(fault).after("it was asked for a session that never existed")),
    }
}

pub(super) async fn safe_materialization(bench: &mut Bench<'_>) -> Probed {
    let can_load = bench.passed.contains(&Capability::Continuation);
    let retained = if can_load { Some(told_a_word(bench).await?.0) } else { None };
    bench.clear().await;
    let session = bench.session().await?;
    let held = Held::start(bench, session).await?;
    let _new = bench.session().await?;
    let _loaded = match &retained {
        Some(id) => Some(bench.driver().await?.load(id).await?),
        None => None,
    };
    let occasion = if can_load { "one session was made and another loaded" } else { "another session was made" };
    held.finish(bench).await.map_err(|finding| finding.after(occasion))?;
    Ok(format!("a running turn went on to its word after {occasion}"))
}

/// Returns the new session's id, and the word.
async fn told_a_word(bench: &mut Bench<'_>) -> Result<(String, String), Finding> {
    let (session, word) = (bench.session().await?, random_word());
    let ended =
        bench.ask(session, &format!("Remember the word {word}. Use no tool, and reply with only: noted")).await?;
    Ok((ended.session.id, word))
}
