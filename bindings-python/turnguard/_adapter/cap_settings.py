from .._conversation.cap_settings import *  # noqa: F403
