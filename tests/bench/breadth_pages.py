"""The browser's CPU time to show each page of the dashboard, at three sizes."""

import time
from collections.abc import Callable, Iterator

import breadth_cases as cases
import breadth_fleets as fleets
import breadth_models as models
from breadth import Job, chosen, in_turn, sizes_of
from breadth_cases import FIRST_TOUR, FIXED, Case
from chromium import start_chromium
from common import Daemon, Settings, print_table, serving, significant
from dashboard import run, visit, wait_for
from selenium.webdriver import Chrome
from selenium.webdriver.common.by import By

IDLE_SHARE = 0.02  # of a CPU, below which a page has finished

JOB_PAGES = (
    Case("a route", "stops", fleets.PLANS, cases.point_objects, FIRST_TOUR),
    Case("a fleet", "tasks", fleets.PLANS, fleets.sheet, fleets.FIRST_PLAN),
    Case("constraints", "terms", cases.TERMS, models.lp, {"format": "lp", "stop_at": 1e9}),
    Case("spins", "spins", (30, 10_000, 100_000), cases.glass, {"max_iterations": 1e6}),
    Case("a sample", "parameters", cases.COLUMNS, cases.groups, FIXED),
    Case("LOO", "rows", cases.COLUMNS, cases.predictions, FIXED),
    Case("`laplace`", "parameters", (10, 100, 1000), models.evaluate("laplace", cases.groups)),
    Case("`log_prob`", "points", models.DRAWS, models.gradients),
    Case("a chain", "states", cases.LARGE_CHAINS, cases.ring, {"initial": 0, "steps": 10}),
)
# Each with the extension by which the form knows it.
FORMS = {
    "csv": Case("the form, with a sheet", "stops", cases.STOPS, fleets.sheet),
    "json": Case("the form, with JSON", "tasks", (20, 5000, 50_000), fleets.windows),
    "lp": Case("the form, with an LP file", "terms", cases.TERMS, models.lp),
}


def metric(browser: Chrome, name: str) -> float:
    metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return float(next(each["value"] for each in metrics if each["name"] == name))


def cpu_once_idle(browser: Chrome, selector: str) -> float:
    pause = 0.3
    wait_for(browser, f"return Boolean(document.querySelector('{selector}'))")
    before, now = -1.0, metric(browser, "ProcessTime")
    while now - before > IDLE_SHARE * pause:
        time.sleep(pause)
        before, now = now, metric(browser, "ProcessTime")
    return now


def job_page(browser: Chrome, daemon: Daemon, job: Job) -> float:
    name = job.finish(daemon)[0]
    visit(browser, daemon, "/?status=failed")
    before = cpu_once_idle(browser, "main h1")
    run(browser, "location.hash = arguments[0]", f"/jobs/{name}")
    return cpu_once_idle(browser, "[data-settled]") - before


def form_page(extension: str) -> Callable[[Chrome, Daemon, Job], float]:
    def seconds(browser: Chrome, daemon: Daemon, job: Job) -> float:
        file = job.file.rename(job.file.with_suffix(f".{extension}"))
        visit(browser, daemon, "/new")
        before = cpu_once_idle(browser, ".drop input")
        browser.find_element(By.CSS_SELECTOR, ".drop input").send_keys(str(file))
        return cpu_once_idle(browser, ".request:not(.unchecked) .verdict .notice") - before

    return seconds


def page_rows(settings: Settings, browser: Chrome, daemon: Daemon) -> Iterator[list[str]]:
    browser.execute_cdp_cmd("Performance.enable", {})
    kinds = [(job_page, JOB_PAGES), *((form_page(key), (case,)) for key, case in FORMS.items())]
    for seconds, group in kinds:
        for case, jobs in chosen(settings, group):
            times = in_turn(seconds(browser, daemon, job) for job in jobs)
            browser.execute_cdp_cmd("HeapProfiler.collectGarbage", {})
            heap = significant(metric(browser, "JSHeapUsedSize") / 1e6, 2)
            yield [case.name, sizes_of(case.sizes, case.unit), times, heap]


def measure_pages(settings: Settings) -> None:
    with start_chromium() as browser, serving(settings.binary) as daemon:
        print_table(
            "Pages",
            "CPU milliseconds of the page's process in headless Chromium with no GPU, from "
            "following the link to an ended job, or choosing a file, until the page is idle. At "
            "the largest size, the JavaScript heap that it then keeps.",
            ["page", "sizes", "ms", "MB"],
            page_rows(settings, browser, daemon),
        )
