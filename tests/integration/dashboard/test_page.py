"""The page in Chromium. Tests that take `visit` run on the server and on the report."""

import threading
import time

import pytest
from playwright.sync_api import expect

from tunewright import Study, tune


def column(page, number):
    return page.locator(f"main tbody td:nth-child({number})")


def figure(page, view):
    return page.locator(f"[data-view={view}][aria-busy=false]")


def hover(page, mark):
    """Moves the pointer by coordinates, since Plotly covers its marks with an overlay."""
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*place, steps=2)
    expect(page.locator(".hovertext")).to_be_visible()
    return place


def test_the_folder_leads_to_an_overview_with_advice(visit):
    page = visit("")
    expect(page.locator("tbody tr")).to_have_count(7)
    page.get_by_role("link", name="study").click()
    expect(page.locator(".big .trials")).to_have_text("120")
    expect(page.locator(".advice")).to_contain_text("best values of x sit at the lower end")
    expect(figure(page, "importance").locator("g.ytick")).to_have_text(["x", "y"])


def test_the_table_sorts_by_number_with_gaps_last(visit):
    page = visit("experiment=grid&tab=trials")
    rising = [str(loss) for loss in range(1, 10) for _ in range(2)]
    expect(column(page, 5)).to_have_text([*rising, *[""] * 6])
    for order in (rising, rising[::-1]):
        page.get_by_role("button", name="loss").click()
        expect(column(page, 5)).to_have_text([*order, *[""] * 6])
    page.get_by_role("button", name="x", exact=True).click()
    expect(column(page, 7)).to_have_text([str(x) for x in range(1, 13) for _ in range(2)])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("loss <= 2", ["1", "1", "2", "2"]),
        ("x>7 x<10 tag=PLAIN", ["8", "9"]),
        ("failed x != 11 onerror", ["10", "12"]),
        ('"too large for plain" x>=12', ["12"]),
        ("nothing<1", []),
    ],
)
def test_the_table_filters(visit, text, expected):
    page = visit("experiment=grid&tab=trials")
    page.get_by_role("button", name="x", exact=True).click()
    page.get_by_label("Filter").fill(text)
    expect(column(page, 7)).to_have_text(expected)


def test_the_table_turns_pages(visit):
    page = visit("experiment=study&tab=trials")
    page.get_by_label("Next page").click(click_count=2)
    expect(page.locator(".range")).to_have_text("101\N{EN DASH}120 of 120")
    expect(page.locator("tbody tr")).to_have_count(20)


def test_a_row_opens_its_trial(visit):
    page = visit("experiment=grid&tab=trials")
    page.get_by_label("Filter").fill("x=3 plain")
    column(page, 5).click()
    drawer = page.get_by_role("dialog")
    expect(drawer.locator("dd")).to_have_text(["3", "plain", "3", "17"])
    expect(drawer.locator("tbody td:nth-child(2)")).to_have_text(["5", "4", "3"])
    expect(drawer.locator("td.path").first).to_have_text("checkpoint_000000")
    expect(drawer.locator(".log")).to_have_text("tag: plain")
    expect(drawer.locator(".point")).to_have_count(6)
    page.keyboard.press("Escape")
    expect(drawer).to_be_hidden()
    expect(page.get_by_label("Filter")).to_have_value("x=3 plain")


def test_a_dot_opens_its_trial(visit):
    page = visit("experiment=halving")
    page.mouse.click(*hover(page, figure(page, "history").locator(".scatterlayer .point").last))
    expect(page.get_by_role("dialog").locator("dd")).to_have_text(["4", "-6"])


def test_markup_is_shown_as_text(visit, markup):
    page = visit("experiment=grid&tab=trials")
    page.get_by_label("Filter").fill("x=12 img")
    expect(column(page, 8)).to_have_text(markup)
    expect(page.get_by_role("button", name="<i>size")).to_be_visible()
    column(page, 8).click()
    drawer = page.get_by_role("dialog")
    expect(drawer.locator("dd")).to_have_text(["12", markup])
    expect(drawer.locator(".log")).to_contain_text(f"tag: {markup}")
    expect(drawer.locator(".traceback")).to_contain_text(f"ValueError: too large for {markup}")
    expect(page.locator("img, i")).to_have_count(0)

    visit("experiment=grid&tab=parallel")
    expect(figure(page, "parallel")).to_contain_text("</script><img src=")
    page.get_by_role("link", name="Slices").click()
    page.get_by_label("Metric").select_option("<i>size")
    expect(figure(page, "slices").locator(".ytitle")).to_have_text("<i>size")
    hover(page, figure(page, "slices").locator(".subplot.x2y2 .point").first)
    expect(page.locator(".hovertext")).to_contain_text("<i>size")
    expect(page.locator("img, i")).to_have_count(0)


