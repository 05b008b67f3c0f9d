"""The traits as one workbook, and in the form that Breedbase uploads."""

import io
from collections.abc import Mapping

import pandas as pd

from tlt_pipeline.results import BREEDBASE, WORKBOOK, spreadsheet_safe
from tlt_pipeline.schemas import rows_of
from tlt_pipeline.traits.dictionary import TRAITS

SHEETS = {
    "traits": "Plots",
    "variety_traits": "Varieties",
    "trait_models": "Heritability",
    "treatment_effects": "Treatments",
    "sample_scores": "Samples",
}
SIMULATED = "This season is simulated, and says nothing about real plants."


def exported_files(
    tables: Mapping[str, pd.DataFrame], breedbase_names: Mapping[str, str], simulated: bool
) -> dict[str, bytes]:
    sheets = {title: tables[name] for name, title in SHEETS.items() if len(tables[name]) or name == "traits"}
    sheets["Plots"] = _with_reasons(tables["traits"])
    entries = [(trait.name, trait.label, trait.unit, trait.method) for trait in TRAITS]
    entries += [("", "", "", SIMULATED)] * simulated
    sheets["Dictionary"] = pd.DataFrame(entries, columns=["trait", "label", "unit", "method"])
    return {WORKBOOK: _workbook(sheets), BREEDBASE: _breedbase(tables["traits"], breedbase_names)}


def _with_reasons(traits: pd.DataFrame) -> pd.DataFrame:
    """A cell says "not reached" itself."""
    names = [trait.name for trait in TRAITS if trait.has_status]
    merged = {name: traits[name].astype(object).fillna(traits[f"{name}_status"]) for name in names}
    return traits.assign(**merged).drop(columns=[f"{name}_status" for name in names])


def _breedbase(traits: pd.DataFrame, names: Mapping[str, str]) -> bytes:
    """Its simple phenotype spreadsheet. A trait that its ontology lacks would have the whole file refused."""
    names = names or {trait.name: trait.name for trait in TRAITS if traits[trait.name].notna().any()}
    table = traits[["plot", *names]].set_axis(["observationunit_name", *names.values()], axis=1)
    return spreadsheet_safe(table).to_csv(index=False, na_rep=".", lineterminator="\n").encode()


def _workbook(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font

    workbook = Workbook()
    workbook.remove(workbook.active)
    for title, table in sheets.items():
        sheet = workbook.create_sheet(title)
        for values in [table.columns, *rows_of(table)]:
            sheet.append([ILLEGAL_CHARACTERS_RE.sub(" ", v) if isinstance(v, str) else v for v in values])
        for column in sheet.columns:
            column[0].font = Font(bold=True)
            sheet.column_dimensions[column[0].column_letter].width = min(
                100, 3 + max(len(str(cell.value)) for cell in column)
            )
            for cell in (cell for cell in column if isinstance(cell.value, str)):
                # The library would take =1+1 for a formula, and #N/A for an error.
                cell.data_type, cell.quotePrefix = "s", cell.value.startswith(("=", "+", "-", "@"))
        sheet.freeze_panes, sheet.auto_filter.ref = "B2", sheet.dimensions
    workbook.save(file := io.BytesIO())
    return file.getvalue()
