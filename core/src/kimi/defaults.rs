//! The settings under which the drop-ins decide as the code that they replace.

use super::breaker::is_switched_off;
use crate::error::Error;
use crate::fields::Naming;
use crate::loops::{Ladder, Pattern, Verdict};
use crate::options::{Options, Placement, Policy};
use crate::settings::Settings;
use crate::step::Plan;

/// Repeats are counted and reported, but never reach a rung.
const OUT_OF_REACH: Ladder = Ladder { remind: [u64::MAX; 3], stop: u64::MAX };

impl Settings {
    /// As [`Settings::new`], but an option that is not set takes agent-core's behaviour: its rule
    /// for repeats and its place for reminders, no budget for a step, and no quota.
    ///
    /// # Errors
    /// If an option is out of range, or is `observe` or `max_context_tokens`: a drop-in replaces the
    /// host's only guard, and the host looks after its own window.
    pub fn for_agent_core(mut options: Options, naming: Naming) -> Result<Self, Error> {
        let given = [
            ("observe", options.observe),
            ("maxContextTokens", options.max_context_tokens.is_some()),
        ];
        if let Some((name, _)) = given.into_iter().find(|&(_, is_given)| is_given) {
            return Err(Error::invalid_option(
                &naming.spell(name),
                "left out for agent-core",
                "set",
            ));
        }
        options.policy.get_or_insert(Policy::Consecutive);
        options.max_step_chars.get_or_insert(usize::MAX);
        // The host minds its own window, and relies on the drop-ins to act.
        (options.max_context_tokens, options.observe) = (None, false);
        let (placement, quota) = (options.reminder_placement, options.max_saved_bytes);
        let mut settings = Self::new(options, naming)?;
        settings.placement = placement;
        settings.output_dir.quota = quota;
        settings.repeats.as_agent_core = true;
        Ok(settings)
    }
}

/// `settings` for a host that has the repeat breaker, as 2.1.0 does. `switch` is the value of
/// [`BREAKER_ENV_VAR`](super::BREAKER_ENV_VAR).
#[must_use]
pub fn with_breaker(mut settings: Settings, switch: Option<&str>) -> Settings {
    // Such a host keeps the end of a result that it cuts, and knows a preview by how it begins.
    settings.placement.get_or_insert(Placement::Append);
    if switch.is_some_and(is_switched_off) {
        settings.repeats.ladder = OUT_OF_REACH;
        settings.repeats.refuse_from = None;
    }
    settings
}

impl Plan {
    /// What agent-core's drop-in appends to a short result at `level`, for its tests to compare.
    #[must_use]
    pub fn agent_core_suffix(settings: &Settings, level: u8, count: u64) -> String {
        let mut plan = Self::default();
        let verdict = Verdict { pattern: Pattern::Consecutive, count, level, stop: false };
        plan.remind(settings, verdict, "", 0);
        plan.after
    }
}
