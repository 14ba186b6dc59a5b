import os
import shutil

import pytest

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --mute-audio "
    "--window-size=1280,900"
)


# Firefox calls home unless told not to. Selenium's profile turns off updates and more besides.
_FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "toolkit.telemetry.enabled": False,
    "media.autoplay.default": 0,
    "media.volume_scale": "0.0",
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}
_KEEP_ERRORS = """
if (!window.errors) {
  window.errors = [];
  addEventListener("error", (event) => errors.push(event.message));
}"""


def start_chromium(downloads):
    from selenium import webdriver

    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in _FLAGS.split():
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as root it will not start otherwise
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    # Given the driver's path, Selenium downloads nothing.
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def start_firefox(downloads):
    from selenium import webdriver

    browser = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (browser and shutil.which("geckodriver")):
        pytest.skip("needs firefox and geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    for flag in ("--headless", "--width=1280", "--height=900"):
        options.add_argument(flag)
    for name, value in {**_FIREFOX_PREFERENCES, "browser.download.dir": str(downloads)}.items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))


@pytest.fixture(
    scope="module",
    params=[start_chromium, pytest.param(start_firefox, marks=pytest.mark.slow)],
    ids=["chromium", "firefox"],
)
def browser(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with request.param(downloads) as driver:
        yield driver, downloads


class Page:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        self.run = driver.execute_script

    def open(self, path):
        self.driver.get(path.absolute().as_uri())
        self.run(_KEEP_ERRORS)
        return self

    def take_errors(self):
        """Firefox's driver has no log, so there only errors after the loading are seen."""
        if self.driver.name != "chrome":
            return self.run("return window.errors?.splice(0) ?? []")
        return [entry for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    def type(self, selector, text):
        """Unlike Chromium's driver, Firefox's knows Enter and Backspace only by their own codes."""
        self.find(selector).send_keys(text.replace("\n", "\ue007").replace("\b", "\ue003"))

    def point_at(self, selector):
        """Click on an element, once the scrolling to it is over."""
        self.run("arguments[0].scrollIntoView({block: 'center'})", self.find(selector))
        self.wait_for_paint()
        self.find(selector).click()

    def wait_for_paint(self):
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def press(self, *keys):
        """Type into whatever has the focus."""
        from selenium.webdriver import ActionChains

        ActionChains(self.driver, 0).send_keys(*keys).perform()

    def leave_and_go_back(self):
        # A page with this listener is not kept alive, so it loads anew as it often does.
        self.run("addEventListener('unload', () => {})")
        self.driver.get("about:blank")
        self.driver.back()

    def is_in_view(self, selector):
        """Whether the element's middle is on the screen, and nothing covers or clips it."""
        script = """const one = document.querySelector(arguments[0]);
        const r = one.getBoundingClientRect();
        return one.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2))"""
        return self.run(script, selector)

    def download(self, button):
        """Click, and return the name and the bytes of the file that is saved."""

        def saved():
            files = list(self.downloads.iterdir())
            whole = [file for file in files if file.suffix == ".srt" and file.stat().st_size]
            return whole if whole == files else []

        self.find(button).click()
        (file,) = self._until(saved)
        content = file.read_bytes()
        file.unlink()
        return file.name, content

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        """Of the elements that are shown."""
        found = "[...document.querySelectorAll(arguments[0])].filter((e) => e.checkVisibility())"
        return self.run(f"return {found}.map((e) => e.textContent)", selector)

    def wait(self, condition):
        self._until(lambda: self.run(f"return {condition}"))

    def _until(self, check):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.driver, 20, 0.02, [FileNotFoundError]).until(lambda _: check())


@pytest.fixture
def page(browser):
    """A browser tab, which fails the test if a script fails or anything does not load."""
    page = Page(*browser)
    yield page
    assert page.take_errors() == []
