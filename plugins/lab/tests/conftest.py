import json

import pytest

from pellmell_lab.cli import main


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder. Gives its output, parsed if it is JSON, or its error."""
    monkeypatch.chdir(tmp_path)

    def run(command, *words, status=0):
        returned = main([*command.split(), *map(str, words)])
        out, err = capsys.readouterr()
        assert returned == status, err
        return err if status else json.loads(out) if "--json" in command else out

    return run
