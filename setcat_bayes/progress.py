"""Messages and a progress bar for long work, on standard error."""

import sys
from typing import Any, Self


class Progress:
    """Silent unless ``shown``. The bar appears only on a terminal or in a notebook."""

    def __init__(self, shown: bool = True) -> None:
        self.shown = shown
        self._bar: Any = None

    def __enter__(self) -> Self:
        if self.shown and (sys.stderr.isatty() or "ipykernel" in sys.modules):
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
        if self.shown:
            print(text, file=sys.stderr)

    def show(self, activity: str, done: int = 0, total: int | None = None) -> None:
        if self._bar is not None:
            self._bar.update(self._task, description=activity, completed=done, total=total)
