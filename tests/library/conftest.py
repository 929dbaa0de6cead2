import pytest

from studio import Clone, Library, Request
from studio.resolve.examples import EXAMPLE_VOICES


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "library")


@pytest.fixture(scope="package")
def speak(studio, checkpoints):
    def take(text="Hello there.", clip=EXAMPLE_VOICES[0].clip, **settings):
        usual = {"model": str(checkpoints / "small-base"), "seed": 1, "max_frames": 6}
        return studio.speak(Request(text, **{"voice": Clone(clip)} | usual | settings))

    return take
