//! Tells from file times whether a command made a difference, or someone else did.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::sight::{Stat, Time, Version};
use super::timeline::Interval;

const KILLED: &str = "it changed just as pi was killed, perhaps by your hand";
const MOVED_IN: &str = "it came from a place that undo does not cover, and may be the only copy";

pub(super) struct Difference {
    pub path: PathBuf,
    pub old: Version,
    pub old_identity: i64,
    pub new: Version,
    pub stat: Stat,
    /// False if only its times or its inode differ.
    pub is_change: bool,
}

pub(super) struct Blame<'a> {
    root: &'a Path,
    /// When the scan before began.
    since: Time,
    intervals: &'a [Interval],
    known: HashSet<i64>,
    /// What is at a path where it was not before, by its identity.
    arrivals: HashMap<i64, &'a Difference>,
    /// Folders whose time was set by someone else's new file.
    disturbed: HashSet<&'a Path>,
}

impl<'a> Blame<'a> {
    pub(super) fn new(root: &'a Path, since: Time, intervals: &'a [Interval], differences: &'a [Difference]) -> Self {
        let known = differences.iter().map(|each| each.old_identity).collect();
        let arrivals =
            differences.iter().filter(|each| each.new != Version::ABSENT && each.stat.identity != each.old_identity);
        let arrivals = arrivals.map(|each| (each.stat.identity, each)).collect();
        let mut blame = Self { root, since, intervals, known, arrivals, disturbed: HashSet::new() };
        let foreign = blame
            .arrivals
            .values()
            .filter(|each| !blame.at(each.stat.changed).is_some_and(|interval| interval.is_certain));
        blame.disturbed = foreign.filter_map(|each| each.path.parent()).collect();
        blame
    }

    /// The record whose command made the change, and any reason not to take it back.
    pub(super) fn of(&self, difference: &Difference) -> Option<(i64, Option<&'static str>)> {
        let Difference { new, stat, .. } = difference;
        let interval =
            if *new == Version::ABSENT { self.of_removal(difference) } else { self.of_presence(difference) }?;
        let is_older = stat.born.is_some_and(|born| self.at(born).is_none());
        let doubt = match interval.is_certain {
            false => Some(KILLED),
            true => (is_older && !self.known.contains(&stat.identity)).then_some(MOVED_IN),
        };
        Some((interval.record, doubt))
    }

    fn of_presence(&self, Difference { path, old, new, stat, .. }: &Difference) -> Option<&Interval> {
        // Anyone can set the time of writing, so it can clear a command that only renamed or chmodded, but not accuse one.
        let is_written_by_another =
            (self.since..stat.changed).contains(&stat.written) && self.at(stat.written).is_none();
        match stat.born {
            Some(born) if new.is_folder() && !old.is_folder() && born >= self.since => self.at(born),
            _ if new.is_file() && is_written_by_another => None,
            _ if stat.changed >= self.since => self.at(stat.changed),
            // It came along with a folder that was moved.
            _ => self.at(self.changed_folder(path)?.1),
        }
    }

    fn of_removal(&self, difference: &Difference) -> Option<&Interval> {
        // The two halves of a rename go together, or undo could remove one name without bringing back the other.
        if let Some(interval) = self.arrivals.get(&difference.old_identity).map(|renamed| self.of_presence(renamed)) {
            return interval;
        }
        let (folder, time) = self.changed_folder(&difference.path)?;
        // When the time of the removal is lost, a command is assumed: bringing a file back destroys nothing.
        let earlier = self
            .intervals
            .iter()
            .filter(|interval| interval.is_certain && (self.since..time).contains(interval.span.end()));
        let assumed = earlier.max_by_key(|interval| interval.span.end()).filter(|_| self.disturbed.contains(folder));
        assumed.or(self.at(time))
    }

    /// The nearest folder above `path` that has changed since the scan before, and when.
    fn changed_folder<'p>(&self, path: &'p Path) -> Option<(&'p Path, Time)> {
        let folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(self.root));
        let mut times =
            folders.filter_map(|folder| Some((folder, Stat::from(&folder.symlink_metadata().ok()?).changed)));
        times.find(|(_, time)| *time >= self.since)
    }

    /// Where the commands of two processes overlap, the one that started last is the likelier.
    fn at(&self, time: Time) -> Option<&Interval> {
        let holding = self.intervals.iter().filter(|interval| interval.span.contains(&time));
        holding.max_by_key(|interval| (interval.is_certain, interval.span.start()))
    }
}
