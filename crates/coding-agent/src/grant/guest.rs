//! The grant of a pi that another has started as a harness.

use std::path::PathBuf;

use crate::config::SandboxMode;
use crate::grant::layout::Plot;
use crate::grant::{Access, Grant, real_path};

impl Grant {
    /// A guest in a worker's worktree gets that, which lies in the agent folder, and no more of the repository.
    pub(super) fn for_guest_in(self, workspace: Option<PathBuf>) -> Self {
        let is_lane = |root: &PathBuf| real_path(&self.folders.agent).is_ok_and(|agent| root.starts_with(agent));
        let Some(lane) = workspace.filter(is_lane) else { return self };
        let (folders, mode) = (self.folders.clone(), self.mode);
        self.with_layout(move |mut layout| {
            if layout.places.access(&lane) == Access::None {
                layout.places.add(&lane, Access::Read);
            }
            if mode == SandboxMode::Workspace { layout.narrowed(&folders, Some(&Plot::Lane(lane))) } else { layout }
        })
    }
}
