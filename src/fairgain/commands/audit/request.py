"""From the options of `fairgain audit` and `run_audit` to a study and its data."""

from collections.abc import Mapping
from typing import Any

from fairgain.audit.defenses import Defense
from fairgain.commands.audit.study import Study
from fairgain.commands.learners import default_learner
from fairgain.commands.prepare import Prepared, prepare
from fairgain.config import without_none
from fairgain.data.config import TableOptions
from fairgain.data.given import load_given, name_of, source_of
from fairgain.data.sources import DataConfig
from fairgain.errors import InputError, not_found
from fairgain.learners.factories import forget_code, name_object
from fairgain.learners.registry import learner_type, setting_names
from fairgain.progress import Progress


def read_request(options: Mapping[str, Any], progress: Progress) -> tuple[Prepared, Study]:
    """An option that is absent or None takes its default."""

    def given(*names: str, **renamed: str) -> dict[str, Any]:
        keys = {name: name for name in names} | renamed
        return without_none({key: options.get(name) for key, name in keys.items()})

    if options.get("out") == "":
        raise InputError("out is empty; name a folder")
    forget_code()
    source = source_of(options["data"])
    name = name_of(source)
    data = {"source": source, **given("label", "user", "train_size", "train_users", "min_records")}
    data |= given(*TableOptions.model_fields, "show_values", groups="group")
    if "train_users" in data:
        data.setdefault("train_size", "all")
    settings = dict(options.get("settings") or {})
    settings |= given("epochs", "batch_size", "learning_rate", "clip", "engine")

    group = next(iter(DataConfig.parse(data, f"data.{name}").groups), None)
    chosen = learner_kinds(options.get("learner"))
    gates = given("fail_above_risk", "fail_above_unfairness")

    rebalance = options.get("rebalance")
    tuning = without_none(rebalance or {})

    def study_of(*defaults: str) -> Study:
        learners = chosen or learner_kinds(defaults)
        return Study.parse(
            {
                **given("seed"),
                "data": {name: data},
                "learners": _entries(
                    learners, given("sigma", "budget", "epsilon"), settings, group
                ),
                "users": given("select", "unit", count="users", ids="user_id"),
                "game": given("games", kind="game"),
                "audit": given("delta", "confidence", defenses="defense", attacks="attack") | gates,
                "rebalance": {"learners": list(learners), **tuning} if rebalance else {},
                "compute": given("device", "workers", "scheduler"),
            }
        )

    # The options are checked before a long read, although the default learner depends on the data.
    dataset = load_given(options["data"], study_of("small-fc", "convnet").data[name], progress)
    study = study_of(default_learner(dataset))
    for each in study.audit.defenses:
        if obstacle := Defense.parse(each).obstacle(len(dataset.classes)):
            raise InputError(obstacle)
    return prepare(name, dataset, study), study


def learner_kinds(learners: Any) -> dict[str, str]:
    """What the registry calls each learner, by its name in the results."""
    kinds: dict[str, str] = {}
    for learner in learners if isinstance(learners, list | tuple) else [learners]:
        if isinstance(learner, str):
            kinds[learner] = learner
        elif learner is not None:
            kind = name_object(learner)
            title = kind.partition(":")[0]
            kinds[title if kinds.get(title, kind) == kind else f"{title}-{len(kinds) + 1}"] = kind
    return kinds


def _entries(
    kinds: dict[str, str], levels: dict[str, Any], settings: dict[str, Any], group: str | None
) -> dict[str, Any]:
    """Give each learner the levels and settings that it knows; each must suit one of them."""
    entries, unused = {}, {*levels, *settings}
    for name, kind in kinds.items():
        level_name = learner_type(kind).level_name
        flags = ["sigma" if level_name == "sigma" else "budget", "epsilon"] if level_name else []
        own = {key: value for key, value in settings.items() if key in setting_names(kind)}
        keys = dict(zip(flags, ("levels", "epsilons"), strict=False))
        entries[name] = {keys[flag]: levels[flag] for flag in keys if flag in levels}
        entries[name] |= {"kind": kind, "settings": own}
        unused -= {*flags, *own}
        if "sensitive" in setting_names(kind):
            own.setdefault("sensitive", group)
    for key in sorted(unused):
        if key in levels:
            raise InputError(
                f"{key} sets no level of {' or '.join(entries)}; "
                "networks take sigma, private trees take budget, and both take epsilon"
            )
        known = sorted({each for kind in kinds.values() for each in setting_names(kind)})
        raise not_found(f"{' or '.join(entries)}: setting", key, known)
    return entries
