"""Writing and reading a calibration folder."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from setcat_bayes.bank import Bank
from setcat_bayes.bank.storage import load_bank
from setcat_bayes.calibration.spec import ModelSpec
from setcat_bayes.data import load_responses, save_responses, write_csv, write_workbook
from setcat_bayes.errors import InputError
from setcat_bayes.files import new_folder
from setcat_bayes.workflow import people

if TYPE_CHECKING:
    from setcat_bayes.workflow.fit import Fit

FORMAT_VERSION = 1
_RECORD = "diagnostics.json"
_FITTED = "inputs/fitted.json"  # there only if it is not bank.json: unconverged, or with waves


def write(fit: "Fit", path: Path, *, report: bool, overwrite: bool) -> None:
    with new_folder(path, overwrite=overwrite, outdated=_earlier_files(path)) as draft:
        save_responses(fit.responses, draft / "inputs")
        spec = fit.spec.model_dump(mode="json", exclude={"anchors"}, exclude_defaults=True)
        (draft / "inputs/spec.json").write_text(json.dumps(spec, indent=1), encoding="utf-8")
        if fit.spec.anchors is not None:
            fit.spec.anchors.save(draft / "inputs/anchors.json")
        if not fit.converged or fit.bank is not fit.fitted:
            fit.fitted.save(draft / _FITTED)
        if fit.converged:
            fit.bank.save(draft / "bank.json")
            tables = fit.tables(full=report)
            for name, table in tables.items():
                write_csv(table, draft / f"{name}.csv")
            if report:
                write_workbook(tables, draft / "results.xlsx")
        if report:
            (draft / "report.html").write_text(fit.report(), encoding="utf-8")
        fit.posterior.to_netcdf(draft / "posterior.nc", engine="h5netcdf")
        files = sorted(entry.name for entry in draft.iterdir())
        record = fit.sampling | {"format_version": FORMAT_VERSION, "files": files}
        (draft / _RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")


def _earlier_files(path: Path) -> tuple[str, ...]:
    """What an earlier calibration left here, none of which may outlive it."""
    try:
        listed = json.loads((path / _RECORD).read_bytes())["files"]
        return tuple(entry.name for entry in path.iterdir() if entry.name in listed)
    except (OSError, ValueError, LookupError, TypeError):
        return ("bank.json", "report.html")


def read(path: Path) -> dict[str, Any]:
    """The fields of a `Fit`."""
    import xarray as xr

    try:
        record = json.loads((path / _RECORD).read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer release. Upgrade setcat-bayes.")
        spec = json.loads((path / "inputs/spec.json").read_bytes())
        if (anchors := path / "inputs/anchors.json").exists():
            spec["anchors"] = Bank.load(anchors)
        with xr.open_datatree(path / "posterior.nc", engine="h5netcdf") as stored:
            tree = stored.load()
        estimates = people.estimates_in(tree.children["people"])
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path} is not a whole calibration folder ({error}). "
            "Give the folder that `setcat calibrate` wrote."
        ) from None
    fitted = path / _FITTED if (path / _FITTED).exists() else path / "bank.json"
    return {
        "responses": load_responses(path / "inputs"),
        "spec": ModelSpec.checked(spec, path / "inputs/spec.json"),
        "sampling": record,
        "fitted": load_bank(fitted, unconverged=True),
        "estimates": estimates,
        "draws": lambda: tree,
    }
