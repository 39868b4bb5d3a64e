"""What a call printed. Outputs are more than half of what a long run holds."""

import zlib

from msgspec import Struct

_MIN_COMPRESSED_LENGTH = 200


class CallOutput(Struct, gc=False):
    """A text that can be compressed in place, for everything that refers to it."""

    _held: str | bytes = ""

    @property
    def text(self) -> str:
        if isinstance(self._held, str):
            return self._held
        return zlib.decompress(self._held).decode(errors="surrogatepass")

    def compress(self) -> None:
        if isinstance(self._held, str) and len(self._held) >= _MIN_COMPRESSED_LENGTH:
            self._held = zlib.compress(self._held.encode(errors="surrogatepass"))
