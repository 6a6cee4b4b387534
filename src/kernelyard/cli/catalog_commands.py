"""The commands that fill, copy and check a catalog."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from kernelyard.cli.options import AsJson, Database, catalog_or_empty, open_catalog


def import_(
    context: typer.Context,
    inputs: Annotated[list[str], typer.Argument(metavar="PATH_OR_URL...", show_default=False)],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check everything and report, but store nothing.")
    ] = False,
    project: Annotated[
        str | None,
        typer.Option(metavar="SLUG", help="The project of implementations that come without one."),
    ] = None,
    db: Database = None,
    as_json: AsJson = False,
) -> None:
    """Import exports, bundles, manifests and run pages.

    The format is recognised from the content. Each file goes in whole or not at all.
    """
    from kernelyard.cli import output
    from kernelyard.workflows.importing import import_inputs

    with (
        catalog_or_empty(context, db)
        if dry_run
        else open_catalog(context, db, create=True) as catalog,
        output.progress_bar() as progress,
    ):
        report = import_inputs(
            catalog, inputs, dry_run=dry_run, project_slug=project, progress=progress
        )
    for note in report["skipped"]:
        output.complain(f"skipped: {note['input']}: {note['reason']}")
    for note in report["warnings"]:
        output.complain(f"warning: {note['input']}: {note['reason']}")
    for note in report["failed"]:
        output.complain(f"error: {note['input']}: {note['reason']}")
    if as_json:
        output.print_json(report)
    else:
        output.say(
            f"{'Would add' if dry_run else 'Added'} {_counted(report['added']) or 'nothing'}."
        )
        if updated := _counted(report["updated"]):
            output.say(f"{'Would update' if dry_run else 'Updated'} the state of {updated}.")
        if unchanged := _counted(report["unchanged"]):
            output.say(f"Already there: {unchanged}.")
    if report["failed"]:
        raise typer.Exit(1)


def export(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(help="Such as catalog.jsonl.zst; .jsonl is not compressed.")
    ],
    private: Annotated[
        bool, typer.Option("--private", help="A full backup, with unpublished runs.")
    ] = False,
    db: Database = None,
    as_json: AsJson = False,
) -> None:
    """Write the catalog to a file that import reads."""
    from kernelyard.cli import output
    from kernelyard.workflows.exporting import export_catalog

    if str(file) == "-":
        raise typer.BadParameter("name a file; to write to a pipe, use /dev/stdout")
    with open_catalog(context, db, create=False) as catalog, output.progress_bar() as progress:
        rows = export_catalog(catalog, file, private=private, progress=progress)
    if as_json:
        output.print_json({"file": str(file), "rows": rows})
    else:
        # Not stdout, which may be the export itself.
        output.complain(
            f"Wrote {_counted({'runs': rows.get('benchmark_runs', 0)}) or 'no runs'} to {file}."
        )


def digest(
    file: Annotated[Path, typer.Argument(show_default=False)],
    db: Annotated[
        str | None, typer.Option(hidden=True)
    ] = None,  # Scripts pass it to every command.
    as_json: AsJson = False,
) -> None:
    """Validate a manifest and print its digest.

    For a file that holds several, each digest is followed by its kind and name.
    """
    from kernelyard.cli import output
    from kernelyard.errors import InvalidInputError, locate
    from kernelyard.manifest.reading import read_documents
    from kernelyard.sources.catalog_export import is_export
    from kernelyard.sources.documents import find_manifests

    with locate(str(file)):
        if file.is_file() and is_export(file, file.name):
            raise InvalidInputError(
                "this is a catalog export; `import --dry-run` checks its digests"
            )
        found = find_manifests(read_documents(file))
    listed = [
        {"kind": manifest.kind, "name": manifest.metadata["name"], "digest": manifest.digest}
        for one in found
        for manifest in (one.manifest, *one.context)
    ]
    if as_json:
        output.print_json({**(listed[0] if len(found) == 1 else {}), "manifests": listed})
    elif len(listed) == 1:
        output.say(listed[0]["digest"])
    else:
        for entry in listed:
            output.say(f"{entry['digest']}  {entry['kind']}  {entry['name']}")


def check(context: typer.Context, db: Database = None, as_json: AsJson = False) -> None:
    """Recompute every digest, key, rank and record."""
    from kernelyard.catalog import checking
    from kernelyard.catalog.dump import run_count
    from kernelyard.cli import output
    from kernelyard.describe.quantities import plural

    with (
        open_catalog(context, db, create=False) as catalog,
        catalog.read() as connection,
        output.progress_bar() as progress,
    ):
        total = run_count(connection)
        found = checking.check(connection, lambda done: progress("Checking", done, total))
    if as_json:
        output.print_json(
            {
                "ok": not found.problem_count,
                "checked": found.checked,
                "problemCount": found.problem_count,
                "problems": found.problems,
            }
        )
    else:
        for problem in found.problems:
            output.say(problem)
        verdict = plural(found.problem_count, "problem") if found.problem_count else "no problems"
        output.say(f"Checked {_counted(found.checked) or 'an empty catalog'}: {verdict}.")
    if found.problem_count:
        raise typer.Exit(1)


def _counted(counts: Mapping[str, int]) -> str:
    def noun(kind: str, count: int) -> str:
        one = kind.removesuffix("es") if kind.endswith("aliases") else kind.removesuffix("s")
        return (one if count == 1 else kind).replace("_", " ")

    return ", ".join(f"{count:,} {noun(kind, count)}" for kind, count in counts.items() if count)
