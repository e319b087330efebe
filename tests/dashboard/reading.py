"""Reading the dashboard as a user does."""

import re

import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
VIEWS = ("overview", "network", "learning", "overhead", "agents", "controls")
PREFIXES = {"µ": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6}


def card(page, title):
    return page.locator(f'section[aria-label="{title}"]')


def tile(page, label):
    return page.locator(".tile", has=page.get_by_text(label, exact=True)).locator(".value")


def rows(within):
    return within.locator("tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def shown(text):
    """What a text such as `1.25 kB` stands for, to its three digits."""
    number, prefix = re.fullmatch(r"([\d.,]+) ?([µmkM]?)(?:B|b/s|s|W)", text).groups()
    return pytest.approx(float(number.replace(",", "")) * PREFIXES[prefix], rel=5.1e-3)


def datasets(page, title):
    return card(page, title).locator("canvas").evaluate(
        "canvas => Chart.getChart(canvas).data.datasets.map(({role, label, data}) =>"
        " ({role, label, values: data.map(point => point.y)}))"
    )  # fmt: skip


def visit(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view.title(), exact=True).click()
    expect(page.locator(f"#{view}-view")).to_be_visible()


def visit_all(page):
    page.goto("/")
    for view in VIEWS:
        visit(page, view)
        expect(page.locator("main .card").first).to_be_visible()
        assert page.locator("main").evaluate("main => main.scrollWidth") <= 1280
        expect(page.locator("img")).to_have_count(1)
        assert not re.search("undefined|NaN(?![+-])|null", page.locator("main").inner_text())
