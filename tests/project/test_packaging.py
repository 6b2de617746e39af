"""mtsim works when installed away from the checkout, from a wheel or from a git URL."""

import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import urllib.request
import venv
from pathlib import Path

import pytest

import mtsim_core as mt

CHECKOUT = Path(__file__).parents[2]
PACKAGED = {
    "mtsim_core": "mtsim_core",
    "sample_data": "mtsim_core/sample_data",
    "app/mtsim_app": "mtsim_app",
    "assets": "mtsim_app/assets",
}
UV = [sys.executable, "-m", "uv", "--offline", "--no-cache"]


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the working tree, so that a build sees no leftovers and leaves none."""
    folder = tmp_path_factory.mktemp("source")
    for name in PACKAGED:
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, folder)
    return folder


def as_wheel(source, folder):
    run(
        *UV,
        "build",
        "--no-build-isolation",
        "--python",
        sys.executable,
        "--out-dir",
        folder / "dist",
        source,
        cwd=folder,
    )
    return next((folder / "dist").glob("*.whl"))


def as_git_url(source, folder):
    if not shutil.which("git"):
        pytest.skip("needs git")
    repository = shutil.copytree(source, folder / "repository")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "All"]):
        run(*git, *step, cwd=repository)
    return f"mtsim @ git+{repository.as_uri()}"


def packages_of(environment):
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(environment)}))


def install(package, source, folder):
    """A new environment that borrows this one's dependencies. Its own mtsim comes first on the path."""
    environment = folder / "environment"
    venv.create(environment, symlinks=True)
    (packages_of(environment) / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    options = ["--no-deps", "--no-build-isolation", "--python", environment / "bin" / "python"]
    run(*UV, "pip", "install", *options, package(source, folder), cwd=folder)
    return environment


def lend_compiled_kernels(packages):
    """Compiling them again takes longer than all else here. Those of trees are left for the first run to compile."""
    for module in (CHECKOUT / "mtsim_core").rglob("_*_kernels.py"):
        if module.stem != "_tree_kernels":
            copy = packages / module.relative_to(CHECKOUT)
            shutil.copystat(module, copy)  # numba tells by a file's time whether its cache still holds
            (cache := copy.parent / "__pycache__").mkdir(exist_ok=True)
            for compiled in module.parent.glob(f"__pycache__/{module.stem}.*.nb[ci]"):
                shutil.copy(compiled, cache)


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    """Both ways install the same files, so only the wheel's copy is run at length."""
    environment = install(as_wheel, source, tmp_path_factory.mktemp("installed"))
    lend_compiled_kernels(packages_of(environment))
    return environment


@pytest.fixture
def from_git(source, tmp_path):
    return install(as_git_url, source, tmp_path)


@pytest.mark.parametrize("way", ["installed", "from_git"])
def test_every_file_is_installed_under_our_own_names_and_that_copy_runs(way, request, source, tmp_path):
    installed = request.getfixturevalue(way)
    packages = packages_of(installed)
    expected = {
        packages / package / path.relative_to(source / folder)
        for folder, package in PACKAGED.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    assert {path for path in expected if not path.exists()} == set()
    assert {path.name for path in packages.iterdir() if not path.suffix} == {"mtsim_app", "mtsim_core"}
    where = (
        "import json, mtsim_app.assets as a, mtsim_core.sample_data as s; print(json.dumps([a.__file__, s.__file__]))"
    )
    files = json.loads(run(installed / "bin" / "python", "-c", where, cwd=tmp_path))
    assert all(Path(file).is_relative_to(packages) for file in files)


def test_sample_run_and_report(installed, source, tmp_path):
    mtsim = installed / "bin" / "mtsim"
    run(mtsim, "sample", "synthetic", "--out", ".", cwd=tmp_path)
    roles = ["--task", "task", "--target", "y", "--models", "models"]
    run(mtsim, "run", "simulated_tasks.csv", *roles, "--out", "five.mtsim", cwd=tmp_path)
    study = mt.load(tmp_path / "five.mtsim")
    assert [study.nearest(task).index[0] for task in "1235"] == ["2", "1", "5", "3"]
    run(mtsim, "report", "five.mtsim", "--task", "3", "--out", "five.html", cwd=tmp_path)
    report = (tmp_path / "five.html").read_text(encoding="utf-8")
    assert "Task 3 responds most like task 5" in report
    assert all((source / "mtsim_core/reporting" / name).read_text() in report for name in ("report.js", "report.css"))


def test_the_readmes_examples_run_as_printed(installed, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(installed / "bin"), prepend=os.pathsep)
    examples = re.findall(r"```(sh|python)\n(?!make )(.*?)```", (CHECKOUT / "README.md").read_text("utf-8"), re.DOTALL)
    printed = {
        language: run(language, "-ec" if language == "sh" else "-c", example, cwd=tmp_path)
        for language, example in examples
    }
    assert printed["python"].strip() == str(mt.load(tmp_path / "visits.mtsim").summary())
    assert "There are four groups" in printed["python"]
    assert "There are four groups" in (tmp_path / "visits.html").read_text(encoding="utf-8")


def fetch(address):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=60) as response:
        return response.read()


def test_serve(installed, source, tmp_path):
    command = [installed / "bin" / "mtsim", "serve", "--host", "127.0.0.1", "--port", "0", "--data-dir", tmp_path]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = []
            while not (address := re.search(r"http://127\.0\.0\.1:\d+", line := server.stderr.readline())):
                said.append(line)
                assert line, "".join(said)
            assert fetch(f"{address[0]}/healthz")
            linked = re.findall(r'href="(/[^"?]+\.css)', fetch(address[0]).decode())
            served = {os.path.basename(path): fetch(address[0] + path) for path in linked}
        finally:
            server.terminate()
    assert served == {path.name: path.read_bytes() for path in (source / "assets").glob("*.css")}
