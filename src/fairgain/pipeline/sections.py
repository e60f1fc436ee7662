"""A profile: a study, and the commands that run beside it. A section of those holds, by name,
the options of each call."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationInfo, create_model, field_validator

from fairgain.errors import InputError
from fairgain.pipeline.layout import SECTIONS
from fairgain.pipeline.train import train_if_changed
from fairgain.studies.audit.study import Study, check_folder_names

if TYPE_CHECKING:
    _WithSections = Study
else:
    _WithSections = create_model(
        "Sections",
        __base__=Study,
        **{section: (dict[str, each.config], {}) for section, each in SECTIONS.items()},
    )


class Profile(_WithSections):
    track_people: bool = False
    """Also send ids, outcomes and reports to the store that MLFLOW_TRACKING_URI names."""

    @field_validator(*SECTIONS, mode="before")
    @classmethod
    def _inherit(cls, calls: Any, info: ValidationInfo) -> Any:
        """A call's seed, δ, accountant and machine are the profile's, unless it has its own."""
        if not isinstance(calls, Mapping) or not {"seed", "audit", "compute"} <= info.data.keys():
            return calls
        check_folder_names(calls)
        kind = SECTIONS[str(info.field_name)].config
        shared = {
            "seed": info.data["seed"],
            "delta": info.data["audit"].delta,
            **info.data["audit"].model_dump(include={"accountant"}, exclude_unset=True),
            **dict(info.data["compute"]),
        }
        shared = {key: value for key, value in shared.items() if key in kind.model_fields}
        for name, options in calls.items():
            if not isinstance(options, Mapping):
                raise InputError(f"{name} should hold the options of a call, but is {options!r}")
            for key in options.keys() & {"out", "track"}:
                raise InputError(f"{name}: the pipeline sets {key}; leave it out")
            if "track_people" in options:
                raise InputError(f"{name}: track_people is a key of the profile; move it there")
        return {name: shared | dict(options) for name, options in calls.items()}

    def run(self, section: str, folder: Path) -> dict[str, Any]:
        """The summary of each of a section's calls."""
        summaries = {}
        for name, config in getattr(self, section).items():
            try:
                if section == "train":
                    summaries[name] = train_if_changed(config, folder / name)
                else:
                    keywords = config.keywords | {"out": folder / name, "track": False}
                    if section == "census":  # Its results follow from params.yaml alone.
                        keywords["replace"] = True
                    summaries[name] = SECTIONS[section].call(**keywords).summary
            except InputError as error:
                raise InputError(f"{section}.{name}: {error}") from None
        return summaries
