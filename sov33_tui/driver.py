"""The keyboard. Textual's own loop notices a lone Esc only every tenth of a second, and spins for
ever on a terminal that has gone."""

import codecs
import os
from select import select

from textual import constants
from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver

_NAP = 0.1


class Driver(LinuxDriver):
    def run_input_thread(self) -> None:
        parser, text = XTermParser(), ""
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        while not self.exit_event.is_set():
            wait = constants.ESCAPE_DELAY if text.endswith("\x1b") else _NAP
            text = decode(self._read()) if select([self.fileno], [], [], wait)[0] else ""
            for event in parser.feed(text) if text else parser.tick():
                self.process_message(event)

    def _read(self) -> bytes:
        """`make` and others keep a hang-up's signal from us."""
        try:
            return os.read(self.fileno, 4096) or os._exit(1)
        except OSError:
            os._exit(1)
