"""An exported model's folder, which is an MLflow model with this module as its loader."""

import json
import pickle
import shutil
import sys
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

from riskbench.errors import InputError
from riskbench.estimators.contents import pickled
from riskbench.plugins import loading
from riskbench.results.exports.model import Exported
from riskbench.results.files import write_json
from riskbench.results.tracking.environment import configure_mlflow

FORMAT = 1
_MARKER, _PICKLE, _CARD = "riskbench.json", "model.pkl", "MODEL_CARD.md"
_DECISIVE = ("riskbench", "scikit-learn")


def require_room(out: Path) -> None:
    """Only nothing, an empty folder or an earlier export, with nothing added, may be replaced."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if (marker := _marker(out)) is None:
        raise InputError(f"{out} exists, and is not an earlier export. Choose another path.")
    if added := sorted(_files(out) - {_MARKER, *marker["files"]}):
        raise InputError(f"{out} holds {added[0]}, which no export wrote. Move it, or choose another path.")


def write_export(exported: Exported, card: str, about: dict[str, Any], out: Path) -> None:
    """Whole or not at all."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as name:
            scratch, folder = Path(name), Path(name, "new")
            if by_hand := _save(exported, about, folder, scratch):
                card += (
                    f"\n## To run it\n\nInstall {', '.join(by_hand)} yourself: `requirements.txt` can't.\n"
                )
            (folder / _CARD).write_text(card, encoding="utf-8")
            versions = {library: version(library) for library in _DECISIVE}
            marker = {"format": FORMAT, "versions": versions, "files": sorted(_files(folder))}
            write_json(marker, folder / _MARKER)
            require_room(out)
            if out.exists():
                out.rename(scratch / "old")
            folder.rename(out)
    except OSError as error:
        raise InputError(f"Can't write {out}: {error.strerror or error}.") from error


def _save(exported: Exported, about: dict[str, Any], folder: Path, scratch: Path) -> list[str]:
    """Returns the packages that could be neither pinned nor taken along."""
    configure_mlflow()
    from mlflow.models import ModelSignature
    from mlflow.pyfunc import save_model
    from mlflow.types.schema import AnyType, ColSpec, Schema

    from riskbench.results.exports.requirements import needs_of

    data, objects = pickled(exported)
    (scratch / _PICKLE).write_bytes(data)
    pins, files, by_hand = needs_of(objects)
    for name, path in files.items():
        (copy := scratch / "code" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    # MLflow's `double` would refuse a column of integers, or a missing code such as "?". We check the types.
    inputs = Schema([ColSpec(AnyType(), name) for name in exported.reading.kinds])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")  # it would be a patient's row
        save_model(
            folder,
            loader_module=__name__,
            data_path=str(scratch / _PICKLE),
            code_paths=[str(path) for path in sorted((scratch / "code").iterdir())],
            signature=ModelSignature(inputs, Schema([ColSpec("double", "risk"), ColSpec("string", "note")])),
            pip_requirements=pins,
            metadata=about,
        )
    return by_hand


def read_export(folder: Path) -> tuple[Exported, list[str]]:
    """The model, and remarks on libraries that have changed since. This runs the folder's code."""
    if (marker := _marker(folder)) is None:
        raise InputError(f"{folder} is no exported model. Make one with `riskbench export`.")
    if marker["format"] > FORMAT:
        raise InputError(f"{folder} was exported by a newer riskbench. Upgrade this one.")
    remarks = [
        f"The model was exported with {library} {then}, and this is {version(library)}. Risks may differ."
        for library, then in marker["versions"].items()
        if then != version(library)
    ]
    sys.path.insert(0, str(folder.resolve() / "code"))  # as MLflow does, for a plugin's package
    with loading(f"The model in {folder}"):
        return _load_pyfunc(folder / "data" / _PICKLE), remarks


def _load_pyfunc(path: str | Path) -> Exported:
    """What MLflow calls."""
    exported, code = pickle.loads(Path(path).read_bytes()), Path(path).resolve().parents[1] / "code"
    if not Path(__file__).resolve().is_relative_to(code):
        # Left in front, the folder's copy of riskbench would be what this process's next workers run.
        sys.path.sort(key=lambda entry: Path(entry).resolve() == code)
    return exported


def _marker(folder: Path) -> dict[str, Any] | None:
    try:
        marker = json.loads((folder / _MARKER).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    return marker if isinstance(marker, dict) and marker.keys() >= {"format", "versions", "files"} else None


def _files(folder: Path) -> set[str]:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return {path.as_posix() for path in paths if "__pycache__" not in path.parts}
