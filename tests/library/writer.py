"""A process that keeps takes, and prints each one's number and seed once it is reported saved."""

import os
import resource
import signal
import sys
from dataclasses import replace
from itertools import count

from studio import Clone, Library, StudioError
from studio.library.take_files import load_take
from studio.resolve.examples import EXAMPLE_VOICES, STORED_TAKES

TAKE = load_take(STORED_TAKES[0].trace, STORED_TAKES[0].audio)


def take_with(seed):
    request = replace(TAKE.request, seed=seed, voice=Clone(EXAMPLE_VOICES[seed % 2].clip))
    audio = TAKE.audio * (1 - seed % 1000 / 1000)
    return replace(TAKE, origin=replace(TAKE.origin, request=request), audio=audio)


def dying_at(step):
    """Dies just before its n-th call that makes a write last."""
    steps = count(1)

    def guarded(call):
        def run(*arguments):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return call(*arguments)

        return run

    os.fsync, os.replace = guarded(os.fsync), guarded(os.replace)


def main(folder, first_seed, takes, fault="", amount="0"):
    if fault == "die":
        dying_at(int(amount))
    if fault == "full":  # the kernel refuses to let any file grow past this
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(amount), int(amount)))
    library = Library(folder)
    for seed in range(int(first_seed), int(first_seed) + int(takes)):
        try:
            print(*library.takes.add(take_with(seed)), seed, flush=True)
        except StudioError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
