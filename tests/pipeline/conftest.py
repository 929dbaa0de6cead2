import pytest

from studio import Library, Reader
from studio.resolve.examples import EXAMPLE_VOICES


@pytest.fixture
def library(tmp_path):
    library = Library(tmp_path / "library")
    for voice in EXAMPLE_VOICES:
        library.voices.add(voice.name.title(), voice.clip)
    return library


@pytest.fixture
def reader(mini, library):
    return Reader(mini, library)


@pytest.fixture
def asked(mini, monkeypatch):
    """The requests that are spoken. Set `asked.spoil` to change them on their way."""

    class Asked(list):
        spoil = staticmethod(lambda request: {})

    seen, generate = Asked(), mini.generate

    def watching(requests, *rest):
        spoiled = []
        for resolved in requests:
            seen.append(resolved.request)
            spoiled.append(resolved.changed(**seen.spoil(resolved.request)))
        return generate(spoiled, *rest)

    monkeypatch.setitem(vars(mini), "generate", watching)
    return seen
