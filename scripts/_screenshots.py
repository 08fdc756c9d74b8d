"""Takes the README's picture. scripts/screenshots runs this."""

import subprocess
import sys
import tempfile
from pathlib import Path

from support.browser import CHROMIUM, chromium
from wiretape.demo.walkthrough import RUN

_WIRETAPE = (sys.executable, "-m", "wiretape")
_STEP = 4
"""It has old and new messages, a redaction and a tool call."""


def main(images: Path) -> None:
    if not CHROMIUM:
        sys.exit("screenshots: this needs chromium on the PATH")
    with tempfile.TemporaryDirectory(prefix="wiretape-") as folder, chromium() as browser:
        store = ("--store", str(Path(folder, "recordings")))
        subprocess.run([*_WIRETAPE, "demo", *store], check=True, stdout=subprocess.DEVNULL)
        with subprocess.Popen([*_WIRETAPE, "ui", RUN, "--no-open", *store], stdout=subprocess.PIPE, text=True) as ui:
            try:
                page = browser.new_page(viewport={"width": 1280, "height": 856}, device_scale_factor=1.4)
                page.goto(f"{ui.stdout.readline().strip()}/{_STEP}")
                page.wait_for_selector(".answer")
                page.screenshot(path=images / "viewer.png")
            finally:
                ui.terminate()


main(Path(sys.argv[1]))
