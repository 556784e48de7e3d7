"""Describes the `tunewright` program as lines of "subject: words". A release may add to both."""

import contextlib
import json
import re
import subprocess
import urllib.error
import urllib.request

VIEWS = "history curves parallel slices contour importance pareto timeline lineage schedules"
# Each request's last parameter must change the answer.
REQUESTS = [
    "/",
    "/api/experiments",
    "/api/summary?experiment=one",
    "/api/summary?experiment=one&metric=cost",
    "/api/advice?experiment=one",
    "/api/trials?experiment=one",
    "/api/trials?experiment=one&after=1000000",
    "/api/ranking?experiment=one",
    "/api/ranking?experiment=one&metric=cost",
    "/api/trial?experiment=one&number=1",
    *(f"/api/figure?experiment=one&view={view}" for view in VIEWS.split()),
    "/api/figure?experiment=one&view=history&metric=cost",
    "/api/figure?experiment=one&view=contour&x=c",
    "/api/figure?experiment=one&view=contour&y=a",
    "/api/figure?experiment=one&view=comparison&other=two",
    "/api/figure?experiment=one&view=compared_slices&other=two",
]
READERS = [
    "status",
    "trials",
    "best",
    "best --pareto",
    "export",
    "export --history",
    "simulate --workers=1",
]


def find_breaks(released, current):
    """A message for each subject or word of the released lines that the current ones lack."""
    words_of = dict(map(split_line, current))
    for subject, words in map(split_line, released):
        if subject not in words_of:
            yield f"`{subject}` is gone"
        elif lost := [word for word in words if word not in words_of[subject]]:
            yield f"`{subject}` has lost {' '.join(lost)}"


def split_line(line):
    subject, _, words = line.partition(":")
    return subject, words.split()


def make_experiments(program, folder):
    """Runs the two experiments that the readers and the dashboard are asked about."""
    report = """echo "tunewright: {\\"loss\\": $0, \\"cost\\": $1}" """
    for name in ("one", "two"):
        _run(
            *(program, "run", "--dir", folder / name, "--samples", "12", "--seed", "0"),
            *(f"--param={key}=uniform(0,1)" for key in "abc"),
            *("--metric", "loss", "--metric", "cost", "--mode", "min", "--searcher", "random"),
            *("--", "sh", "-c", report, "{a}", "{b}"),
        )


def describe_command(program, folder):
    """Flags, with "=" if they take a value; operand counts; experiment-file keys; JSON fields."""
    overview = _run(program, "--help")
    yield f"tunewright: {' '.join(_list_flags(overview))}"
    for name in re.findall(
        r"^  (\w+)", re.search(r"Subcommands:(.*?)\n\n", overview, re.S | re.I)[1], re.M
    ):
        text = _run(program, name, "--help")
        operands = re.search(r"\[OPTIONS\](.*)", text)[1].split()
        required = sum(not operand.startswith("[") for operand in operands)
        counts = [f"operands={count}" for count in range(required, len(operands) + 1)]
        yield f"tunewright {name}: {' '.join(counts + _list_flags(text))}"
    for key, schema in json.loads(_run(program, "schema"))["properties"].items():
        yield f"key {key}: {' '.join(dict.fromkeys(_list_forms(schema)))}"
    for reader in READERS:
        answer = json.loads(_run(program, *reader.split(), folder / "one", "--json"))
        yield f"output of {reader} --json: {' '.join(_list_fields(answer))}"


def describe_routes(program, folder):
    """Each request with its status, its answer's fields, and whether its last parameter counts."""
    with _serve(program, folder) as address:
        for request in REQUESTS:
            status, answer = _fetch(address + request)
            words = [str(status), *_list_fields(answer)]
            if last := re.fullmatch(r"(.*)[?&](\w+)=\w+", request):
                words += [f"reads={last[2]}"] * (_fetch(address + last[1])[1] != answer)
            yield f"GET {request}: {' '.join(words)}"


def _run(*words):
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout


def _list_flags(help_text):
    """Versions of CLI11 differ in how they indent and space them."""
    options = help_text.partition("Example:")[0]
    found = re.findall(r"^ {2,10}((?:-\w, *)?--[\w-]+)( \S)?", options, re.M)
    return [name + "=" * bool(value) for names, value in found for name in re.split(", *", names)]


def _list_forms(schema):
    for alternative in schema.get("anyOf", ()):
        yield from _list_forms(alternative)
    types = schema.get("type", [])
    yield from [types] if isinstance(types, str) else types
    yield from (f'"{value}"' for value in schema.get("enum", ()))


def _list_fields(answer):
    record = answer[0] if isinstance(answer, list) and answer else answer
    return sorted(record) if isinstance(record, dict) else []


@contextlib.contextmanager
def _serve(program, folder):
    words = [program, "ui", folder, "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip().rstrip("/")
        finally:
            server.kill()


def _fetch(url):
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with without_proxy.open(url, timeout=60) as response:
            is_json = response.headers.get_content_type() == "application/json"
            return response.status, json.load(response) if is_json else None
    except urllib.error.HTTPError as error:
        with error:
            return error.code, None
