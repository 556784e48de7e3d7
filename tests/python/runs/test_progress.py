"""What a user sees on a terminal, through a pipe and in a notebook."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import termios

from jupyter_client.manager import start_new_kernel

from scripting import DEADLINE_S, ROOT, wait_until

SLOW = """
    import time
    from tunewright import tune

    def train(config):
        print("hello from", config["x"])
        time.sleep(0.3)
        return {"loss": config["x"]}

    space = {"x": tune.grid_search([3, 1, 2])}
    tune.run(train, config=space, metric="loss", mode="min", max_concurrent_trials=1)
"""


def screen_after(output):
    """The lines that a terminal shows, given the only cursor codes that the table uses."""
    lines = []
    for up, text in re.findall(r"(?:\x1b\[(\d+)F\x1b\[J)?([^\x1b]*)", output):
        lines[len(lines) - int(up or 0) :] = text.splitlines()
    return lines


def test_a_terminal_has_one_table_that_updates_in_place(script):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 70, 0, 0))
    script.start(SLOW, stdout=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    output = ""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            output += chunk.decode()
    assert re.search(r"\[#+[^#\]]+\] 1/3 done.*left", output)
    screen = screen_after(output)
    assert sum(line.startswith("Trial") for line in screen) == 1
    assert sum("hello from" in line for line in screen) == 3
    assert "3/3 done" in screen[-3]
    assert re.match(r"Best: train_\w+_00001, loss=1 with x=1", screen[-2])
    assert screen[-1] == "Ended because it has run all its 3 trials."


def test_a_pipe_gets_plain_lines(script):
    output = script(SLOW).stdout
    assert not re.search(r"[\x1b\r]", output)
    assert len(re.findall(r"finished at iteration 1", output)) == 3
    assert re.search(r"\(train_\w+_00002\) hello from 2", output)


def test_the_demo_finds_a_good_network(script):
    output = script(ROOT / "examples/digits.py").stdout
    assert float(re.search(r"its checkpoint: ([\d.]+)", output)[1]) > 0.9


def messages_of(client, request):
    messages = []
    while not messages or messages[-1]["content"].get("execution_state") != "idle":
        message = client.get_iopub_msg(timeout=DEADLINE_S)
        if message["parent_header"].get("msg_id") == request:
            messages.append(message)
    assert not [each["content"] for each in messages if each["msg_type"] == "error"]
    return messages


def test_p30_a_notebook_interrupts_edits_and_runs_again(script):
    environment = script.environment | {"IPYTHONDIR": str(script.folder / "ipython")}
    kernel, client = start_new_kernel(cwd=script.folder, env=environment)
    try:
        for cell in (
            "import time\nfrom tunewright import tune\nclass Model:\n    size = 1",
            "def train(config):\n    tune.report({'size': Model.size})\n    time.sleep(600)",
        ):
            messages_of(client, client.execute(cell))
        run = "analysis = tune.run(train, num_samples=2)"
        request = client.execute(run)
        wait_until(lambda: list(script.folder.glob("*/*/progress.csv")))
        kernel.interrupt_kernel()
        messages_of(client, request)
        assert len(script.survivors()) == 1

        edit = "class Model:\n    size = 2\ndef train(config):\n    return {'size': Model.size}"
        messages_of(client, client.execute(edit))
        check = "assert [each.last_result['size'] for each in analysis.trials] == [2, 2]"
        kinds = [
            each["msg_type"] for each in messages_of(client, client.execute(f"{run}\n{check}"))
        ]
        assert kinds.count("display_data") == 1
        assert "update_display_data" in kinds
        assert "clear_output" not in kinds
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
