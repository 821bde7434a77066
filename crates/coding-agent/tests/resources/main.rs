//! Profiles, trust, skills and templates, loaded from real folders.

mod home;
#[cfg(target_os = "linux")]
mod omission;
mod profiles;
mod skills;
mod templates;
mod trust;
