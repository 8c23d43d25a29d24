"""Driving the console by what a user sees."""

import re

KEY = "key-of-the-console-tests"
_PATIENCE_MILLISECONDS = 300_000


class Console:
    """A browser tab, with all that it asked for and complained of."""

    def __init__(self, page, url):
        self.page, self.errors, self.alerts, self.requests = page, [], [], []
        page.set_default_timeout(_PATIENCE_MILLISECONDS)
        page.on("console", self._note)
        page.on("pageerror", lambda error: self.errors.append(error.message))
        page.on("dialog", self._dismiss)
        page.on("request", lambda request: self.requests.append(request.url.removeprefix("blob:")))
        page.goto(url)

    def _note(self, line):
        if line.type == "error":
            self.errors.append(f"{line.text} {line.location['url']}")

    def _dismiss(self, alert):
        self.alerts.append(alert.message)
        alert.dismiss()

    def find(self, role, name):
        """The first such element that can be reached: an open dialog hides the page."""
        within = self.page.locator("dialog[open], body:not(:has(dialog[open]))")
        return within.get_by_role(role, name=name, exact=True).first

    def press(self, name, role="button"):
        """By keyboard, as everything must work that way."""
        self.find(role, name).press("Enter")

    def follow(self, name):
        self.press(name, "link")

    def field(self, label):
        """A hint may follow the label."""
        return self.page.get_by_label(re.compile(f"^{re.escape(label)}"))

    def enter(self, label, text):
        self.field(label).fill(text)
        self.page.keyboard.press("Enter")

    def see(self, text):
        self.page.get_by_text(text).first.wait_for()

    def see_pictures(self):
        """Wait for a short page's thumbnails, which a deletion would otherwise overtake."""
        self.page.locator(".picture img").first.wait_for()
        self.page.locator(".picture:empty").first.wait_for(state="detached")

    def focus(self):
        return self.page.locator(":focus").inner_text()

    def choose(self, zone, files):
        chosen = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
        self.field(zone).set_input_files(chosen)

    def figures(self):
        self.page.locator(".figures").wait_for()
        labels, values = (self.page.locator(f".figures {tag}") for tag in ("dt", "dd"))
        return dict(zip(labels.all_inner_texts(), values.all_inner_texts(), strict=True))

    def start_gallery(self, name):
        self.enter("API key", KEY)
        self.press("New gallery")
        self.enter("Name", name)
        self.find("heading", name).wait_for()

    def expect_refusal(self, status):
        """Chromium logs each refused call as an error."""
        assert f"status of {status}" in self.errors.pop()
