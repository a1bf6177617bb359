"""The commander that a config turns on."""

from underfoot.config.settings import Settings
from underfoot.mavlink.link import Link

from .ardurover import ArduRover
from .commander import Commander
from .lander import Lander
from .sight import Sight


def commander_for(link: Link, settings: Settings, sight: Sight) -> Commander | None:
    if settings.mavlink.avoid:
        return ArduRover(link, settings, sight)
    return Lander(link, settings, sight) if settings.mavlink.land else None
