"""What every command shares: errors as sentences, exit statuses and output."""

import atexit
import gc
import io
import math
import os
import stat
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any

import click

from mobayes.cli.compiling import compiling_announced
from mobayes.cli.outputs import PRINTED, checked_outputs
from mobayes.core.errors import InputError, MobayesError, match_name
from mobayes.core.memory import memory_cap
from mobayes.core.progress import paused, show_progress, stage
from mobayes.core.protection import hashes_of, note_input_hashes

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class _Summarised(click.Command):
    def get_short_help_str(self, limit: int = 45) -> str:
        """The whole first sentence, which the list of commands wraps. click would cut it at the end of the line."""
        return super().get_short_help_str(limit=200)


class Command(_Summarised):
    """Refuses an option given twice, where click would keep the last in silence, and checks the outputs.

    Every command shows its progress. ``doing`` names its work, wherever no stage of the work names itself.
    """

    def __init__(self, *args: Any, doing: str = "Working", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.doing = doing

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, order = self.make_parser(ctx).parse_args(list(args))
        for parameter, count in Counter(order).items():
            if count > 1 and isinstance(parameter, click.Option) and not parameter.multiple:
                raise InputError(f"The option {parameter.opts[-1]} is repeated. Give it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with show_progress(self.doing), compiling_announced(), checked_outputs(ctx):
            if "workers" in ctx.params:
                _remark_on_mpi()
            return super().invoke(ctx)


def _remark_on_mpi() -> None:
    from mobayes.core.child_environment import mpi_copies

    if mpi_copies() > 1:
        say(f"mpirun started {mpi_copies()} copies, which do not share the runs. Start one, with --workers.")


class Group(_Summarised, click.Group):
    """Matches command names in any letter case, and turns exceptions into one line and an exit status."""

    command_class = Command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if not ctx.resilient_parsing and not args[0].startswith("-"):
            args = [match_name(args[0], self.commands, "command"), *args[1:]]
        return super().resolve_command(ctx, args)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        atexit.register(gc.freeze)  # a last sweep through all of NumPy and SciPy takes longer than an evidence
        if "OMP_NUM_THREADS" not in os.environ:
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # it would set aside 80 MB for each core, unused
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            return super().main(*args, **kwargs)
        except Exception as error:
            if os.environ.get("MOBAYES_DEBUG"):
                raise
            if isinstance(error, MemoryError):
                error.__traceback__ = None  # which holds on to whatever filled the memory
                say(f"Error: {_out_of_memory()}")
                sys.exit(2)
            unexpected = f"Unexpected {error!r}. Set MOBAYES_DEBUG=1 for a traceback to report."
            say(f"Error: {error if isinstance(error, MobayesError) else unexpected}")
            sys.exit(2 if isinstance(error, InputError) else 1)


def _out_of_memory() -> str:
    available = "this machine has free"
    if memory_cap() < math.inf:
        available = f"this process's limit of {memory_cap() / 1e9:.1f} GB (ulimit -v)"
    return f"This needs more memory than {available}. Allow it more, or ask for fewer toys, points or rows."


def command(name: str | None = None, **settings: str) -> Callable[[Callable[..., Any]], click.Command]:
    return click.command(name, cls=Command, **settings)


def combine(*decorators: Decorator) -> Decorator:
    """Several option decorators as one."""

    def apply(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def say(message: str) -> None:
    """A message, as opposed to a result."""
    with paused():
        click.echo(message, err=True)


def echo(result: str) -> None:
    """A result, on standard output."""
    with paused():
        click.echo(result)


def print_whole(pieces: Iterable[str]) -> None:
    """Print a long text once all of it is made, so that an error leaves no part of it. It waits in a temporary file."""
    import tempfile

    with tempfile.SpooledTemporaryFile(1 << 22, "w+", encoding="utf-8", newline="") as waiting:
        try:
            for piece in pieces:
                waiting.write(piece)
            waiting.seek(0)
        except OSError as error:
            raise InputError(
                f"Cannot keep the output in a temporary file: {error.strerror}. Set TMPDIR to a folder with room."
            ) from None
        with stage("Writing the table"), nullcontext() if _prints_to_own_file() else paused():
            while text := waiting.read(1 << 20):
                click.echo(text, nl=False, color=True)  # or click would take escape codes out of the user's cells


def _prints_to_own_file() -> bool:
    """Whether standard output cannot meet standard error, as it may on a terminal or at the end of a pipe."""
    try:
        output, error = os.fstat(sys.stdout.fileno()), os.fstat(sys.stderr.fileno())
    except (OSError, ValueError, AttributeError):
        return False
    return stat.S_ISREG(output.st_mode) and not os.path.samestat(output, error)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user set."""
    return {key: value for key, value in options.items() if value is not None and value != ()}


def show(result: Any, as_json: bool, csv: str | None = None, latex: str | None = None) -> None:
    """Print a result that has ``to_dict``. Its notes are messages where the printed format has no place for them."""
    if as_json or PRINTED in (csv, latex):
        for note in result.to_dict().get("notes", ()):
            say(note)
    if as_json and not hasattr(result, "to_json"):
        from mobayes.core.files import to_json

        echo(to_json(result.to_dict()))
    else:
        _write_and_print(result, result, as_json, csv, latex, {})


def stored_results(source: str) -> Any:
    """The results in a job's directory, or in a file saved with --json."""
    from mobayes.analyses.saved import load_results
    from mobayes.analyses.summary import summary
    from mobayes.results.classes import Robustness
    from mobayes.results.scan_map import ScanMap

    if os.path.isdir(source):
        return summary(source)
    results = load_results(source)
    if isinstance(results, Robustness):
        note_input_hashes(hashes_of(results.inputs))
        return results
    for result in results.sheets if isinstance(results, ScanMap) else results:
        note_input_hashes(result.input_hashes)
    return results


def write_figure(path: str | None, draw: Callable[[], Any]) -> None:
    if path is not None:
        from mobayes.present.figures.canvas import save_figure

        with stage(f"Drawing {os.path.basename(path)}"):
            save_figure(draw(), path)
        say(f"Wrote {path}")


def show_table(results: Any, as_json: bool, csv: str | None, latex: str | None, **style: str | None) -> None:
    """Print a table, with its remarks and refusals as messages. ``style`` is the quantity and layout of its LaTeX."""
    for remark in results.remarks():
        say(remark)
    text = results
    if getattr(results, "refused", None):  # they are messages, and so not for standard output
        for refusal in results.refusals():
            say(refusal)
        text = results[:]
    _write_and_print(results, text, as_json, csv, latex, style)


def _write_and_print(
    result: Any, text: Any, as_json: bool, csv: str | None, latex: str | None, style: dict[str, str | None]
) -> None:
    """Write the files asked for, and print one format, even if a file cannot be written."""
    from mobayes.core.files import write_text

    try:
        if csv is not None and csv != PRINTED:
            write_text(csv, result.to_csv().rstrip("\n") + "\n")
        if latex is not None and latex != PRINTED:
            write_text(latex, result.to_latex(**style).rstrip("\n") + "\n")
    finally:
        with stage("Writing the results"):
            if csv == PRINTED:
                printed = result.to_csv()
            elif latex == PRINTED:
                printed = result.to_latex(**style)
            else:
                printed = result.to_json() if as_json else str(text)
        echo(printed.rstrip("\n"))


def check_style(latex: str | None, quantity: str | None, layout: str | None, **_: Any) -> None:
    """Refuse a wrong --quantity or --layout before any work is done."""
    from mobayes.results.paper import checked_style

    checked_style(quantity, layout)
    if latex is None and (quantity or layout):
        raise InputError("--quantity and --layout shape the LaTeX table. Add --latex.")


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
quantity_option = click.option(
    "--quantity",
    metavar="NAME",
    help="In the LaTeX table: ln-b (default), bayes-factor, p-no, sigma, sigma-one-sided, kl-no or kl-io.",
)
paper_formats = combine(
    table_formats,
    quantity_option,
    click.option("--layout", metavar="grid|long", help="Of that table: analyses by priors (default), or a row each."),
)
