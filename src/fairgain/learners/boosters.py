"""What XGBoost, LightGBM and CatBoost each need in order to be trained again."""

import json
import re
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

Rows = tuple[Any, Any]
"""Features and their labels."""


class Library:
    """How a model is handled if it comes from none of the three libraries."""

    def settled(self, model: Any) -> Any:
        """Return an estimator whose settings alone repeat the model's training.

        That is the model itself, unless a fitted state holds more, such as its number of rounds.
        """
        return model

    def columns(self, model: Any) -> Any:
        """Return the names of the columns that the model was fitted on."""
        return getattr(model, "feature_names_in_", ())

    def quiet(self, model: Any) -> Any:
        """Return the model with the settings that suit a worker, which change no number."""
        return model

    def cloneable(self, model: Any) -> Any:
        """Return the model in a form that scikit-learn can clone as a part of another."""
        return model

    def predict(self, model: Any, features: Any) -> Any:
        return model.predict(features)

    def stops_early(self, model: Any) -> bool:
        """Return whether the model's `fit` demands validation rows."""
        return False

    def fit_validated(self, model: Any, training: Rows, validation: Rows) -> None:
        model.fit(*training, eval_set=[validation])


class _XGBoost(Library):
    _OF_THE_RUN = ("base_score", "device", "n_jobs", "random_state", "validate_parameters")
    _OF_DART = ("rate_drop", "skip_drop", "one_drop", "sample_type", "normalize_type")

    def settled(self, model: Any) -> Any:
        import xgboost

        if isinstance(model, xgboost.Booster):
            return self._estimator(model)
        if not hasattr(model, "best_iteration"):
            return model
        others = [each for each in model.callbacks or () if not self._is_stopper(each)]
        return model.__sklearn_clone__().set_params(
            n_estimators=model.best_iteration + 1,
            early_stopping_rounds=None,
            callbacks=others or None,
        )

    def columns(self, model: Any) -> Any:
        return getattr(model, "feature_names", None) or super().columns(model)

    def predict(self, model: Any, features: Any) -> Any:
        import xgboost

        if not isinstance(model, xgboost.Booster):
            return model.predict(features)
        gives_classes = self._settings(model)["objective"] == "multi:softmax"
        rows = xgboost.DMatrix(features, enable_categorical=True)
        return model.predict(rows, output_margin=gives_classes)

    def stops_early(self, model: Any) -> bool:
        return bool(model.early_stopping_rounds) or any(
            map(self._is_stopper, model.callbacks or ())
        )

    def fit_validated(self, model: Any, training: Rows, validation: Rows) -> None:
        model.fit(*training, eval_set=[validation], verbose=False)

    def _is_stopper(self, callback: Any) -> bool:
        from xgboost.callback import EarlyStopping

        return isinstance(callback, EarlyStopping)

    def _settings(self, booster: Any) -> dict[str, Any]:
        """Return the leaves of the booster's configuration, which writes numbers as text."""
        settings = {}
        for path, value in pd.json_normalize(json.loads(booster.save_config())).iloc[0].items():
            name = path.rpartition(".")[2]
            settings[name] = value
            if re.fullmatch(r"-?\d[\d.e+-]*", str(value)):
                settings[name] = json.loads(value)
        return settings

    def _estimator(self, booster: Any) -> Any:
        from xgboost import XGBClassifier, XGBRegressor

        known = {*XGBRegressor().get_params(), *self._OF_DART}.difference(self._OF_THE_RUN)
        settings = {name: each for name, each in self._settings(booster).items() if name in known}
        settings["n_estimators"] = booster.num_boosted_rounds()
        settings["enable_categorical"] = "c" in (booster.feature_types or ())
        if settings["objective"].startswith(("binary:", "multi:", "reg:logistic")):
            del settings["objective"]  # The classifier picks the one that gives probabilities.
            return XGBClassifier(**settings, n_jobs=1)
        return XGBRegressor(**settings, n_jobs=1)


