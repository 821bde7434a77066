//! Which slot of a schedule it is now.

use croner::parser::{CronParser, Seconds, Year};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::config::spelling;
use crate::error::Error;

const NAMED: [(&str, &str); 3] = [("hourly", "0 * * * *"), ("daily", "0 0 * * *"), ("weekly", "0 0 * * MON")];

/// When the latest slot began, by the wall clock. So a time that the clocks repeat is one slot, and one that they
/// skip begins when they have.
pub(super) fn slot(cadence: &str, zone: Option<&str>, now: Timestamp) -> Result<DateTime, Error> {
    let zone = zone.filter(|name| *name != "UTC").map_or(Ok(TimeZone::UTC), |name| {
        let hint = "give a name such as Europe/Berlin, and check that this machine has the tzdata package";
        TimeZone::get(name).map_err(|_| Error::usage(format!("there is no time zone `{name}`"), hint))
    })?;
    let refused = |reason: &dyn std::fmt::Display| {
        let closest =
            spelling::closest(cadence, &NAMED.map(|(name, _)| name)).map(|name| format!("did you mean `{name}`?"));
        let forms = "write hourly, daily, weekly, or five cron fields, as in \"30 6 * * MON-FRI\"";
        Error::usage(format!("`{cadence}` is no cadence: {reason}"), closest.unwrap_or(forms.into()))
    };
    let pattern =
        NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(cadence.trim())).map_or(cadence, |named| named.1);
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build();
    let now = zone.to_datetime(now);
    let minute = now.date().at(now.hour(), now.minute(), 0, 0);
    let cron = parser.parse(pattern).map_err(|error| refused(&error))?;
    cron.find_previous_occurrence(&minute, true).map_err(|_| refused(&"that day never comes"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_goes_by_the_wall_clock_of_its_zone() {
        for (cadence, zone, now, begun) in [
            ("hourly", "UTC", "2027-01-02T14:59:59Z", "2027-01-02T14:00"),
            ("daily", "UTC", "2027-01-02T00:00:00Z", "2027-01-02T00:00"),
            ("daily", "America/New_York", "2027-01-02T04:59:00Z", "2027-01-01T00:00"),
            ("weekly", "UTC", "2027-01-03T23:00:00Z", "2026-12-28T00:00"),
            ("30 6 * * MON-FRI", "Asia/Kolkata", "2027-01-03T12:00:00Z", "2027-01-01T06:30"),
            ("*/15 * * * *", "UTC", "2027-01-02T14:44:00Z", "2027-01-02T14:30"),
            // The clocks skip 02:30, and in autumn show it twice.
            ("30 2 * * *", "Europe/Berlin", "2027-03-28T01:00:00Z", "2027-03-28T02:30"),
            ("30 2 * * *", "Europe/Berlin", "2027-10-31T00:30:00Z", "2027-10-31T02:30"),
            ("30 2 * * *", "Europe/Berlin", "2027-10-31T01:30:00Z", "2027-10-31T02:30"),
        ] {
            assert_eq!(slot(cadence, Some(zone), now.parse().unwrap()), Ok(begun.parse().unwrap()), "{cadence} {now}");
        }
    }

    #[test]
    fn what_is_no_cadence_is_refused() {
        for cadence in ["dayly", "0 0 30 2 *", "0 0 9 * * *", "61 * * * *", ""] {
            assert!(slot(cadence, None, Timestamp::UNIX_EPOCH).is_err(), "{cadence}");
        }
    }
}
