"""Addresses as they may be shown or stored. A secret can stand anywhere, so only what is known to be safe is kept."""

import re
import shlex
from urllib.parse import unquote

HIDDEN = "***"
_HOST = r"(?:[A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\])(?::\d{1,5})?"
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{0,15}"
# What follows the host is never shown: cameras take passwords in the path too.
_URL = re.compile(rf"(?s)(?P<user>[^/?#]*@)?(?P<host>{_HOST})(?P<rest>[/?#][^@]*)?")
# A password may hold / ? or #, as long as what comes before that cannot be taken for a host.
_URL_WITH_ODD_PASSWORD = re.compile(
    rf"(?s)(?!(?:[^/?#]*@)?{_HOST}[/?#])(?P<user>.*@)(?P<host>{_HOST})(?P<rest>/[^@]*)?"
)
_URL_WITH_IP = re.compile(r"(?s)(?P<user>.*@)(?P<host>\d+(?:\.\d+){3}(?::\d{1,5})?)(?P<rest>/[^@]*)?")
_ENDPOINT = re.compile(rf"(?s)(?P<protocol>(?:tcp|udp|tls|quic|ws)/)(?P<host>{_HOST})(?P<rest>[?#].*)?")
_CAMERA = re.compile(rf"{_SCHEME}:(?:\d{{0,2}}|drive|flight|/[\w/.-]*)")
# A colon may stand in a drive letter or a time of day.
_PLAIN_PATH = re.compile(r"(?:replay:)?(?:[A-Za-z]:[\\/])?(?:[^:@=?#.\d]\d\d(?::\d\d){1,2}(?!\d)|[^:@=?#])*")
_ELEMENT = re.compile(r"[a-z][a-z0-9_]*")
_CAPS = re.compile(r"(?:video|image)/[\w-]+(?:\(memory:\w+\))?(?:,(?:width|height|framerate|format)=[\w()/]+)*")
_SAFE_SETTING = re.compile(
    r"(?:device|sensor-id|pattern|is-live|latency|port|num-buffers|loop|left|right|top|bottom)=[\w/.-]*"
)
_IN_TEXT = re.compile(rf"gst:.*|{_SCHEME}://\S*(?:.*@\S*)?|(?<!\S)[^\s:]*:\S*@\S*|\b(?:tcp|udp|tls|quic|ws)/\S*[?#]\S*")


def redacted(address: str) -> str:
    """A source, an endpoint or a path, with all but its scheme, host and port hidden."""
    if address[:4].lower() == "gst:":
        return f"gst:{_pipeline(address[4:])}"
    if url := re.fullmatch(rf"(?s)({_SCHEME}://)(.*)", address):
        parts = _URL.fullmatch(url[2]) or _URL_WITH_ODD_PASSWORD.fullmatch(url[2]) or _URL_WITH_IP.fullmatch(url[2])
        if parts is None:
            return url[1] + HIDDEN
        user = f"{HIDDEN}@" if parts["user"] else ""
        rest = f"/{HIDDEN}" if parts["rest"] else ""
        return url[1] + user + parts["host"] + rest
    if endpoint := _ENDPOINT.fullmatch(address):
        return endpoint["protocol"] + endpoint["host"] + (f"#{HIDDEN}" if endpoint["rest"] else "")
    if _PLAIN_PATH.fullmatch(address) or _CAMERA.fullmatch(address) or re.fullmatch(r"[\d.]+:\d+", address):
        return address
    return HIDDEN


def _pipeline(text: str) -> str:
    try:
        words = shlex.split(text)
    except ValueError:
        return HIDDEN
    shown = []
    for before, word in zip(["!", *words], words, strict=False):
        name, equals, value = word.partition("=")
        starts_element = before == "!" and (_ELEMENT.fullmatch(word) or _CAPS.fullmatch(word))
        if word == "!" or starts_element or _SAFE_SETTING.fullmatch(word):
            shown.append(word)
        elif name in ("location", "uri"):
            shown.append(f"{name}={redacted(value)}")
        elif equals and re.fullmatch(r"[a-z]+(-[a-z]+)+|password|user", name):
            shown.append(f"{name}={HIDDEN}")
        else:
            shown.append(HIDDEN)
    return " ".join(shown)


def scrubbed(text: str, *addresses: str) -> str:
    """Another program's words, without any address in them, nor any piece of what these addresses hide."""
    text = _IN_TEXT.sub(lambda found: redacted(found[0]), text)
    for address in addresses:
        pieces = set(re.findall(r"[^\W_]+", f"{address} {unquote(address)}"))
        for piece in pieces - set(re.findall(r"[^\W_]+", redacted(address))):
            text = re.sub(rf"(?<![^\W_]){re.escape(piece)}(?![^\W_])", HIDDEN, text)
    return text
