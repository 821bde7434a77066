//! `pi doctor`'s check of a project's store.

use std::io;
use std::path::Path;

use rustix::fs::{Access, access};

use crate::error::Error;
use crate::store::{Store, database};

impl Store {
    /// Makes no store where there is none.
    pub(crate) fn examine(folder: &Path) -> Result<String, Error> {
        let path = folder.join(Self::FILE);
        let nearest = path.ancestors().find(|place| place.exists()).unwrap_or(folder);
        access(nearest, Access::WRITE_OK).map_err(|error| Error::unwritable(nearest, io::Error::from(error)))?;
        if nearest != path {
            return match nearest.is_dir() {
                true => Ok(format!("none yet; it will be {}", path.display())),
                false => Err(Error::usage(format!("{} is not a folder", nearest.display()), "move it away")),
            };
        }
        let store = Self::open(folder)?;
        let verdict = store.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
        match verdict.map_err(|error| database::unusable(&path, error))?.as_str() {
            "ok" => Ok(format!("{} is sound", path.display())),
            damage => Err(database::unusable(&path, damage)),
        }
    }
}
