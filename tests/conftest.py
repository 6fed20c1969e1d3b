import json
import os

import pytest
from click.testing import CliRunner
from hypothesis import settings

from mobayes.cli import main

os.environ["MOBAYES_PROGRESS"] = "0"  # or standard error would depend on the machine's speed
os.environ.setdefault("MPLBACKEND", "agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


class Cli:
    """Runs the command line in this process."""

    def __call__(self, *args):
        return CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)

    def ok(self, *args):
        result = self(*args)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def json(self, *args):
        return json.loads(self.ok(*args, "--json"), parse_constant=pytest.fail)

    def refuses(self, *args, status=2):
        result = self(*args)
        assert (result.exit_code, result.stdout) == (status, ""), result.stderr
        assert "Unexpected" not in result.stderr
        return result.stderr


@pytest.fixture
def cli():
    return Cli()


@pytest.fixture
def drawn(monkeypatch):
    """The figures that commands have saved."""
    from mobayes.present.figures import canvas

    figures, save = [], canvas.save_figure

    def keep(figure, path):
        save(figure, path)
        figures.append(figure)

    monkeypatch.setattr(canvas, "save_figure", keep)
    return figures
