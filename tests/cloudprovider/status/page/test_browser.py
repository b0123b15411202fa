"""The page in real Chromium. Its timers run on a clock that the tests move."""

import contextlib
import dataclasses
import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from cloudprovider.model import Taint
from cloudprovider.planner.prospects import Obstacle
from cloudprovider.problems import Problem, failure
from cloudprovider.signals.signal import SignalStatus
from cloudprovider.status.document import Limit, NextNode, Quota
from cloudprovider.status.snapshot import PoolStatus
from providers.gce.emulator import NodeRegistrar
from tests.support.browser import chromium
from tests.support.clock import FakeClock
from tests.support.cluster import cluster
from tests.support.fleets import emulator_for
from tests.support.programs import eventually, free_port
from tests.support.server import Deployment
from tests.support.status import NOW, document, event, group, machine, served

expect.set_options(timeout=30_000)

HOSTILE = "\"'></style></script></title><img src=/stolen onerror=alert(1)>{{7*7}}&lt;" + "W" * 200
WORST_CONTRAST = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (c) => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (each) => {
    const colour = channels(getComputedStyle(each).backgroundColor);
    return colour[3] === 0 ? behind(each.parentElement) : colour;
  };
  return Math.min(...[...document.querySelectorAll("body *")].map((each) => {
    const ratio = light(channels(getComputedStyle(each).color)) / light(behind(each));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextlib.contextmanager
def tab(browser, url, **options):
    """Fails if the page asks for anything but itself, breaks its policy or throws."""
    with contextlib.closing(browser.new_context(**options)) as context:
        page, asked, errors = context.new_page(), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.clock.install(time=0)
        page.clock.pause_at(3600)
        page.goto(url)
        yield page
    assert {each.partition("?")[0] for each in asked} == {url}
    assert [each for each in errors if "ERR_CONNECTION_REFUSED" not in each] == []


def with_every_text(text):
    limit, finding = Limit(2, "signal", text), Problem(text, text, text)
    one = group(
        text,
        **dict.fromkeys(("entry", "pool", "zone", "machine_type", "obstacle_reason"), text),
        min=limit,
        max=limit,
        notes=["note"],
        obstacle=Obstacle.STALLED,
        next_node=NextNode({text: text}, [Taint(text, text, text)], {text: text}, True),
        machines=[machine(text, failure=text)],
        trouble=[finding],
        history=[event(text, cure=text)],
    )
    return document(
        one,
        group("plain", notes=[text], risk=f"risk {text}"),
        trouble=[failure(text, text, text)],
        pools=[PoolStatus(text, [text], 2, 0, 2, 4, text, {})],
        quotas=[Quota(text, 1, 2)],
        signals=[SignalStatus(text, text, text, 1, 1, False, True, 1, text)],
    )


def tags(page):
    return page.evaluate("[...document.querySelectorAll('*')].map((each) => each.tagName)")


def open_all(page):
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")


def test_hostile_text_stays_text_and_never_makes_a_phone_scroll_sideways(browser):
    shown, clock = [with_every_text("harmless")], FakeClock()
    phone = {"width": 390, "height": 800}
    with served(lambda: shown[-1], clock) as url, tab(browser, url, viewport=phone) as page:
        harmless = tags(page)
        shown.append(with_every_text(HOSTILE))
        clock.sleep(5)
        page.clock.run_for(5000)
        expect(page.locator(".quotas tbody th")).to_have_text(HOSTILE)
        assert tags(page) == harmless
        page.goto(url)
        assert tags(page) == harmless
        open_all(page)
        for width in (320, 390, 800):
            page.set_viewport_size({"width": width, "height": 800})
            # The tables clip what overflows them, so the page's own width would not show it.
            assert page.evaluate(
                "[...document.querySelectorAll('html, table')]"
                ".every((each) => each.scrollWidth <= each.clientWidth)"
            )
        page.locator(".events a").click()
        expect(page.locator("#matches")).to_contain_text(HOSTILE[:100])
        expect(page.locator(".group")).to_have_count(1)


def test_all_text_has_enough_contrast_in_light_and_dark(browser):
    with served(lambda: with_every_text("text")) as url, tab(browser, url) as page:
        backgrounds = set()
        for search in ("", "?q=nothing"):
            page.goto(url + search)
            for scheme in ("light", "dark"):
                page.emulate_media(color_scheme=scheme)
                backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
                assert page.evaluate(WORST_CONTRAST) >= 4.5
        assert len(backgrounds) == 2


def test_a_refresh_keeps_the_filter_the_open_details_the_focus_and_the_place(browser):
    groups, clock = [group("db"), *(group(f"web-{n:02}") for n in range(1, 40))], FakeClock()
    with served(lambda: document(*groups), clock) as url, tab(browser, url) as page:
        page.get_by_role("searchbox").fill("web")
        page.clock.run_for(250)
        expect(page.locator(".group")).to_have_count(39)
        expect(page.get_by_role("searchbox")).to_be_focused()
        row = page.locator(".group", has_text="web-20")
        row.locator("summary").click()
        top = row.bounding_box()["y"]
        assert page.evaluate("scrollY") > 500

        # A row and a trouble come above it, another row goes, and its own size changes.
        groups[20] = group("web-20", 7)
        groups[30] = group("web-00", history=[event("none left")])
        clock.sleep(5)
        page.clock.run_for(5000)
        expect(row).to_contain_text("7 running")
        expect(row.get_by_text("7 Ready")).to_be_visible()
        expect(row.locator("summary")).to_be_focused()
        expect(page.get_by_role("searchbox")).to_have_value("web")
        assert row.bounding_box()["y"] == pytest.approx(top, abs=1)
        assert page.title() == "(1) migscaler"
        refreshed = page.locator("main").text_content()
        page.reload()
        assert page.locator("main").text_content() == refreshed


def test_the_page_says_when_the_server_has_gone_and_recovers(browser):
    port, shown = free_port(), document(group("web"))
    with contextlib.ExitStack() as first:
        url = first.enter_context(served(lambda: shown, port=port))
        with tab(browser, url) as page:
            alert = page.get_by_role("alert")
            expect(alert).to_be_hidden()
            first.close()
            page.clock.run_for(5000)
            expect(alert).to_have_text(re.compile("is stale.*2026-01-01 00:00:00 UTC"))
            expect(page.locator(".group")).to_be_visible()
            shown = dataclasses.replace(shown, time=NOW + timedelta(seconds=10))
            with served(lambda: shown, port=port):
                page.clock.run_for(5000)
                expect(page.locator("header")).to_contain_text("As of 00:00:10 UTC")
                expect(alert).to_be_hidden()


def test_1500_failing_groups_can_be_paged_and_filtered_without_javascript(browser):
    history = [event(f"failure {n}", n) for n in range(12)]
    shown = document(*(group(f"g{n:04}", 10, history=history) for n in range(1500)))
    with served(lambda: shown) as url, tab(browser, url, java_script_enabled=False) as page:
        assert len(tags(page)) < 10_000
        expect(page.locator(".totals")).to_contain_text("15,000")
        page.locator("nav a").first.click()
        expect(page.locator(".group th").first).to_contain_text("g0100")
        page.locator("#search").fill("g1499")
        page.keyboard.press("Enter")
        expect(page.locator(".group")).to_have_count(1)
        expect(page.get_by_role("table", name="Pools and groups")).to_contain_text("failure 11")


def test_it_shows_real_nodes_that_are_ready_and_not_and_answers_head(browser, tmp_path):
    migs = [{"name": "web", "size": 2}, {"name": "slow", "size": 1}]
    with (
        cluster(tmp_path) as plane,
        emulator_for(migs) as emulator,
        NodeRegistrar(emulator, plane.kubeconfig),
    ):
        entries, view = [{"name_regex": ".*", "max": 3}], {"kubeconfig": str(plane.kubeconfig)}
        deployment = Deployment(tmp_path / "server", emulator, entries, cluster=view)
        eventually(lambda: len(plane.request("GET", "/api/v1/nodes")["items"]) == 3)
        path = f"/api/v1/nodes/{emulator.members('slow')[0].name}/status"
        plane.request(
            "PATCH", path, {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
        )
        with deployment.serving():
            eventually(
                lambda: all(e in deployment.get("/").text for e in ("2 Ready", "1 starting"))
            )
            with tab(browser, url := deployment.get("/").url) as page:
                expect(page.locator("#totals dd b").first).to_have_text("3")
                for name, text in (("web", "2 Ready"), ("slow", "1 starting")):
                    page.get_by_text(f"Details of {name}").locator("..").click()
                    expect(page.get_by_text(text)).to_be_visible()
                reply = page.request.head(url)
                assert (reply.status, reply.body()) == (200, b"")
