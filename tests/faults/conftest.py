"""Faults, boundaries and old kernels are tested on the fixtures of the end-to-end tests."""

import pytest
from integration.conftest import *  # noqa: F403
from interposer import Interposer

pytest.register_assert_rewrite("health")


@pytest.fixture
def interposed(own_daemon):
    """Start a pcd whose system calls of some kinds are judged by functions of the test's."""

    def start(judges, **options):
        if not judges:
            return None, *own_daemon(**options)
        interposer = Interposer(judges)
        return interposer, *own_daemon(preexec_fn=interposer.install, **options)

    return start
