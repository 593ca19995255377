"""The slower tests of views and exports run on the fixtures of the end-to-end tests."""

from integration.conftest import *  # noqa: F403
