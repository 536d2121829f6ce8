//! Which faults of a history are mended, and the room that this takes. `render.rs` writes the mends.

use super::entry::EntryKind;
use super::history::History;
use super::layout::Shown;
use super::meter::measure;
use super::notes;
use super::setup::RequestRules;
use super::size::RequestSize;

/// Whether a call or a result of `step` that lacks the other may be mended.
pub(super) fn may_mend(rules: &RequestRules, history: &History, step: usize) -> bool {
    !rules.server_keeps_history && !history.step(step).is_pinned
}

/// What the entry at `index` takes when it is `shown` so, and mended.
pub(super) fn measure_mended(
    rules: &RequestRules,
    history: &History,
    index: usize,
    shown: Shown,
) -> RequestSize {
    let of_text = |text: &str| RequestSize::of_text(rules.token_counter, text);
    let (entry, mut size) = (&history.entries[index], measure(rules, history, index, shown));
    let may_mend = may_mend(rules, history, entry.step);
    match &entry.kind {
        _ if matches!(shown, Shown::Folded | Shown::Dropped) => {}
        EntryKind::Call { call, has_invalid_args } => {
            if *has_invalid_args {
                let args = call.args_text();
                let mended = notes::mended_arguments(&args).to_string();
                size = size.minus(of_text(&args)).plus(of_text(&mended));
            }
            if may_mend && history.step(entry.step).unanswered.iter().any(|it| it.0 == index) {
                size = size.plus(of_text(notes::NO_RESULT)).plus(RequestSize::FRAME);
            }
        }
        EntryKind::Result(result) if may_mend && result.call.is_none() => {
            let text = if shown == Shown::Whole { result.text() } else { "" };
            let quoted = notes::result_without_call(&result.id, text);
            size = size.minus(of_text(text)).plus(of_text(&quoted));
        }
        _ => {}
    }
    size
}