@pytest.mark.parametrize(
    ("place", "view", "marks", "count"),
    [
        ("halving&tab=curves", "curves", ".scatterlayer .point", 4),
        ("study&tab=slices", "slices", ".scatterlayer .point", 240),
        ("study&tab=contour", "contour", ".contourlayer .contour", 1),
        ("grid&tab=contour", "contour", ".heatmaplayer image", 1),
        ("grid&tab=pareto", "pareto", ".scatterlayer .point", 18),
        ("grid&tab=timeline", "timeline", ".barlayer .point", 24),
        ("population&tab=population", "lineage", ".scatterlayer .point", 20),
        ("population&tab=population", "schedules", ".scatterlayer .trace", 2),
    ],
)
def test_each_view_draws_its_trials(visit, place, view, marks, count):
    expect(figure(visit(f"experiment={place}"), view).locator(marks)).to_have_count(count)


def test_choices_and_the_theme_redraw_a_figure(visit):
    page = visit("experiment=study")
    history = figure(page, "history")
    history.get_by_label("x", exact=True).select_option("time")
    expect(history.locator(".xtitle")).to_have_text("seconds since the start")
    paper = history.locator(".main-svg").first
    for colour in ("rgb(22, 26, 38)", "rgb(255, 255, 255)"):
        page.get_by_label("Light or dark").click()
        expect(paper).to_have_css("background-color", colour)


def test_dragging_along_an_axis_selects_trials(visit):
    page = visit("experiment=grid&tab=parallel")
    ends = figure(page, "parallel").locator(".scatterlayer .point")
    expect(ends).to_have_count(18)
    axis = page.locator(".shapelayer path").first.bounding_box()
    x, top, height = axis["x"], axis["y"], axis["height"]
    page.mouse.move(x, top + height * 0.8)  # x runs from 9 down to 1
    page.mouse.down()
    page.mouse.move(x + 3, top + height + 5, steps=3)
    page.mouse.up()
    expect(ends).to_have_count(4)
    page.mouse.dblclick(x + 90, top + 40)
    expect(ends).to_have_count(18)


def test_two_experiments_are_compared(visit):
    page = visit("experiment=study&tab=compare")
    page.get_by_label("Compare with").select_option("grid")
    expect(figure(page, "comparison").locator(".legendtext")).to_have_text(["study", "grid"])
    expect(figure(page, "compared_slices").locator(".scatterlayer .point")).to_have_count(138)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("empty", "This experiment has no trials."),
        ("failed", "Every trial has failed. The commonest cause (2 of 2): ValueError: too large"),
        ("damaged", "This experiment cannot be read"),
    ],
)
def test_an_experiment_with_nothing_to_show_says_why(visit, name, words):
    expect(visit(f"experiment={name}").get_by_role("status")).to_contain_text(words)


def test_a_run_is_followed_from_before_its_start_to_its_end(page, serving, tmp_path):
    directory = tmp_path / "run"
    directory.mkdir()
    gates = [tmp_path / "first", tmp_path / "second"]

    def train(config):
        for gate, loss in zip(gates, (5, 3), strict=True):
            print("waiting for", gate.name, flush=True)
            while not gate.exists():
                time.sleep(0.05)
            tune.report({"loss": loss})

    tuner = tune.Tuner(
        train,
        tune_config=tune.TuneConfig(metric="loss", mode="min"),
        run_config=tune.RunConfig(name="run", storage_path=tmp_path, verbose=0),
    )
    run = threading.Thread(target=tuner.fit)
    with serving(directory) as url:
        page.goto(f"{url}#tab=trials")
        expect(page.locator("main")).to_contain_text("This folder holds no experiment.")
        run.start()
        try:
            expect(page.locator("#state")).to_have_text("running")
            gates[0].touch()
            expect(column(page, 5)).to_have_text("5")
            column(page, 5).click()
            expect(page.locator(".log")).to_contain_text("waiting for second")
            page.get_by_label("Close").click()
            page.get_by_role("link", name="Overview").click()
            expect(figure(page, "history").locator(".legend")).to_contain_text("running")
        finally:
            for gate in gates:
                gate.touch()
            run.join()
        expect(page.locator("#state")).to_have_text("finished")
        expect(page.locator(".big .best")).to_have_text("3")
        expect(figure(page, "history").locator(".legend")).to_contain_text("completed")
        page.close()


def test_the_token_leaves_the_address_bar(page, serving, tmp_path):
    with Study({"x": tune.uniform(0, 1)}, searcher="random", path=tmp_path) as study:
        study.tell(study.ask(), 0.25)
    with serving(tmp_path, "--host", "127.0.0.2") as url:
        page.goto(url)
        expect(page.locator(".big .best")).to_have_text("0.25")
        assert page.url == url.split("?")[0]
        page.close()
