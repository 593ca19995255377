"""The matrix of toolchains and real programs runs on the fixtures of the end-to-end tests."""

from integration.conftest import *  # noqa: F403
