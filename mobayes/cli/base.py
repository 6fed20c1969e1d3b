"""What every command shares: errors as sentences, exit statuses and output."""

import atexit
import gc
import io
import os
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

import click

from mobayes.cli.outputs import PRINTED, checked_outputs
from mobayes.core.errors import InputError, MobayesError, match_name
from mobayes.core.protection import note_input_hashes

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Command(click.Command):
    """Refuses an option given twice, where click would keep the last in silence, and checks the outputs."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, order = self.make_parser(ctx).parse_args(list(args))
        for parameter, count in Counter(order).items():
            if count > 1 and isinstance(parameter, click.Option) and not parameter.multiple:
                raise InputError(f"The option {parameter.opts[-1]} is repeated. Give it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with checked_outputs(ctx):
            if "workers" in ctx.params:
                _remark_on_mpi()
            return super().invoke(ctx)


def _remark_on_mpi() -> None:
    from mobayes.inference.engines.environment import mpi_copies

    if mpi_copies() > 1:
        say(f"mpirun started {mpi_copies()} copies, which do not share the runs. Start one, with --workers.")


class Group(click.Group):
    """Matches command names in any letter case, and turns exceptions into one line and an exit status."""

    command_class = Command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if not ctx.resilient_parsing and not args[0].startswith("-"):
            args = [match_name(args[0], self.commands, "command"), *args[1:]]
        return super().resolve_command(ctx, args)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        atexit.register(gc.freeze)  # a last sweep through all of NumPy and SciPy takes longer than an evidence
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            return super().main(*args, **kwargs)
        except Exception as error:
            if os.environ.get("MOBAYES_DEBUG"):
                raise
            unexpected = f"Unexpected {error!r}. Set MOBAYES_DEBUG=1 for a traceback to report."
            say(f"Error: {error if isinstance(error, MobayesError) else unexpected}")
            sys.exit(2 if isinstance(error, InputError) else 1)


def command(name: str | None = None) -> Callable[[Callable[..., Any]], click.Command]:
    return click.command(name, cls=Command)


def combine(*decorators: Decorator) -> Decorator:
    """Several option decorators as one."""

    def apply(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def say(message: str) -> None:
    """A message, as opposed to a result."""
    click.echo(message, err=True)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user set."""
    return {key: value for key, value in options.items() if value is not None and value != ()}


def show(result: Any, as_json: bool) -> None:
    """Print a result that has ``to_dict``."""
    from mobayes.core.files import to_json

    record = result.to_dict() if as_json else {}
    for note in record.get("notes", ()):
        say(note)
    click.echo(to_json(record) if as_json else result)


def stored_results(source: str) -> Any:
    """The results in a job's directory, or in a file saved with --json."""
    from mobayes.analyses.summary import summary
    from mobayes.formats.results import load_results
    from mobayes.results.scan_map import ScanMap

    if os.path.isdir(source):
        return summary(source)
    results = load_results(source)
    for result in results.sheets if isinstance(results, ScanMap) else results:
        note_input_hashes(result.input_hashes)
    return results


def write_figure(path: str | None, draw: Callable[[], Any]) -> None:
    if path is not None:
        from matplotlib import rc_context

        from mobayes.present.figures.style import save

        with rc_context({"text.usetex": False}):  # a user's matplotlibrc would have TeX read every label as markup
            save(draw(), path)
        say(f"Wrote {path}")


def show_table(results: Any, as_json: bool, csv: str | None, latex: str | None) -> None:
    """Write a table to the files asked for, and print it in one format, even if a file cannot be written."""
    from mobayes.core.files import write_text

    for remark in results.remarks():
        say(remark)
    if getattr(results, "refused", None):  # they are messages, and so not for standard output
        for refusal in results.refusals():
            say(refusal)
        results = results[:]
    try:
        if csv is not None and csv != PRINTED:
            write_text(csv, results.to_csv().rstrip("\n") + "\n")
        if latex is not None and latex != PRINTED:
            write_text(latex, results.to_latex().rstrip("\n") + "\n")
    finally:
        if csv == PRINTED:
            printed = results.to_csv()
        elif latex == PRINTED:
            printed = results.to_latex()
        else:
            printed = results.to_json() if as_json else str(results)
        click.echo(printed.rstrip("\n"))


def fail_if_refused(results: Any) -> None:
    """End with exit status 2 after a table that lacks some of its rows."""
    if results.refused:
        count = len(results.refused)
        raise InputError(f"{'One row was' if count == 1 else f'{count} rows were'} refused, as said above.")


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
table_formats = combine(
    json_option,
    click.option("--csv", is_flag=False, flag_value=PRINTED, metavar="[FILE]", help="Print CSV, or write it to FILE."),
    click.option(
        "--latex", is_flag=False, flag_value=PRINTED, metavar="[FILE]", help="Print LaTeX, or write it to FILE."
    ),
)
