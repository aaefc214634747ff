"""Tables for a spreadsheet, and outlines for Fiji and QuPath."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import shapely
from qtpy.QtWidgets import QFileDialog

from ...errors import InputError
from ...io.outlines import OUTLINE_SUFFIXES, write_outlines
from ...io.regions import write_regions
from ...project.regions import regions_for
from ..base import BaseWidget
from ..controls import Choice, Folded, labelled, note, row
from ..jobs import JobRunner
from ..layers.origins import origin_of
from ..layers.records import files_of
from ..table import export_buttons
from .census import Census
from .layer import ObjectsLayer

_TABLES = [("Objects", "objects"), ("Counts", "counts"), ("Areas of classes", "areas")]
_FORMATS = {"QuPath (*.geojson)": ".geojson", "ImageJ ROIs (*.zip)": ".zip"}


class ExportPanel(Folded):
    def __init__(self, host: BaseWidget, census: Census, layer: ObjectsLayer) -> None:
        self._host, self._census, self._layer = host, census, layer
        self._jobs = host.status.follow(JobRunner())
        self.table = Choice(
            tooltip="A row per object, per region and kind, or per region and class"
        )
        self.table.offer(_TABLES, "objects")
        for_others = "as outlines for QuPath or Fiji"
        super().__init__(
            "Export",
            labelled("Table", self.table),
            row(*export_buttons(host, self._table)),
            note("Outlines for QuPath or Fiji:"),
            row(
                host.button("Save objects…", self._save_objects, f"The objects {for_others}"),
                host.button("Save regions…", self._save_regions, f"The regions {for_others}"),
            ),
        )

    def _table(self) -> tuple[str, pd.DataFrame]:
        self._layer.read_painting()
        found, subject = self._census.current(), self._census.subject
        assert subject is not None
        assert subject.mask is not None
        tables = {"objects": found.table, "counts": found.counts, "areas": self._census.areas}
        table = tables[self.table.value].assign(mask=subject.mask.name)
        return self._proposed(self.table.value), table

    def _save_objects(self) -> None:
        self._layer.read_painting()
        found, subject = self._census.current(), self._census.subject
        assert subject is not None
        factors = subject.level_factors[::-1]
        if path := self._ask("objects"):
            outlines = (
                replace(own, geometry=shapely.transform(own.geometry, lambda xy: xy * factors))
                for own in found.outlines()
            )
            self._jobs.start(
                lambda: write_outlines(path, outlines, "detection"),
                lambda _: self._host.status.say(f"Saved {path.name}."),
            )

    def _save_regions(self) -> None:
        subject = self._census.subject
        if not (regions := regions_for(self._host.project, subject.image_id if subject else None)):
            raise InputError("There are no regions yet. Draw some under Regions.")
        if path := self._ask("regions"):
            write_regions(path, regions)
            self._host.status.say(f"Saved {path.name}.")

    def _proposed(self, what: str) -> str:
        """Named after the image and beside it, so that the next image's export is another file."""
        subject = self._census.subject
        source = subject.source if subject else None
        origin = origin_of(source.layer) if source else None
        if source is None or origin is None or origin.ref is None:
            return what
        stem = source.name if len(files_of(source.layers).paths) > 1 else origin.ref.stem
        return str(origin.ref.path.with_name(f"{stem}_{what}"))

    def _ask(self, what: str) -> Path | None:
        name, kind = QFileDialog.getSaveFileName(
            self._host.native, f"Save the {what}", self._proposed(what), ";;".join(_FORMATS)
        )
        if not name or name.lower().endswith(OUTLINE_SUFFIXES):
            return Path(name) if name else None
        if (path := Path(name + _FORMATS[kind])).exists():  # the dialog asked about another name
            raise InputError(f"{path.name} exists. To replace it, choose it by its full name.")
        return path
