"""The manual's commands and code run as written, and its links and options exist.

Each page is followed from top to bottom in a folder of small stand-ins for the files it names.
"""

import os
import re
import shlex
import shutil
import sys
import tomllib
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
from gazelab.cli import app
from gazelab.stimuli import limits
from gazelab.stimuli.settings import Settings
from helpers import gazelab, make_dataset
from markdown_it import MarkdownIt
from typer.main import get_command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
CLI = get_command(app)

# These are checked against the real command line, scripts or extras, but not run.
NOT_RUN = {
    r"\./run gazelab demo": "the fixture `demo` runs it, once for all pages",
    r"\./run pytest": "it is this very run",
    r"(pip|uv) (?!run)": "it needs the network, and would change this environment",
    r"sudo apt install": "it installs system software",
    r"(uv run .*)?python benchmarks/": "it takes minutes, or needs whole data sets",
    r"gazelab run .*--resume": "it needs a session that broke off, as in test_faults.py",
    r"gazelab (fetch|simulate-smi)": "they need or pose as a tracker; test_smi.py runs them",
    r"dask |gazelab .*--scheduler": "they serve until stopped; test_cluster.py runs real ones",
    r"from psychopy.iohub import launchHubServer": "it needs a real tracker and a window",
}
NO_PERSON = ["--tracker", "replay", "--unattended"]
NEED_YUNET = {"reproduction.md"}
OWN_PROCESS = {"check", "run"}  # they open windows


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def inline(page, *kinds):
    return [part for token in tokens(page) for part in token.children or () if part.type in kinds]


def each_page(test):
    return pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)(test)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The folder in which the demo ran, with the cache that it filled."""
    folder = tmp_path_factory.mktemp("demo")
    alone = [] if sys.platform == "linux" else ["--unattended"]
    gazelab("demo", *alone, cwd=folder, env=os.environ | {"GAZELAB_CACHE": str(folder / "cache")})
    return folder


def test_the_demo(demo):
    out = demo / "gazelab-demo"
    scores = pd.read_csv(out / "scores.csv")
    assert len(scores) == 6 * 3 and scores["auc"].between(0.1, 0.9).all()
    assert "astronaut.png" in set(pd.read_csv(out / "faces_used.csv")["image"])
    assert "Simulated gaze" in (out / "report.html").read_text(encoding="utf-8")


def write_stand_ins(study, text):
    """The files that a page takes for granted, in the working folder."""
    shutil.copytree(study / "images", "photos")
    if "gazelab init study" not in text:
        shutil.copytree(study, "study")
    for name in ("osie", "eyecrowd", "mit1003"):
        make_dataset(Path(name), 5 if "gazelab train" in text else 3)
    Path("eyecrowd/faces.csv").write_text("image,left,top,width,height\n001.png,40,30,60,50\n")
    Path("gaze.csv").write_text("clock,gaze_h,gaze_v\n0,0.1,-0.2\n0.01,0.1,-0.2\n0.02,0.1,-0.2\n")
    Path("raw").mkdir()
    for number in (1, 2):
        lines = [
            "MSG 0 DISPLAY_COORDS 0 0 1919 1079",
            "START 0 RIGHT SAMPLES",
            "MSG 0 !V IMGLOAD CENTER coffee.png 960 540",
            *(f"{t}\t{900 + 50 * number}.0\t540.0\t800.0\t..." for t in range(0, 2000, 2)),
            "END 2000 SAMPLES\n",
        ]
        Path(f"raw/p{number}.asc").write_text("\n".join(lines))


class Reader:
    """Does what a page's blocks say. Changes to the source go into a copy, which then runs."""

    def __init__(self, study):
        self.settings = tomllib.loads((study / "study.toml").read_text(encoding="utf-8"))
        self.copy = Path("site/gazelab").absolute()

    def follow(self, kind, text, words_before):
        if named := re.match(r"# (\S+\.(?:py|yaml|toml))\n", text):
            self.change_source(named[1], kind, text[named.end() :])
        elif kind == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                self.command(line)
        elif kind == "python":
            code = compile(text, "<manual>", "exec")
            if not is_excused(text):
                exec(code, {})
        elif kind == "toml":
            changed = tomllib.loads(text).items()
            merged = {name: self.settings.get(name, {}) | keys for name, keys in changed}
            Settings.model_validate(self.settings | merged)
        elif kind == "csv":
            Path(re.findall(r"`(\S+\.csv)`", words_before)[-1]).write_text(text, encoding="utf-8")
        else:
            assert kind == "text", f"A block of kind {kind!r} would go untested:\n{text}"
            for line in re.findall(r"(?m)^(?:gazelab|python benchmarks).*", text):
                check_without_running(shlex.split(line, comments=True))

    def command(self, line):
        words = shlex.split(line, comments=True)
        if is_excused(line):
            return check_without_running(words)
        program, *arguments = (found for word in words for found in expand(word))
        assert program == "gazelab", f"Run this, or give the reason in NOT_RUN: {line}"
        if arguments[0] == "run" and "--unattended" not in arguments:
            arguments += NO_PERSON
        if self.copy.exists():
            gazelab(*arguments, env=os.environ | {"PYTHONPATH": str(self.copy.parent)})
        elif arguments[0] in OWN_PROCESS:
            gazelab(*arguments)
        else:  # which spares the imports
            assert not CLI.main(arguments, standalone_mode=False)

    def change_source(self, name, kind, text):
        if not self.copy.exists():
            for folder in source_folders():
                shutil.copytree(ROOT / folder, self.copy / folder)
            shutil.copy(ROOT / "pyproject.toml", self.copy)
        path = self.copy / name
        path.parent.mkdir(exist_ok=True)
        if kind == "diff":
            text = patched(path.read_text(encoding="utf-8"), text)
        path.write_text(text, encoding="utf-8")
        self.install_entry_points()

    def install_entry_points(self):
        info = self.copy.with_name("manual-0.dist-info")
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text("Name: manual\nVersion: 0\n")
        with (info / "entry_points.txt").open("w") as file:
            for group, points in project(self.copy)["project"]["entry-points"].items():
                print(f"[{group}]", *map(" = ".join, points.items()), sep="\n", file=file)


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))


