import contextlib
import time

from acquisition.assembler import Scan
from acquisition.scanner import Scanner
from acquisition.sources import open_source
from config.line import GenicamSource


class Scans:
    def __init__(self, source):
        self._scanner = Scanner(source)
        self.health = self._scanner.health

    def __call__(self, count, seconds=10):
        """Reads until so many more scans are complete, or the time is up."""
        found, until = [], time.monotonic() + seconds
        while len(found) < count and time.monotonic() < until:
            found += [event for event in self._scanner.read()[1] if isinstance(event, Scan)]
        return found


@contextlib.contextmanager
def scanning(cti, width=100, height=8, pixel_format="Mono8", **keys):
    nodes = [("PixelFormat", pixel_format), ("Width", width), ("Height", height)]
    with contextlib.closing(open_source(GenicamSource(kind="genicam", cti=cti, **{"nodes": nodes} | keys))) as source:
        source.start(0)
        yield Scans(source)
