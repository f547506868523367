"""Following a tutorial word for word. With PATHCODER_RECORD set, its page gets the output of this run."""

import os
import re

from helpers import BIN, ROOT, execute

BLOCK = re.compile(r"^```(console|toml)\n(.*?)^```", re.M | re.S)


def without_figures(output):
    """They differ from processor to processor. A code has four digits, and counts."""
    return re.sub(r"[-+]?(\d+\.\d+|(?<![\w.])\d{1,3}(,\d{3})*(?!\w))", "#", output).split()


def follow(name, folder, steps):
    """`steps` are the numbers of its sections. Returns each command's output."""
    page, outputs = ROOT / "docs" / f"tutorial-{name}.md", []
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "COLUMNS": "140"}

    def run(block):
        if block[1] == "toml":
            (folder / block[2].split()[1]).write_text(block[2])
            return block[0]
        printed = ""
        for command, _, shown in (own.partition("\n") for own in re.split(r"^\$ ", block[2], flags=re.M)[1:]):
            outputs.append(execute("bash", "-c", command, cwd=folder, env=environment).stdout)
            assert os.environ.get("PATHCODER_RECORD") or without_figures(outputs[-1]) == without_figures(shown), command
            printed += f"$ {command}\n{outputs[-1]}"
        return f"```console\n{printed}```"

    sections = re.split(r"^(?=## \d\. )", page.read_text(), flags=re.M)
    done = [BLOCK.sub(run, text) if number in steps else text for number, text in enumerate(sections)]
    if os.environ.get("PATHCODER_RECORD"):
        page.write_text("".join(done))
    return outputs