def source_folders():
    return project(ROOT)["tool"]["setuptools"]["package-dir"].values()


def patched(source, diff):
    for hunk in diff.split("...\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return source


def expand(word):
    return sorted(map(str, Path().glob(word))) if "*" in word else [word]


def is_excused(text):
    return any(re.match(pattern, text) for pattern in NOT_RUN)


def check_without_running(words):
    line = " ".join(words)
    if "apt" in words:
        assert " ".join(words[3:]) in (ROOT / "run").read_text(encoding="utf-8")
    elif "install" in words:
        extras = ",".join(re.findall(r"\[(.+?)\]", line)).split(",")
        assert set(extras) - {""} <= set(project(ROOT)["project"]["optional-dependencies"])
    elif "gazelab" in words:
        name, *arguments = words[words.index("gazelab") + 1 :]
        CLI.commands[name].make_context(name, arguments)
    elif words[0] == "dask":
        import_module(f"distributed.cli.dask_{words[1]}").main.make_context("dask", words[2:])
    elif script := re.search(r"benchmarks/\w+\.py(.*)", line):
        source = (ROOT / script[0].split()[0]).read_text(encoding="utf-8")
        assert all(option in source for option in re.findall(r" (--[\w-]+)", script[1]))


@each_page
def test_the_blocks_run(page, demo, tmp_path, monkeypatch, request):
    if page.name in NEED_YUNET:
        monkeypatch.setenv("GAZELAB_MODELS", str(request.getfixturevalue("shared") / "models"))
    if page.name == "learned.md":
        request.getfixturevalue("backbones")
    monkeypatch.setenv("GAZELAB_CACHE", str(demo / "cache"))
    monkeypatch.chdir(tmp_path)
    study, text = demo / "gazelab-demo/study", page.read_text(encoding="utf-8")
    write_stand_ins(study, text)
    reader = Reader(study)
    for before, block in pairwise(token for token in tokens(page) if token.content):
        if block.type == "fence":
            reader.follow(block.info, block.content, before.content)
    if page.name == "analyst.md":
        written = [*Path("results").glob("*.csv"), *Path("predictability").glob("*.csv")]
        assert written and [path for path in written if f"{path.name}`" not in text] == []


def anchors(page):
    pairs = pairwise(tokens(page))
    headings = [title.content for start, title in pairs if start.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_links_resolve(page):
    found = inline(page, "link_open", "image")
    links = [part.attrs.get("href") or part.attrs["src"] for part in found]
    links += re.findall(r'<img src="(.+?)"', page.read_text(encoding="utf-8"))
    assert [link for link in links if "://" not in link and not resolves(link, page)] == []


def test_the_source_names_only_pages_that_exist():
    folders = [ROOT / name for name in (*source_folders(), "benchmarks", "tests")]
    files = [path for f in folders for kind in ("py", "jinja") for path in f.rglob(f"*.{kind}")]
    text = "".join(path.read_text(encoding="utf-8") for path in files)
    found = set(re.findall(r"docs/[a-z/-]+\.md(?:#[a-z-]+)?", text))
    assert [link for link in found if not resolves(link, PAGES[0])] == []


def options(*commands):
    known = [option for command in commands for option in command.params]
    return {"--help", *(name for option in known for name in option.opts + option.secondary_opts)}


@each_page
def test_options_in_prose_exist(page):
    scripts = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("benchmarks/*.py"))
    of_scripts = set(re.findall(r'"(--[\w-]+)"', scripts))
    for code in (part.content for part in inline(page, "code_inline")):
        first = code.removeprefix("gazelab ").split()[0]
        if first in CLI.commands:
            known = options(CLI.commands[first])
        elif first.startswith("--"):
            known = options(CLI, *CLI.commands.values()) | of_scripts
        else:
            assert not code.startswith("gazelab "), f"There is no command {first}"
            continue
        assert set(re.findall(r"--[a-z][\w-]*", code)) <= known, code


def test_every_limit_is_stated():
    table = (ROOT / "docs/analyst.md").read_text(encoding="utf-8").partition("## Limits")[2]
    known = [value for value in vars(limits).values() if isinstance(value, limits.Limit)]
    assert (
        known and [limit for limit in known if f" {limit.most:,} {limit.unit}" not in table] == []
    )
