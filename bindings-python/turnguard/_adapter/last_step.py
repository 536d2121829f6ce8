"""The step after the stop, which must end the run."""


def is_answer(
    text: str, *, has_media: bool = False, calls_tools: bool, has_output: bool = False
) -> bool:
    """Whether a response ends the run as it is. If not, `STOPPED_TEXT` takes its place.

    `has_media` is any content but text. `has_output` is the run's structured output, which may come
    as a tool call.
    """
    says_something = bool(text.strip()) or has_media
    return has_output or (says_something and not calls_tools)
