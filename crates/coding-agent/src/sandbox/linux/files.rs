//! Landlock. It can only allow, so a folder with a hidden place inside is allowed piece by piece around it.

use std::error::Error;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, BitFlags, LandlockStatus, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    make_bitflags,
};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use crate::grant::{Access, Places};
use crate::sandbox::confinement::Enforcement;
use crate::sandbox::linux::carve;

/// Keepers are this same binary, wherever it lies.
const OWN_BINARY: &str = "/proc/self/exe";
/// All that commands get of /dev, where root could otherwise read the disk itself.
const DEVICES: [&str; 8] = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts"];

/// What is not enforced before each version of Landlock.
const GAPS: [(ABI, &str); 3] = [
    (ABI::V2, "Commands cannot move or link a file from one folder to another (Linux 5.19 can)."),
    (ABI::V3, "Without mounts, commands can truncate files outside the workspace (Linux 6.2 stops that)."),
    (ABI::V6, "Commands can signal your other processes (Linux 6.12 stops that)."),
];

pub(super) fn restrict(places: &Places, enforcement: &mut Enforcement) -> Result<(), Box<dyn Error>> {
    // Listing and executing stay open: names are no secret, and a program must be read in order to be run.
    let write = (AccessFs::from_write(ABI::V3) | AccessFs::ReadFile) & !AccessFs::Execute;
    let make_device = make_bitflags!(AccessFs::{MakeChar | MakeBlock});
    let mut ruleset = Ruleset::default().handle_access(write)?.scope(Scope::Signal)?.create()?;
    let mut allow = |path: &Path, access: BitFlags<AccessFs>| -> Result<(), Box<dyn Error>> {
        // A command may have put a link where a place was, and the rule would then be for the link's target.
        let resolve = if path == Path::new(OWN_BINARY) { ResolveFlags::empty() } else { ResolveFlags::NO_SYMLINKS };
        if let Ok(file) = openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), resolve) {
            let is_folder = access == AccessFs::ReadFile || path.is_dir();
            (&mut ruleset).add_rule(PathBeneath::new(
                file,
                if is_folder { access } else { access & AccessFs::from_file(ABI::V3) },
            ))?;
        }
        Ok(())
    };

    let hidden: Vec<_> =
        places.with(Access::None).filter(|path| !places.is_below_writable(path)).chain([Path::new("/dev")]).collect();
    for place in places.with(Access::Read) {
        let holes: Vec<_> = hidden.iter().copied().filter(|hole| *hole != place).collect();
        carve(place, &holes).iter().try_for_each(|piece| allow(piece, AccessFs::ReadFile.into()))?;
    }
    allow(Path::new(OWN_BINARY), AccessFs::ReadFile.into())?;
    let devices = DEVICES.map(|name| Path::new("/dev").join(name));
    places
        .with(Access::Write)
        .chain(devices.iter().map(PathBuf::as_path))
        .try_for_each(|place| allow(place, write & !make_device))?;

    let LandlockStatus::Available { effective_abi, .. } = ruleset.restrict_self()?.landlock else {
        return Err("this kernel does not have it switched on".into());
    };
    enforcement.mechanisms.push(format!("Landlock version {effective_abi}"));
    enforcement.gaps.extend(GAPS.iter().filter(|(since, _)| effective_abi < *since).map(|(_, gap)| (*gap).into()));
    Ok(())
}
