"""The help, the man page and the completions agree, and the exit statuses are as documented."""

import os
import pty
import re
import select
import shlex
import subprocess
import time

import pytest

from harness import BUILD, FAULTLINE, SOURCE, command_options

COMPLETION = SOURCE / "cli" / "completion"


def test_the_man_page_has_every_command_and_option():
    result = subprocess.run(["man", "--warnings=w", "-l", BUILD / "install-files/faultline.1"],
                            env={"PATH": os.environ["PATH"], "MANWIDTH": "200"}, text=True,
                            capture_output=True, check=True)
    assert result.stderr == ""
    sections = dict(re.findall(r"(?ms)^   faultline ([a-z-]+)(.*?)(?=^ {0,3}\S)", result.stdout))
    assert list(sections) == list(command_options())
    for command, options in command_options().items():
        assert re.findall(r"^ {7}(?:-., )?(--[a-z-]+)", sections[command], re.M) == options
        assert f"faultline {command} " in sections[command].split("Examples:")[1] + " "


def test_the_cli_page_lists_every_command():
    listed = re.findall(r"^\| `([a-z-]+)\b", (SOURCE / "docs/cli.md").read_text(), re.M)
    assert sorted(listed) == sorted(command_options())


def test_exit_statuses(sandbox):
    assert re.fullmatch(r"faultline \d+\.\d+\.\d+\n", sandbox.faultline("--version").stdout)
    for status, *arguments in [(1, "show", "latest"), (2, "shew"), (2, "show", "--ful1"), (2, "rm"),
                               (126, "run", "/dev/null"), (127, "run", "./absent")]:
        assert sandbox.faultline(*arguments, status=status).stderr.count("\n") == 1


def complete_in_bash(sandbox, line):
    words = [str(FAULTLINE), *line.split(" ")]
    script = (f"source {shlex.quote(str(COMPLETION))}/faultline.bash; "
              f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; "
              f"_faultline {shlex.join([words[0], words[-1], words[-2]])}; "
              'printf "%s\\n" "${COMPREPLY[@]}"')
    return sandbox.run("bash", "-c", script, check=True).stdout.strip().splitlines()


@pytest.fixture
def report_id(sandbox):
    (sandbox.directory / "some folder").mkdir()
    (sandbox.directory / "some.dmp").touch()
    sandbox.crash("sh", "-c", "kill -SEGV $$")
    return sandbox.list()[0]["id"][:8]


def test_bash_completion(sandbox, report_id):
    assert complete_in_bash(sandbox, "") == list(command_options())
    for command, options in command_options().items():
        assert complete_in_bash(sandbox, f"{command} --") == options
    assert complete_in_bash(sandbox, "show --full l") == ["latest"]
    assert complete_in_bash(sandbox, f"rm {report_id[:3]}") == [report_id]
    assert complete_in_bash(sandbox, "show --dir so") == ["some folder"]
    assert sorted(complete_in_bash(sandbox, "show -s so")) == ["some folder", "some.dmp"]
    assert complete_in_bash(sandbox, "list --limit ") == []
    assert complete_in_bash(sandbox, "nonsense --") == []


def type_into_zsh(sandbox, lines):
    """Each line is completed in a real terminal, and the result written down instead of run."""
    (sandbox.directory / "_faultline").symlink_to(COMPLETION / "faultline.zsh")
    (sandbox.directory / ".zshrc").write_text(
        "fpath=(~ $fpath); autoload -U compinit; compinit -u -D\n"
        'note() { print -r -- "$BUFFER" >>~/typed; BUFFER= }; zle -N note; bindkey "^N" note\n'
        "PS1='ready> '\n")
    typed = sandbox.directory / "typed"
    typed.touch()
    master, slave = pty.openpty()
    environment = sandbox.environment_with(
        {"PATH": f"{FAULTLINE.parent}:{os.environ['PATH']}", "TERM": "dumb"})
    with subprocess.Popen(["zsh", "-d", "-i"], stdin=slave, stdout=slave, stderr=slave,
                          env=environment, cwd=sandbox.directory, start_new_session=True) as shell:
        screen, deadline = b"", time.monotonic() + 60
        keys = "".join(f"faultline {line}\t\x0e" for line in lines).encode()
        while typed.read_text().count("\n") < len(lines) and time.monotonic() < deadline:
            if select.select([master], [], [], 0.02)[0]:
                screen += os.read(master, 4096)
            elif keys and b"ready>" in screen:
                keys = keys[os.write(master, keys):]
        shell.kill()
    os.close(master)
    os.close(slave)
    return [line.removeprefix("faultline ").strip() for line in typed.read_text().splitlines()]


def test_zsh_completion(sandbox, report_id):
    expected = {"doc": "doctor", "show --thr": "show --threads", "show lat": "show latest",
                f"rm {report_id[:3]}": f"rm {report_id}", "serve --rei": "serve --reindex",
                "show --dir so": "show --dir some\\ folder/", "import some.": "import some.dmp",
                "upload --url U --dry": "upload --url U --dry-run"}
    assert type_into_zsh(sandbox, list(expected)) == list(expected.values())
