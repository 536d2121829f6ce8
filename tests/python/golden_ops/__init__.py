"""What the ops share. Each module here has `OPS`, a dict from op name to `run(input, folder)`."""

import re


def snake(text):
    """Respells the camel-case words of `text`."""
    return re.sub(r"\b[a-z]+(?:[A-Z][a-z]+)+\b", lambda word: _snake_word(word[0]), text)


def _snake_word(word):
    return re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), word)


def snake_keys(mapping):
    return {snake(key): value for key, value in mapping.items()}


def camel_fields(value, *names):
    """The attributes of `value` that are not None, under their camel-case `names`."""
    found = {name: getattr(value, snake(name)) for name in names}
    return {name: field for name, field in found.items() if field is not None}


def only(mapping, *keys):
    """Returns `mapping`, having checked that it has no key but these."""
    assert set(mapping) <= set(keys), "unknown fields"
    return mapping
