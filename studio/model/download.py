"""Downloads go into the hub's cache, with retries and steady progress, and resume after a break.

`hf_hub_download` is not used: it starts again from nothing after a kill, cannot be stopped while
it reads from Xet, and does not try plain HTTP when Xet is blocked.
"""

from __future__ import annotations

import hashlib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import httpx2
from filelock import FileLock, Timeout
from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.file_download import repo_folder_name

from studio.errors import DownloadError, StudioError
from studio.model.transfer import Chunks, HubFile, XetError, over_http, over_xet
from studio.paths import write_atomically
from studio.progress import Progress, ignore_progress

# The pause before each further try. A transfer gets them all, and again once bytes have come.
PAUSES_SECONDS = (0.5, 1, 2, 4, 8, 16)
_LOOKUP_RETRIES = 3  # fewer, since someone may be waiting to hear that there is no hub
_LONGEST_RETRY_AFTER_SECONDS = 60
_POLL_SECONDS = 0.1


def download(repository: str, files: Sequence[str], commit: str | None, progress: Progress) -> Path:
    """Fetch files from `commit`, or else from the newest one, and return the snapshot's folder."""
    with _explaining(repository):
        for name in files:
            if commit and (_snapshot(repository, commit) / name).exists():
                continue
            step = f"Downloading {name} of {repository}"
            file = _look_up(repository, name, commit, _LOOKUP_RETRIES, step, progress)
            if commit is None:
                commit = str(file.metadata.commit_hash)
                write_atomically(_storage(repository) / "refs" / "main", commit.encode())
            _Transfer(repository, file, step, progress).save(_snapshot(repository, commit) / name)
    assert commit is not None
    return _snapshot(repository, commit)


def require_served(repository: str, name: str, patient: bool) -> None:
    """Raise unless this file's bytes start to arrive, as large files have hosts of their own."""
    retries = _LOOKUP_RETRIES if patient else 0
    with _explaining(repository):
        file = _look_up(repository, name, None, retries, "", ignore_progress)
        for pause in (*PAUSES_SECONDS[:retries], None):
            try:
                with closing(over_http(file, 0)) as chunks:
                    any(chunks)
                return
            except Exception as error:
                if file.is_on_xet:
                    with suppress(XetError), closing(over_xet(file, 0)) as chunks:
                        any(chunks)
                        return
                _wait_or_raise(error, pause, lambda: None)


def _look_up(
    repository: str, name: str, commit: str | None, retries: int, step: str, progress: Progress
) -> HubFile:
    pauses = iter(PAUSES_SECONDS[:retries])
    while True:
        progress(step, None)
        try:
            metadata = get_hf_file_metadata(hf_hub_url(repository, name, revision=commit))
            break
        except Exception as error:
            if commit is None and isinstance(error, httpx2.ConnectError):
                raise  # nothing has worked yet, so this machine is probably offline
            _wait_or_raise(error, next(pauses, None), lambda: progress(step, None))
    # The commit and the ETag become file names. A captive portal's page has neither.
    if not all(re.fullmatch(r"[\w-]+", n or "") for n in (metadata.commit_hash, metadata.etag)):
        raise DownloadError(f"{repository} could not be downloaded: the answer was not the hub's.")
    return HubFile(hf_hub_url(repository, name, revision=metadata.commit_hash), metadata)


class _Transfer:
    """A transfer brings one file into the cache. What has arrived outlives a Stop or a kill."""

    def __init__(self, repository: str, file: HubFile, step: str, progress: Progress) -> None:
        self._file = file
        self._step = step
        self._progress = progress
        storage = _storage(repository)
        etag = file.metadata.etag
        self._partial = storage / "blobs" / f"{etag}.incomplete"
        self._lock = (
            storage.parent / ".locks" / storage.name / f"{etag}.lock"
        )  # as the hub names it

    def save(self, target: Path) -> None:
        for path in (self._partial, self._lock, target):
            path.parent.mkdir(parents=True, exist_ok=True)
        with self._locked():
            if target.exists():
                return
            for abandoned in self._partial.parent.glob(f"{self._partial.stem}.*.incomplete"):
                abandoned.unlink()  # another program left it, and it cannot be resumed
            resumed = self._arrived() > 0
            self._complete()
            if resumed and not self._matches_its_digest():  # a power cut can damage a part
                self._partial.unlink()
                self._complete()
            self._partial.replace(target)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Hold the file's lock. While another thread or process has it, report its progress."""
        lock = FileLock(self._lock, timeout=_POLL_SECONDS)
        while not lock.is_locked:
            self._report(self._arrived())
            with suppress(Timeout):
                lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _complete(self) -> None:
        with self._partial.open("ab") as stream:
            if self._file.is_on_xet:
                with suppress(XetError):
                    self._append(over_xet, stream)
                    return
            pauses = iter(PAUSES_SECONDS)
            while True:
                before = stream.tell()
                try:
                    self._append(over_http, stream)
                    return
                except Exception as error:
                    if stream.tell() > before:
                        pauses = iter(PAUSES_SECONDS)
                    _wait_or_raise(error, next(pauses, None), lambda: self._report(stream.tell()))

    def _append(self, source: Callable[[HubFile, int], Chunks], stream: BinaryIO) -> None:
        size = self._file.metadata.size
        if size is not None and stream.tell() >= size:
            return
        with closing(source(self._file, stream.tell())) as chunks:
            for chunk in chunks:
                stream.write(chunk)
                stream.flush()
                self._report(stream.tell())
        if size is not None and stream.tell() != size:
            raise httpx2.ReadError("The file ended early.")

    def _matches_its_digest(self) -> bool:
        """A large file's ETag is its SHA-256. A small one fails this, and is quick to fetch."""
        with self._partial.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == self._file.metadata.etag

    def _arrived(self) -> int:
        with suppress(FileNotFoundError):
            return self._partial.stat().st_size
        return 0

    def _report(self, arrived: int) -> None:
        size = self._file.metadata.size
        self._progress(self._step, min(arrived / size, 1) if size else None)


def _wait_or_raise(error: Exception, pause: float | None, report: Callable[[], None]) -> None:
    """Wait before another try, unless the tries are used up or the failure is permanent."""
    response = _response_of(error)
    if response is None:
        transient = isinstance(error, httpx2.TransportError)
    else:
        transient = response.status_code in (408, 429) or response.status_code >= 500
    if pause is None or not transient:
        raise error
    asked = response.headers.get("Retry-After", "") if response is not None else ""
    if asked.isdecimal():
        if int(asked) > _LONGEST_RETRY_AFTER_SECONDS:
            raise error
        pause = max(pause, int(asked))
    deadline = time.monotonic() + pause
    while (left := deadline - time.monotonic()) > 0:
        report()
        time.sleep(min(left, _POLL_SECONDS))


@contextmanager
def _explaining(repository: str) -> Iterator[None]:
    try:
        yield
    except StudioError:
        raise
    except Exception as error:  # the hub, its HTTP client and the disk share no base class
        raise DownloadError(f"{repository} could not be downloaded: {_cause(error)}.") from None


def _cause(error: Exception) -> str:
    if (response := _response_of(error)) is not None:
        return f"the hub answered HTTP {response.status_code}"
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return "the hub cannot be reached"


def _response_of(error: Exception) -> httpx2.Response | None:
    return getattr(error, "response", None)


def _storage(repository: str) -> Path:
    return Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=repository, repo_type="model"))


def _snapshot(repository: str, commit: str) -> Path:
    return _storage(repository) / "snapshots" / commit
