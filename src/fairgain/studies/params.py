"""Reading a profile from params.yaml."""

from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from fairgain.errors import InputError, not_found
from fairgain.studies.study import Study


def read_profile(path: Path, profile: str | None) -> tuple[str, Study]:
    """The named profile, or else the one that the file chooses."""
    try:
        # YAML 1.2, as DVC reads it: 1e-5 is a number and `no` is text.
        params = YAML(typ="safe", pure=True).load(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1} of {path}" if mark else path
        raise InputError(f"{place} is not valid YAML: {getattr(error, 'problem', error)}") from None
    if not isinstance(params, dict) or not isinstance(params.get("profiles"), dict):
        raise InputError(f"{path} has no 'profiles' section")
    profile = profile or str(params.get("profile"))
    if profile not in params["profiles"]:
        raise not_found("profile", profile, params["profiles"])
    return profile, Study.parse(params["profiles"][profile], f"profiles.{profile}")
