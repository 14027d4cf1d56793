"""Headless Chromium, for pages on disk. It can resolve no host."""

import os

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from harness import need_program

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1400,1100",
]


def start_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    return webdriver.Chrome(service=Service(need_program("chromedriver")), options=options)
