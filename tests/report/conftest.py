import shutil

import pytest

TOLD = "The server did not answer", "Row 0 can't be labelled", "[Errno"  # The page shows these.


# Not for the session: while Playwright runs, its event loop would stop others' asyncio.run.
@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a run's file or an address. A script error, or a request elsewhere, fails the test."""
    pages, faults = [], []

    def open_page(target, link="", **context):
        served = isinstance(target, str)
        url = target if served else (target.path / "report.html").as_uri()
        allowed = url.split("?")[0]
        page = browser.new_page(**{"viewport": {"width": 1366, "height": 1300}} | context)
        pages.append(page)
        page.on("request", lambda sent: sent.url.startswith(allowed) or faults.append(sent.url))
        page.on("pageerror", lambda error: str(error).startswith(TOLD) or faults.append(error))
        if not served:  # A request that the page's policy blocks shows only in the console.
            page.on("console", lambda message: faults.append(message.text))
        page.goto(url + link)
        page.wait_for_selector("#rows[aria-busy=false]")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults
