import psutil

from browser import driving
from browser.driving import expect
from browser.serving import processes_of, running_server, until


def test_a_run_survives_cancel_a_restart_and_a_reload(page, tmp_path):
    with running_server(tmp_path, MTSIM_WORKERS="2") as server:
        page.goto(server.url)
        page.get_by_role("button", name="Five simulated tasks").click()
        page.wait_for_url("**/study/*")
        folder = server.workspace.open(driving.study_id(page))
        supervisor = until(lambda: processes_of(folder))[0].parent()
        assert not supervisor.net_connections("all")
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("The run was cancelled")).to_be_visible()
        until(lambda: len(psutil.Process(server.process.pid).children(recursive=True)) == 2)
        assert not processes_of(folder)

        page.get_by_role("button", name="Run again").click()
        until(lambda: processes_of(folder))
        page.goto("about:blank")
    until(lambda: not processes_of(folder))
    assert "Traceback" not in server.log.read_text()

    with running_server(tmp_path) as server:
        page.goto(f"{server.url}/study/{folder.id}")
        expect(page.locator("#run-error")).to_contain_text("interrupted")
        page.get_by_role("button", name="Try again").click()
        until(lambda: processes_of(folder))
        page.reload()
        until(folder.has_result)
        expect(page.locator(".js-plotly-plot").first).to_be_visible()
        page.goto("about:blank")
    assert folder.record().tasks == ("1", "2", "3", "4", "5")
