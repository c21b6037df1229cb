"""Headless Chromium, for the dashboard's tests and benchmarks."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server "
    "--disable-features=BackForwardCache,SpareRendererForSitePerProcess --window-size=1280,900"
)


def program(name: str) -> str:
    path = shutil.which(name)
    if not path:
        raise FileNotFoundError(f"{name} is not on PATH; `make deps test` installs it")
    return path


def start_chromium() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    # As root, Chromium does not start with its sandbox.
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.arguments.append(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(program("chromedriver")), options=options)
