"""Every version of each runtime runs on the fixtures of the end-to-end tests."""

from integration.conftest import *  # noqa: F403
