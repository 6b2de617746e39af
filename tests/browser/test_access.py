"""Sign-in and sharing as people meet them, under a URL prefix."""

import re
import socket

import pytest

from browser import driving, studying
from browser.driving import expect
from browser.serving import running_server
from mtsim_app.workspace import Visitor, Workspace
from support.small_study import small_study, write_table


def test_the_printed_password_opens_a_whole_study_under_a_prefix(chromium, tmp_path, free_port):
    home = f"http://127.0.0.1:{free_port}/ward/mtsim/"
    with running_server(tmp_path, port=free_port, MTSIM_PUBLIC_URL=home) as server, chromium.new_context() as context:
        page, failures = context.new_page(), []
        page.on("response", lambda answer: answer.status >= 400 and failures.append(answer.url))
        page.on("console", lambda message: message.type == "error" and failures.append(message.text))
        page.goto(home)
        page.get_by_label("Password").fill(re.search(r"The password is (\S+)", server.log.read_text())[1])
        page.keyboard.press("Enter")
        page.get_by_role("button", name="New study").click()
        driving.upload_table(page, write_table(tmp_path / "visits.csv"))
        driving.run_linear(page)
        driving.wait_for_result(page)
        assert sorted(studying.heatmap(page)[0]) == ["1", "10", "2"]
        page.get_by_role("button", name="Export").click()
        assert studying.downloaded(page, page.get_by_text("Groups (CSV)")).read_text().count("\n") == 4

        study = page.url
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("**/sign-in")
        page.goto(study)
        expect(page.get_by_role("heading")).to_have_text("Sign in")
        assert not failures


def test_a_study_is_private_until_it_is_shared(chromium, tmp_path):
    small_study().save(tmp_path / "Spring.mtsim")
    folder = Workspace(tmp_path / "data", lambda: Visitor("ann")).import_study(tmp_path / "Spring.mtsim")
    with running_server(tmp_path, MTSIM_USER_HEADER="X-User", MTSIM_TRUSTED_PROXIES="127.0.0.1") as server:
        ann, bob = (chromium.new_page(base_url=server.url, extra_http_headers={"X-User": n}) for n in ("ann", "bob"))
        bob.goto(f"/study/{folder.id}")
        expect(bob.get_by_text("There is no such study here")).to_be_visible()
        ann.goto("/")
        ann.get_by_role("button", name="Share Spring").click()
        ann.get_by_label("User names").fill("cy\nBob")
        ann.get_by_role("button", name="Save").click()
        expect(ann.locator(".sharing")).to_have_text("Shared")

        bob.get_by_role("link", name="All studies", exact=True).click()
        expect(bob.locator(".row-actions")).to_have_text("Download")
        bob.get_by_role("link", name="Spring", exact=True).click()
        assert sorted(studying.heatmap(bob)[0]) == ["1", "10", "2"]
        expect(bob.locator(".sharing")).to_have_text("Shared by ann")
        expect(bob.locator("#weights-save")).to_be_hidden()
        for page in (ann, bob):
            page.close()


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
