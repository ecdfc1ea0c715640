"""Messages and a progress bar, for a terminal, a notebook or a log file."""

import contextlib
import os
import shutil
import sys
import time

BAR_WIDTH = 20
SECONDS_BETWEEN_REDRAWS = 0.2
SECONDS_BETWEEN_LINES = 10.0


class Progress:
    def __init__(self) -> None:
        in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
        self._stream = sys.stdout if in_notebook else sys.stderr  # a notebook shows stderr as a failure
        is_terminal = self._stream is not None and self._stream.isatty() and os.environ.get("TERM") != "dumb"
        self._redraws = in_notebook or is_terminal
        self._last_shown = time.monotonic()
        self._shown_width = 0

    def message(self, lines: str) -> None:
        self.erase()
        self._write(lines)

    def update(self, task: str, done: int, total: int) -> None:
        if done >= total:
            return self.erase()
        now = time.monotonic()
        if now - self._last_shown < (SECONDS_BETWEEN_REDRAWS if self._redraws else SECONDS_BETWEEN_LINES):
            return None
        self._last_shown = now
        if not self._redraws:
            return self._write(f"{task}: {done} of {total}\n")
        bar = "#" * (BAR_WIDTH * done // total)
        line = f"{task} [{bar:.<{BAR_WIDTH}}] {done} of {total}"[: shutil.get_terminal_size().columns - 1]
        self._shown_width = max(self._shown_width, len(line))
        return self._write("\r" + line.ljust(self._shown_width))

    def erase(self) -> None:
        if self._shown_width:
            self._write("\r" + " " * self._shown_width + "\r")
        self._shown_width = 0

    def _write(self, text: str) -> None:
        # A message that cannot be shown is no reason to end a run.
        with contextlib.suppress(OSError, ValueError, AttributeError):
            self._stream.write(text)
            self._stream.flush()
