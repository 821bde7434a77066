//! Approvals, the web, profiles and trust, end to end.
