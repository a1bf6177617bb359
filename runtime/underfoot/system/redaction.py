"""Addresses as they may be shown or stored. A secret can stand anywhere, so only what is known to be safe is kept."""

import re
import shlex
from itertools import pairwise
from urllib.parse import unquote

from .address import Address

HIDDEN = "***"
_HOST = r"(?:[A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\])(?::\d{1,5})?"
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{0,15}"
_ALPHANUMERIC = r"[^\W_]"

_ANY_URL = re.compile(rf"(?s)(?P<start>{_SCHEME}://)(?P<location>.*)")
# What follows the host is never shown: cameras take passwords in the path too.
_URL = re.compile(rf"(?s)(?P<user>[^/?#]*@)?(?P<host>{_HOST})(?P<rest>[/?#][^@]*)?")
# A password may hold / ? or #, as long as what comes before that cannot be taken for a host.
_URL_WITH_ODD_PASSWORD = re.compile(
    rf"(?s)(?!(?:[^/?#]*@)?{_HOST}[/?#])(?P<user>.*@)(?P<host>{_HOST})(?P<rest>/[^@]*)?"
)
_URL_WITH_IP = re.compile(r"(?s)(?P<user>.*@)(?P<host>\d+(?:\.\d+){3}(?::\d{1,5})?)(?P<rest>/[^@]*)?")

_ENDPOINT = re.compile(rf"(?s)(?P<protocol>(?:tcp|udp|tls|quic|ws)/)(?P<host>{_HOST})(?P<rest>[?#].*)?")
_CAMERA = re.compile(rf"{_SCHEME}:(?:\d{{0,2}}|drive|flight|/[\w/.-]*)")
_IP_AND_PORT = re.compile(r"[\d.]+:\d+")
# A colon may stand in a drive letter or a time of day.
_PLAIN_PATH = re.compile(r"(?:replay:)?(?:[A-Za-z]:[\\/])?(?:[^:@=?#.\d]\d\d(?::\d\d){1,2}(?!\d)|[^:@=?#])*")

# The words of a GStreamer pipeline that may be shown.
_ELEMENT = re.compile(r"[a-z][a-z0-9_]*")
_CAPS = re.compile(r"(?:video|image)/[\w-]+(?:\(memory:\w+\))?(?:,(?:width|height|framerate|format)=[\w()/]+)*")
_SAFE_SETTING = re.compile(
    r"(?:device|sensor-id|pattern|is-live|latency|port|num-buffers|loop|left|right|top|bottom)=[\w/.-]*"
)
_SETTING_NAME = re.compile(r"[a-z]+(-[a-z]+)+|password|user")

# What looks like an address within a sentence: a pipeline, a URL, user:password@host, or an endpoint with settings.
_IN_TEXT = re.compile(rf"gst:.*|{_SCHEME}://\S*(?:.*@\S*)?|(?<!\S)[^\s:]*:\S*@\S*|\b(?:tcp|udp|tls|quic|ws)/\S*[?#]\S*")


def redacted(address: str) -> str:
    """A source, an endpoint or a path, with all but its scheme, host and port hidden."""
    parsed = Address.parse(address)
    if parsed.scheme == "gst":
        return f"gst:{_redacted_pipeline(parsed.rest)}"
    if url := _ANY_URL.fullmatch(address):
        return url["start"] + _redacted_location(url["location"])
    if endpoint := _ENDPOINT.fullmatch(address):
        rest = f"#{HIDDEN}" if endpoint["rest"] else ""
        return endpoint["protocol"] + endpoint["host"] + rest
    if any(form.fullmatch(address) for form in (_PLAIN_PATH, _CAMERA, _IP_AND_PORT)):
        return address
    return HIDDEN


def _redacted_location(location: str) -> str:
    """What may be shown of a URL after its `://`."""
    for form in (_URL, _URL_WITH_ODD_PASSWORD, _URL_WITH_IP):
        if parts := form.fullmatch(location):
            user = f"{HIDDEN}@" if parts["user"] else ""
            rest = f"/{HIDDEN}" if parts["rest"] else ""
            return user + parts["host"] + rest
    return HIDDEN


def _redacted_pipeline(text: str) -> str:
    try:
        words = shlex.split(text)
    except ValueError:
        return HIDDEN
    return " ".join(_redacted_word(word, starts_element=before == "!") for before, word in pairwise(["!", *words]))


def _redacted_word(word: str, *, starts_element: bool) -> str:
    if word == "!" or _SAFE_SETTING.fullmatch(word):
        return word
    if starts_element and (_ELEMENT.fullmatch(word) or _CAPS.fullmatch(word)):
        return word
    name, equals, value = word.partition("=")
    if name in ("location", "uri"):
        return f"{name}={redacted(value)}"
    if equals and _SETTING_NAME.fullmatch(name):
        return f"{name}={HIDDEN}"
    return HIDDEN


def scrubbed(text: str, *addresses: str) -> str:
    """Another program's words, without any address in them, nor any piece of what these addresses hide."""
    text = _IN_TEXT.sub(lambda found: redacted(found[0]), text)
    for address in addresses:
        hidden = _pieces(f"{address} {unquote(address)}") - _pieces(redacted(address))
        for piece in hidden:
            text = re.sub(rf"(?<!{_ALPHANUMERIC}){re.escape(piece)}(?!{_ALPHANUMERIC})", HIDDEN, text)
    return text


def _pieces(text: str) -> set[str]:
    return set(re.findall(f"{_ALPHANUMERIC}+", text))
