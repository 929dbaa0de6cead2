"""A desk holds what one visitor has open. It names library items, and holds no audio of its own."""

from __future__ import annotations

import hashlib
import json
import logging
import os
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import RLock
from typing import Annotated, Any, Generic, TypeVar

from pydantic import Field, GetPydanticSchema, TypeAdapter, ValidationError
from pydantic_core.core_schema import any_schema

from studio.paths import write_atomically

T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
MOST_DESKS = 500  # Past this, the one that was used longest ago leaves the memory.
Unsaved = Annotated[T, GetPydanticSchema(lambda *_: any_schema()), Field(exclude=True)]
"""This marks a record's field that survives a reload, and has its default after a restart."""


class Desk:
    """A desk holds one visitor's records. With a file, they survive a restart."""

    def __init__(self, name: str, file: Path | None) -> None:
        self.name = name
        self.actions = 0  # This counts the visitor's events, and so puts them in order.
        self.replaced_by: dict[object, int] = {}  # the last action to replace a record or a view
        self._file = file
        self._records: dict[str, Any] = {}
        self._stored = read_desk(file) if file else {}
        self._lock = RLock()

    def record(self, name: str, kind: type[T]) -> T:
        """Return a record, which is new if none is stored or if it no longer fits its class."""
        with self._lock:
            if name not in self._records:
                try:
                    self._records[name] = _adapter(kind).validate_python(self._stored.get(name, {}))
                except ValidationError:
                    self._records[name] = kind()
            return self._records[name]

    def put(self, name: str, record: object) -> None:
        """Replace a record."""
        with self._lock:
            self._records[name] = record

    def save(self) -> None:
        """Write the records if they have changed. A full disk must not fail the visitor's work."""
        if self._file is None:
            return
        with self._lock:
            stored = self._stored | {
                name: _adapter(type(record)).dump_python(record, mode="json")
                for name, record in self._records.items()
            }
            if stored != self._stored:
                try:
                    write_atomically(self._file, json.dumps(stored).encode())
                    self._stored = stored
                except OSError as error:
                    words = f"What a page has open will not survive a restart: {error}"
                    logging.getLogger(__name__).warning(words)

    def touch(self) -> None:
        """Mark the desk as in use, so that it does not expire."""
        if self._file:
            with suppress(OSError):  # It has nothing to save yet.
                os.utime(self._file)


class Desks:
    """This class finds desks by the secret names that browsers give them."""

    def __init__(self, folder: Path | None) -> None:
        """With no folder, nothing is written to the disk."""
        self.folder = folder
        self._open: OrderedDict[str, Desk] = OrderedDict()

    def named(self, secret: str) -> Desk:
        """Return the desk of a secret. Only its digest is kept, so the secret cannot leak."""
        name = hashlib.sha256(secret.encode()).hexdigest()[:32]
        if name not in self._open:
            self._open[name] = Desk(name, self.folder and self.folder / f"{name}.json")
        self._open.move_to_end(name)
        if len(self._open) > MOST_DESKS:
            self._open.popitem(last=False)
        return self._open[name]


@dataclass(frozen=True)
class Action:
    """An action is one event of one visitor. A job belongs to the action that started it."""

    desk: Desk
    number: int

    def is_overtaken(self, part: object) -> bool:
        """Say whether a later action has replaced a record, or a component that shows it."""
        return self.desk.replaced_by.get(part, 0) > self.number


current_action: ContextVar[Action] = ContextVar("action")


@contextmanager
def acting(action: Action) -> Iterator[None]:
    """Run a block as part of an action."""
    token = current_action.set(action)
    try:
        yield
    finally:
        current_action.reset(token)


def visitor_id() -> str:
    """Return a lasting name for the current visitor, which gives no access to their desk."""
    return current_action.get().desk.name


class Kept(Generic[T]):
    """This gives each visitor a record of their own, in any handler or job.

    The record is a dataclass whose fields all have defaults. Changes to it are saved by themselves.
    """

    def __init__(self, name: str, kind: type[T]) -> None:
        self._name = name
        self._kind = kind

    def get(self) -> T:
        """Return the current visitor's record."""
        return current_action.get().desk.record(self._name, self._kind)

    def replace(self, record: T, drawing: dict[Any, Any]) -> dict[Any, Any]:
        """Put another thing in a view, and return `drawing`, the updates that show it.

        A job that was started before this action can no longer change that view.
        """
        action = current_action.get()
        if not action.is_overtaken(self):
            action.desk.put(self._name, record)
            action.desk.replaced_by |= dict.fromkeys([self, *drawing], action.number)
        return drawing

    def redraw(self, draw: Callable[[T], dict[Any, Any]]) -> dict[Any, Any]:
        """Draw the record again. That is no new choice, so it overtakes no job."""
        with acting(Action(current_action.get().desk, 0)):
            return draw(self.get())

    def forget(self) -> None:
        """Start again from an empty record, as when what it names has been deleted."""
        current_action.get().desk.put(self._name, self._kind())


def read_desk(file: Path) -> dict[str, Any]:
    """Return a desk's stored records. One that is missing or damaged has none."""
    try:
        return _adapter(dict[str, Any]).validate_json(file.read_bytes())
    except (OSError, ValidationError):
        return {}
