"""The threads of one call, and the line that shows its progress."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, NoReturn, Self

from ._values import whole_number
from ._wording import in_python

if TYPE_CHECKING:
    from tqdm import tqdm

# A call that ends within so many seconds shows nothing.
PATIENCE = 0.5

BAR = "{desc} {bar} {percentage:3.0f}%, about {remaining} left"
STEP = "{desc} ({elapsed})"


def is_watched() -> bool:
    """Whether standard error goes to a terminal or a notebook."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Monitor:
    """The extension calls `show` and `note` on the calling thread, while the work goes on."""

    def __init__(self, threads: int | None = None, progress: bool | None = None) -> None:
        self.threads = whole_number("threads", threads)
        self._has_bar = is_watched() if progress is None else progress
        self._has_notes = progress is not False
        self._began = time.monotonic()
        self._bar: tqdm[NoReturn] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._clear()

    def show(self, step: str, fraction: float | None) -> None:
        """Names the step under way, with the fraction of it that is done if that is known."""
        if not self._has_bar or time.monotonic() - self._began < PATIENCE:
            return
        from tqdm import tqdm

        layout = STEP if fraction is None else BAR
        if self._bar is None or (self._bar.desc, self._bar.bar_format) != (step, layout):
            self._clear()
            # Plain text, since a notebook may lack the widgets.
            self._bar = tqdm(
                desc=step, total=1, initial=fraction or 0, bar_format=layout, leave=False
            )
        self._bar.n = fraction or 0
        self._bar.refresh()

    def note(self, text: str) -> None:
        """Prints something that is better known before the work is done."""
        if self._has_notes:
            self._clear()
            print(f"note: {in_python(text)}", file=sys.stderr)

    def _clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
