"""The dashboard of a running daemon, in a real browser."""

import io
import signal
import subprocess
import urllib.error
import urllib.request

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from acquisition.images import write_image
from tests.browser import chromium
from tests.daemon import Daemon, camera_line, tilegate
from tests.waiting import wait_until

WEB = {"listen": "127.0.0.1:0"}
NAME, LOT = "<script>", '"><img src=x onerror=alert(1)>'


def test_a_reject_is_shown_found_and_zoomed_and_a_lost_daemon_is_told(need, tmp_path, cti, camera, good_tiles):
    need("chromium")
    for i, scan in enumerate(good_tiles[:10]):
        write_image(tmp_path / f"good/{i}.png", scan)
    assert tilegate("train", "good", "--product", "tile", "--out", NAME, cwd=tmp_path).returncode == 0
    marked = good_tiles[0].copy()
    marked[290:300, 110:120] //= 3
    config = camera_line(tmp_path, NAME, cti, marked.shape, line={"web": WEB})
    with Daemon(config) as daemon, chromium() as browser:
        page, strange, home = browser.new_page(), [], f"http://127.0.0.1:{daemon.port('web_listening')}/"
        page.on("pageerror", strange.append)
        page.on("dialog", strange.append)
        page.on("request", lambda sent: sent.url.startswith((home, "data:")) or strange.append(sent.url))
        page.goto(home)
        expect(page.locator("#state h1")).to_have_text("✓ Ready", timeout=60_000)
        assert tilegate("records", "lot", config, LOT).returncode == 0
        expect(page.locator("#recipe")).to_have_text(NAME)
        for scan in good_tiles[1], marked:
            camera.send(scan)
        daemon.plc.wait_for_results(2)
        expect(page.locator("#rejects image")).to_be_visible(timeout=1000)
        expect(page.locator("#rejects .card")).to_contain_text("✕ Reject")

        def middle_of_the_box(within):
            scan, box = (page.locator(f"{within} {each}").first.bounding_box() for each in ("image", ".defect"))
            return [(box[a] + box[s] / 2 - scan[a]) / scan[s] * 400 for a, s in (("x", "width"), ("y", "height"))]

        assert middle_of_the_box("#rejects") == pytest.approx([115, 295], abs=3)
        page.click("text=Trends")
        expect(page.locator(".reasons tr")).to_contain_text("surface fault")
        assert page.evaluate("[...document.querySelectorAll('.chart')].map(c => c.naturalWidth > 0)") == [True, True]

        page.click("nav >> text=Parts")
        expect(page.locator(".card")).to_have_count(2)
        page.fill("[name=lot]", LOT)
        page.fill("[name=since]", "2020-01-01T00:00")
        page.select_option("[name=reason]", "surface")
        page.click("button")
        expect(page.locator(".card")).to_have_count(1)
        expect(page.locator("[name=lot]")).to_have_value(LOT)
        page.click(".card")
        expect(page.locator(".verdict")).to_contain_text("Part 2")
        page.click("button[data-zoom]")
        assert (
            page.locator(".viewer image").bounding_box()["width"]
            > 2 * page.locator(".viewer").first.bounding_box()["width"]
        )
        assert middle_of_the_box(".viewer") == pytest.approx([115, 295], abs=3)
        expect(page.locator(".viewer .defect")).to_be_in_viewport()
        expected = page.get_by_alt_text("The expected picture")
        expect(expected).to_have_js_property("naturalWidth", 400, timeout=60_000)
        picture = np.asarray(Image.open(io.BytesIO(page.request.get(home + expected.get_attribute("src")[1:]).body())))
        assert np.abs(picture.astype(int) - good_tiles[0])[285:305, 105:125].mean() < 4
        assert Image.open(io.BytesIO(page.request.get(home + "parts/2/golden").body())).size == (400, 400)

        for how, lost in (signal.SIGSTOP, True), (signal.SIGCONT, False), (signal.SIGKILL, True):
            daemon.process.send_signal(how)
            expect(page.locator("#lost")).to_be_visible(visible=lost)
        assert strange == []

    assert tilegate("records", "report", config, "--lot", LOT, "--out", tmp_path / "lot.html").returncode == 0
    report = (tmp_path / "lot.html").read_text()
    assert "<b>50.0%</b> yield" in report
    assert "&lt;script&gt;" in report
    assert not any(text in report for text in ("<script", "<img src=x", 'src="http', 'href="/'))


def get(port, path, **options):
    try:
        with urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:{port}{path}", **options)) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


def test_promtool_accepts_the_metrics_and_the_rules_and_bad_requests_get_an_answer(need, replay):
    need("promtool")
    with Daemon(replay(web=WEB)) as daemon:
        port = daemon.port("web_listening")
        daemon.plc.wait_for_results(4)
        _, metrics = get(port, "/metrics")
        wait_until(lambda: get(port, "/parts/1/scan")[0] == 200)
        for path, code in {
            "/parts?id=x": 400,
            "/parts?since=May": 400,
            "/trends?hours=-1": 400,
            "/trends?lot=none": 200,
        }.items():
            assert get(port, path)[0] == code
        for path in f"/parts/{10**30}", "/parts/1/golden", "/parts/1/../../records.db", "/teaching":
            assert get(port, path)[0] == 404
        assert get(port, "/", method="POST")[0] == 405
        assert get(port, "/", headers={"Host": "elsewhere.example"})[0] == 400
    assert b'tilegate_state{state="ready"} 1.0' in metrics
    assert b'tilegate_rejects_total{reason="shade"} 0' not in metrics
    assert subprocess.run(["promtool", "check", "metrics"], input=metrics).returncode == 0
    assert subprocess.run(["promtool", "check", "rules", "deploy/tilegate.rules.yml"]).returncode == 0
