"""Headless Chromium, with every request and error of a page on record."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def opened(address, size=(1200, 800)):
    """On leaving, it checks that the page had no error, and asked for nothing but its own."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, faults = browser.new_page(viewport=dict(zip(("width", "height"), size, strict=True))), []
        page.set_default_timeout(120_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on(
            "request",
            lambda request: request.url.startswith((address, "data:")) or faults.append(request.url),
        )
        page.goto(address)
        yield page
        browser.close()
    assert faults == []
