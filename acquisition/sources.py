"""From the [source] table to an open source."""

from acquisition import rows
from acquisition.image_cache import ImageCache
from acquisition.images import list_images
from acquisition.player import Player
from config.errors import InputError
from config.line import GenicamSource, ReplaySource, SimulatorSource, SourceSettings

_REPLAY_BYTES = 256 * 2**20


def open_source(settings: SourceSettings) -> rows.Source:
    """Raises InputError for settings that can never work, and SourceDown for a camera that is not there."""
    match settings:
        case ReplaySource():
            return Player(ImageCache(list_images(settings.images), _REPLAY_BYTES).image, settings.parts_per_minute)
        case SimulatorSource():
            from acquisition.simulator.line import SimulatedLine

            return Player(SimulatedLine(settings).scan, settings.parts_per_minute)
        case GenicamSource():
            try:
                from acquisition.camera.source import CameraSource
            except ImportError as error:
                raise InputError(f"the camera library cannot be loaded: {error}; install what it names") from None

            return CameraSource(settings)
