"""The manual's examples run, at toy size, and its links lead somewhere."""

import doctest
import os
import re
import shlex
import sys
from functools import wraps
from importlib import import_module
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import ROOT, call, make_language_model, make_messages, make_table

import fairgain

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NEEDS_A_NETWORK = ("--scheduler", "fairgain data femnist", "fairgain ui", "photos")
if not os.environ.get("FAIRGAIN_REQUIRE_ENCODER"):
    NEEDS_A_NETWORK += ("--encoder",)
LANGUAGE_MODEL = "hf:distilbert/distilgpt2"
TRAINING = {"epochs": 1, "train_size": 200, "workers": 1, "track": False}
GAMES = TRAINING | {"games": 4, "users": 4}
TOY_SIZE = {
    "run_audit": GAMES,
    "run_census": TRAINING
    | {"train_size": 400, "models": 12, "confirm": 4, "games": 4, "minutes": None},
    "run_calibrate": TRAINING | {"trials": 2, "models": 12, "confirm": 4, "games": 4},
    "run_rebalance": GAMES | {"passes": 0},
    "run_groups": TRAINING | {"runs": 1},
    "run_federated": {"rounds": 2, "units": 4, "track": False},
    "run_allot": {"draws": 20, "track": False},
    "run_threshold": {"draws": 20, "track": False},
}


def examples(page):
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            yield language, code
        for line in code.replace("\\\n", "").splitlines():
            if line.startswith("fairgain ") and not any(each in line for each in NEEDS_A_NETWORK):
                yield "sh", line


def at_toy_size(function, size):
    @wraps(function)
    def shrunk(*arguments, **options):
        # Only networks have epochs.
        network = not {"learner", "model"} & set(options) or "mine" in str(options.get("learner"))
        if function.__name__ == "run_census":  # There, epochs would choose a network.
            network = network and bool({"sigma", "learner"} & set(options))
        own = {key: value for key, value in size.items() if network or key != "epochs"}
        if "hf:" in str(options.get("learner")):
            own |= {"models": 4, "games": 2}
        own |= {"models": 12} if options.get("everyone") else {}
        if "procedure" in str(options.get("learner")).lower():  # Fewer cannot test its ε of 1.
            own["games"] = 100
        return function(*arguments, **options | own)

    return shrunk


@pytest.fixture
def _readers_folder(monkeypatch):
    rng = np.random.default_rng(0)
    table = make_table().assign(sex=rng.choice(["f", "m"], 400), race=rng.choice(["a", "b"], 400))
    table.to_csv("table.csv", index=False)
    table.drop(columns="income").head().to_csv("new.csv", index=False)
    table[::2].to_csv("train.csv", index=False)
    table[1::2].to_csv("test.csv", index=False)
    joblib.dump(
        DecisionTreeClassifier().fit(table[::2][["age", "hours"]], table["income"][::2]),
        "old.joblib",
    )
    Path("posts.csv").write_text("author,body\n" + "a,to be or not to be\nb,not to be\n" * 9)
    Path("reviews.csv").write_text("text,liked\n" + "a fine film,yes\na dull film,no\n" * 50)
    Path("english.txt").write_text("to\nbe\nor\n")
    Path("counts.csv").write_text("children,people\n3,20\n40,150\n500,3000\n")
    functions = {name: getattr(fairgain, name) for name in TOY_SIZE}
    for name, function in functions.items():
        # The package comes first, or its lazy loader would take the toy for the original.
        for home in (fairgain, import_module(function.__module__)):
            monkeypatch.setattr(home, name, at_toy_size(function, TOY_SIZE[name]))
    # So few games prove no rebalancing.
    defaults = fairgain.RebalanceResult.train_model.__kwdefaults__
    monkeypatch.setitem(defaults, "even_if_failed", True)
    yield
    for name in ("mine", "training"):
        sys.modules.pop(name, None)


@pytest.mark.filterwarnings("ignore:column .* which the model does not know")
@pytest.mark.usefixtures("_readers_folder")
@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda page: page.name)
def test_the_examples_run(page, monkeypatch, capsys):
    names = {}
    for language, code in examples(page):
        if LANGUAGE_MODEL in code:
            code = code.replace(LANGUAGE_MODEL, f"{make_language_model('tiny')} --epochs 1")
            for name in ("messages.csv", "texts.csv"):
                make_messages(40).to_csv(name, index=False)
        if language == "sh":
            words = shlex.split(code, comments=True)[1:]
            words += ["--workers", "1", "--train-size", "200", "--no-track"] * ("--plan" in words)
            expected = 3 if "training:procedure" in words else 0  # That claim is false.
            assert call(shlex.join(words), monkeypatch) == expected, (code, capsys.readouterr().err)
        elif named := re.match(r"# (\w+\.py)", code):
            Path(named[1]).write_text(code)
        else:
            exec(code, names)


@pytest.mark.usefixtures("_readers_folder")
def test_every_public_function_has_its_sections_and_an_example_that_runs():
    for name in [*filter(str.islower, fairgain.__all__), "Procedure"]:
        function = getattr(fairgain, name)
        assert re.search(r"Args:.*Raises:.*Example:\n +>>>", function.__doc__, re.DOTALL), name
        test = doctest.DocTestParser().get_doctest(function.__doc__, {name: function}, name, "", 0)
        assert not doctest.DocTestRunner().run(test).failed, name


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md"],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, link


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme] == []