class _LightGBM(Library):
    _STOPPING = (
        "early_stopping_round",
        "early_stopping_rounds",
        "early_stopping",
        "n_iter_no_change",
    )
    _ROUNDS = (
        *("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round"),
        *("num_rounds", "nrounds", "num_boost_round", "n_estimators", "max_iter"),
    )
    _OF_THE_RUN = ("num_class", "num_threads", "device_type", "metric", "verbosity")
    _FOR_CLASSES = ("binary", "multiclass", "multiclassova", "cross_entropy")

    def settled(self, model: Any) -> Any:
        import lightgbm

        if isinstance(model, lightgbm.Booster):
            return self._estimator(model)
        if not getattr(model, "best_iteration_", 0):
            return model
        settings = _without(model.get_params(), *self._STOPPING, *self._ROUNDS)
        return type(model)(**settings, n_estimators=model.best_iteration_)

    def columns(self, model: Any) -> Any:
        return model.feature_name() if hasattr(model, "feature_name") else super().columns(model)

    def stops_early(self, model: Any) -> bool:
        return any((model.get_params().get(name) or 0) > 0 for name in self._STOPPING)

    def fit_validated(self, model: Any, training: Rows, validation: Rows) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*eval_set")  # LightGBM 4.6 lacks its successor.
            model.fit(*training, eval_set=[validation])

    def _estimator(self, booster: Any) -> Any:
        from lightgbm import Booster, LGBMClassifier, LGBMRegressor

        # Read back, it has the trees that predict, and each setting under its main name.
        # LightGBM 4.6 reads the settings from a file, but not from a string.
        with TemporaryDirectory() as folder:
            booster.save_model(path := Path(folder, "model.txt"))
            saved = Booster(model_file=path)
        seeds = [name for name in saved.params if name.endswith("seed")]
        settings = _without(saved.params, *seeds, *self._STOPPING, *self._ROUNDS, *self._OF_THE_RUN)
        if booster.pandas_categorical:  # The columns' types say it, and LightGBM would warn.
            settings = _without(settings, "categorical_feature")
        kind = LGBMClassifier if settings.get("objective") in self._FOR_CLASSES else LGBMRegressor
        return kind(**settings, n_estimators=saved.current_iteration(), n_jobs=1, verbose=-1)


class _CatBoost(Library):
    _STOPPING = ("early_stopping_rounds", "use_best_model", "od_type", "od_wait", "od_pval")
    _ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees")
    _LOGGING = ("verbose", "verbose_eval", "silent", "logging_level")
    _FOR_CLASSES = ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll")

    def settled(self, model: Any) -> Any:
        from catboost import CatBoostClassifier, CatBoostRegressor

        if not model.is_fitted():
            return model
        used = model.get_all_params()
        settings = _without(model.get_params(), *self._STOPPING, *self._ROUNDS, "eta")
        # The default learning rate follows the number of rounds that was asked for.
        settings |= {"iterations": model.tree_count_, "learning_rate": used["learning_rate"]}
        for name, places in (
            ("cat_features", model.get_cat_feature_indices()),
            ("text_features", model.get_text_feature_indices()),
        ):
            if places:  # They may have been given to `fit` alone.
                settings[name] = places
        classifies = hasattr(model, "predict_proba") or used["loss_function"] in self._FOR_CLASSES
        return (CatBoostClassifier if classifies else CatBoostRegressor)(**settings)

    def columns(self, model: Any) -> Any:
        names = model.feature_names_ or []
        return () if names == [str(place) for place in range(len(names))] else names

    def stops_early(self, model: Any) -> bool:
        return bool(model.get_params().get("use_best_model"))

    def quiet(self, model: Any) -> Any:
        """By default CatBoost prints each round, writes a folder of logs and takes every core."""
        own = {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1}
        return type(model)(**_without(model.get_params(), *self._LOGGING) | own)

    def cloneable(self, model: Any) -> Any:
        """scikit-learn demands the very objects back, and CatBoost copies lists but not tuples."""
        lists = {k: tuple(v) for k, v in model.get_params().items() if isinstance(v, list)}
        return type(model)(**model.get_params() | lists) if lists else model


_LIBRARIES = {"xgboost": _XGBoost(), "lightgbm": _LightGBM(), "catboost": _CatBoost()}


def library_of(model: Any) -> Library:
    """Return the library that the model's class, or a class that it extends, comes from."""
    homes = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    return next((_LIBRARIES[home] for home in homes if home in _LIBRARIES), Library())


def _without(settings: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in names}
