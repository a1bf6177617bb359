"""Screens for the tests that drive a real Chromium."""

PHONE = {"width": 360, "height": 740}
SIDEWAYS = {"width": 740, "height": 360}
LAPTOP = {"width": 1366, "height": 768}


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]
