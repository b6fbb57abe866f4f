import json
import os
import re
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

import pcqa_dist
from pcqa_dist.cli import main
from tests.support.studies import synthetic_study

HOSTILE = '<script>document.title = "run"</script><img src="x.png">'


def titles(path):
    return re.findall("<h3>(.*)</h3>", path.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def full_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    table = synthetic_study().assign(error="", **{"pointpca_plus.version": 1})
    table["split"] = np.where(table["content"] < "c4", "train", "test")
    table.loc[0, ["stimulus", "predicted_mos"]] = HOSTILE, 5.0
    table.loc[1, ["predicted_mos", "error"]] = np.nan, "<b>cut short</b>"
    table.loc[2:4, "sharp"] = np.inf, np.nan, 9.5
    table.loc[15:, "bpp"] = np.nan
    table.loc[15:, "distortion"] = "noise"
    table.to_csv(folder / "study.csv", index=False)
    arguments = [folder / "study.csv", "-o", folder / "report.html", "-c", "sharp:higher"]
    run = CliRunner().invoke(main, ["report", *map(str, arguments)])
    assert run.exit_code == 0, run.output
    return folder / "report.html"


@pytest.fixture
def browser(tmp_path):
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (chromium and (driver := shutil.which("chromedriver"))):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync disable-dev-shm-usage"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    for flag in flags.split():
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


def test_the_report_has_what_the_table_allows(full_report):
    assert titles(full_report) == [
        *("Agreement with MOS", "By distortion", "Significance and stability", "Challenge tracks"),
        *("Worst outliers", "Rate and quality", "Failed pairs", "Results", "Metric settings"),
        "Sources",
    ]
    assert str(full_report.parent) not in full_report.read_text(encoding="utf-8")


def test_the_report_in_a_browser(full_report, browser):
    def column(table, number):
        cells = f"table[aria-label='{table}'] td:nth-child({number})"
        script = "return [...document.querySelectorAll(arguments[0])].map(c => c.textContent)"
        return browser.execute_script(script, cells)

    browser.get(full_report.as_uri())
    assert browser.title == "Point cloud quality report"
    assert column("Results", 1)[0] == column("Worst outliers", 1)[0] == HOSTILE
    assert column("Failed pairs", 2) == ["<b>cut short</b>"]
    assert (
        browser.execute_script("return [...document.images].map(i => i.naturalWidth > 0)")
        == [True] * 5
    )

    headings = browser.find_elements("css selector", "table[aria-label='Results'] th")
    place = [heading.get_attribute("textContent") for heading in headings].index("sharp")
    rising = sorted(filter(None, column("Results", place + 1)), key=float)
    assert (rising[0], rising[-1]) == ("9.5", "inf")
    for expected in (rising, rising[::-1]):
        headings[place].click()
        assert column("Results", place + 1) == [*expected, ""]
    headings[0].click()
    assert column("Results", 1)[-2:] == ["c5_video_r3", "c5_video_r4"]

    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    sent = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
    urls = [each["request"]["url"] for each in sent if each["documentURL"] == full_report.as_uri()]
    assert [url for url in urls if not url.startswith("data:")] == [full_report.as_uri()]


def test_a_table_without_mos_still_gets_a_report(tmp_path):
    table = synthetic_study()[["stimulus", "distortion", "predicted_mos"]]
    path = pcqa_dist.report(table, tmp_path / "report.html")
    assert titles(path) == ["Agreement with MOS", "Results"]
    assert "has no subjective scores" in path.read_text(encoding="utf-8")


def test_an_earlier_evaluation_can_be_included(tmp_path):
    table = synthetic_study()
    columns = ["sharp:higher", "blunt:lower"]
    pcqa_dist.evaluate(table, protocol="significance", columns=columns, output=tmp_path / "f")
    path = pcqa_dist.report(table[["stimulus"]], tmp_path / "r.html", evaluations=tmp_path / "f")
    assert titles(path)[-1] == "Protocol significance"


def test_only_a_report_is_replaced_unasked(tmp_path):
    table, path = [{"stimulus": "a"}], tmp_path / "index.html"
    path.write_text("mine")
    with pytest.raises(pcqa_dist.InputError, match="is not a report"):
        pcqa_dist.report(table, path)
    with pytest.raises(pcqa_dist.InputError, match=r"ends in \.html"):
        pcqa_dist.report(table, tmp_path / "table.csv")
    assert path.read_text() == "mine"
    pcqa_dist.report(table, path, overwrite=True)
    pcqa_dist.report(table, path, title="Second")
    assert "<h1>Second</h1>" in path.read_text(encoding="utf-8")
