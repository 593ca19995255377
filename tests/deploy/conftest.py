"""Adds the static program, its image and Compose to the fixtures of the end-to-end tests."""

import pytest
from deployment import Project, build_image, build_pcd_image
from integration.conftest import *  # noqa: F403
from rig import BUILD


@pytest.fixture(scope="session")
def static_program():
    return BUILD / "pcd-static"


@pytest.fixture(scope="session")
def image(shared_engine):
    return build_pcd_image(shared_engine)


@pytest.fixture(scope="session")
def app_images(shared_engine, image):
    """Build what users bring: a program under its own user, as root, and beside pcctl."""
    build_image(shared_engine, "app:user", "USER 1234:1234", 'CMD ["split-pie"]')
    build_image(shared_engine, "app:root", 'CMD ["split-pie"]')
    copy = f"COPY --from={image} /usr/bin/pcctl /usr/bin/pcctl"
    build_image(shared_engine, "app:pcctl", copy, 'CMD ["split-pie"]')


@pytest.fixture
def compose(engine, app_images, scratch, new_client):
    """Bring up one of deploy/compose's files, with the given image as its app."""
    projects = []

    def up(name, app=None):
        projects.append(Project(engine, scratch(), new_client, name, app))
        projects[-1].up()
        return projects[-1]

    yield up
    for project in projects:
        project.compose("kill")
