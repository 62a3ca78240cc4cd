"""Messages and a progress bar for long work, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from numba.core import event


class Progress:
    """Silent unless ``shown``. The bar appears only on a terminal or in a notebook."""

    def __init__(self, shown: bool = True) -> None:
        self._shown = shown
        self._bar: Any = None
        self._said_compiling = False

    def __enter__(self) -> Self:
        if self._shown and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}"),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True, force_jupyter=False),
                transient=True,
                refresh_per_second=4,
            )
            self._task = self._bar.add_task("Preparing", total=None)
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def say(self, text: str) -> None:
        if self._shown:
            print(text, file=sys.stderr)

    def show(self, activity: str, done: int = 0, total: int | None = None) -> None:
        if self._bar is not None:
            self._bar.update(self._task, description=activity, completed=done, total=total)

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Say so, once, if numba has to compile instead of loading from its cache."""
        progress = self

        class Listener(event.Listener):
            def on_start(self, _: Any) -> None:
                if not progress._said_compiling:
                    progress._said_compiling = True
                    progress.say("Compiling for this kind of model; later runs skip this step.")

            def on_end(self, _: Any) -> None:
                pass

        with event.install_listener("numba:compile", Listener()):
            yield
