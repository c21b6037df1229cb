"""A browser tab, driven as a user would: by what the page says."""

import time

import client
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

VISIBLE = "return [...document.querySelectorAll(arguments[0])].filter((e) => e.checkVisibility())"


def eventually(look):
    """Each look is work for the browser, so it gets a rest between them."""
    return client.eventually(lambda: look() or time.sleep(0.03))


class Tab:
    def __init__(self, driver):
        self.driver = driver
        self.run = driver.execute_script

    def open(self, daemon, address="/"):
        self.driver.get(f"{daemon.url}/#{address}")

    def texts(self, selector):
        return self.run(f"{VISIBLE}.map((e) => e.textContent)", selector)

    def find(self, selector, text=""):
        """Waits for a visible element that has this text in it."""
        script = f"{VISIBLE}.find((e) => e.textContent.includes(arguments[1]))"
        return eventually(lambda: self.run(script, selector, text))

    def click(self, text, within="body"):
        def attempt():
            try:
                self.find(f"{within} :is(button, a, summary)", text).click()
            except StaleElementReferenceException:
                return False
            return True

        eventually(attempt)

    def editor(self, label):
        return self.find(f"textarea[aria-label={label}]")

    def write(self, text, label="Request"):
        """Replaces the text of an editor."""
        editor = self.editor(label)
        editor.send_keys(Keys.CONTROL, "a")
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})

    def choose_files(self, *paths):
        self.find(".drop").find_element(By.TAG_NAME, "input").send_keys("\n".join(map(str, paths)))

    def choose_file(self, path):
        self.choose_files(path)
        eventually(lambda: path.name in self.find(".options input").get_property("value"))

    def job_id(self):
        self.find(".job-facts")
        return self.driver.current_url.rpartition("/")[2]

    def settle(self, status="succeeded"):
        """Waits until the page shows all of an ended job."""
        self.find(f"[data-settled] > [data-status={status}]")
        assert status == "failed" or not self.texts(".notice.error")

    def figures(self):
        return dict(zip(self.texts(".figures dt"), self.texts(".figures dd")))

    def figure(self, label):
        text = eventually(lambda: self.figures().get(label))
        return float(text.replace(",", "").replace("−", "-").rstrip("%"))

    def plotted(self, title):
        """The points of a chart's series."""
        canvas = self.find(f"section[aria-label^='{title}'] canvas")
        return self.run(
            "return Chart.getChart(arguments[0]).data.datasets.map(d => d.data)", canvas
        )

    def picture(self, selector):
        """A canvas's pixels, once something is drawn on it."""
        script = """const canvas = arguments[0];
            const image = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            return image.data.some(Boolean) && canvas.toDataURL()"""
        return eventually(lambda: self.run(script, self.find(selector)))

    def download(self, name, folder):
        """The bytes that a download button saves."""
        behavior = {"behavior": "allow", "downloadPath": str(folder)}
        self.driver.execute_cdp_cmd("Browser.setDownloadBehavior", behavior)
        self.click(name)
        return eventually(lambda: b"".join(f.read_bytes() for f in folder.glob(f"*-{name}")))

    def focused_text(self):
        return self.run("return document.activeElement.textContent")

    def console_errors(self):
        """Those since the last call."""
        return [e["message"] for e in self.driver.get_log("browser") if e["level"] == "SEVERE"]

    def forgive(self, *causes):
        """Chromium logs each refused or broken request, which some tests bring about."""
        errors = self.console_errors()
        assert [error for error in errors if not any(cause in error for cause in causes)] == []
